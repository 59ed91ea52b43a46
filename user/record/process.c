#include "record/process.h"

#include <stdlib.h>
#include <string.h>

#include "base/mem.h"
#include "base/units.h"
#include "record/wall_clock.h"

#define LABEL_ROW(id, ...) [LABEL_##id] = {__VA_ARGS__},
const struct label_info label_table[LABEL_COUNT] = {PROCESS_LABELS(LABEL_ROW)};

struct process *process_new(const struct capture_info *source)
{
    struct process *process = mem_alloc(1, sizeof(*process));
    *process = (struct process){.source = source, .comm = "other", .references = 1};
    return process;
}

struct process *process_hold(struct process *process)
{
    process->references++;
    return process;
}

void process_release(struct process *process)
{
    if (!process || --process->references)
        return;
    for (size_t i = 0; i < LABEL_COUNT; i++)
        free(process->labels[i]);
    facts_release(process->libraries);
    facts_release(process->variables);
    free(process);
}

static bool is_number(const char *text)
{
    uint64_t number;
    return units_parse_count(text, &number) && number <= INT32_MAX && (text[0] != '0' || !text[1]);
}

void process_set_label(struct process *process, enum process_label label, const char *text)
{
    const bool is_valid = text && *text && (!label_table[label].is_number || is_number(text));
    char *copy = is_valid ? mem_string(text) : NULL;
    free(process->labels[label]);
    process->labels[label] = copy;
}

const char *process_name(const struct process *process)
{
    return process->labels[LABEL_PROGRAM] ? process->labels[LABEL_PROGRAM] : process->comm;
}

uint64_t process_start_date_ns(const struct process *process)
{
    return wall_clock_date_ns(process->source, process->start_ns);
}

int process_compare(const struct process *a, const struct process *b)
{
    const int hosts = strcmp(a->source->host, b->source->host);
    if (hosts)
        return hosts;
    return a->pid != b->pid ? ORDER(a->pid, b->pid) : ORDER(a->start_ns, b->start_ns);
}

int process_compare_label(const struct process *a, const struct process *b, enum process_label label)
{
    return strcmp(a->labels[label] ? a->labels[label] : "", b->labels[label] ? b->labels[label] : "");
}

int process_compare_launches(const struct process *a, const struct process *b)
{
    if (!a->labels[LABEL_RANK] || !b->labels[LABEL_RANK])
        return !b->labels[LABEL_RANK] - !a->labels[LABEL_RANK];
    return a->launch_id != b->launch_id ? ORDER(a->launch_id, b->launch_id)
                                        : process_compare_label(a, b, LABEL_JOB);
}
