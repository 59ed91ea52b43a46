/*
 * Makes a new recording out of a real one, for tests and benchmarks that need other hosts, or slower or more
 * calls. Usage: forge [OPTION...] <IN >OUT
 *   -H HOST, -c COMM, -g CGROUP   replace these
 *   -r RANK                       give the processes a program, and ranks from this one up
 *   -U                            mark the processes that have no job: their job could not be read
 *   -p NUMBER, -l NS              add to every PID; to the wall clock
 *   -n CALLS                      repeat the calls until there are that many
 *   -e NR, -s FACTOR, -f ERRNO    slow the calls of this ioctl, or fail them
 *   -t NS                         make the changes below at the first tick this long after the start
 *   -u MS                         report that amdgpu was not traced for this long
 *   -j NS                         step the wall clock; NS may be negative
 *   -G ID                         add a gfx950 with this id, and remove the other GPUs
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/mem.h"
#include "record/wall_clock.h"
#include "recording/read/reader.h"
#include "recording/writer.h"

struct forge {
    const char *host;
    const char *comm;
    const char *cgroup;
    bool has_ranks;
    uint64_t first_rank;
    bool jobs_unread;
    uint32_t pid_offset;
    uint64_t later_ns;
    uint64_t wanted_calls;
    uint32_t nr;
    uint64_t factor;
    int32_t error;
    uint64_t change_after_ns;
    uint64_t untraced_ms;
    uint64_t step_ns;
    uint32_t new_gpu;

    struct writer *writer;
    struct capture_info source;
    struct process **processes;
    size_t process_count;
    uint64_t delay_ns;
    uint64_t calls;
    bool has_changed;
};

static void complain(void *self, const char *text)
{
    (void)self;
    errx(1, "%s", text);
}

static void set_rank(const struct forge *forge, struct process *copy)
{
    size_t index = 0;
    while (forge->processes[index] != copy)
        index++;
    char rank[24];
    snprintf(rank, sizeof(rank), "%" PRIu64, forge->first_rank + index);
    process_set_label(copy, LABEL_PROGRAM, copy->comm);
    process_set_label(copy, LABEL_RANK, rank);
}

static struct process *copy_of(struct forge *forge, const struct process *original)
{
    struct process *copy = NULL;
    for (size_t i = 0; i < forge->process_count; i++) {
        if (forge->processes[i]->host_pid == original->host_pid)
            copy = forge->processes[i];
    }
    const bool is_current = copy && copy->revision == original->revision;
    if (!copy)
        copy = *MEM_PUSH(forge->processes, forge->process_count) = process_new(&forge->source);
    facts_replace(&copy->libraries, facts_hold(original->libraries));
    facts_replace(&copy->variables, facts_hold(original->variables));
    if (is_current)
        return copy;
    copy->start_ns = original->start_ns;
    copy->pid = copy->ns_pid = original->pid + forge->pid_offset;
    copy->host_pid = original->host_pid;
    copy->parent_pid = original->parent_pid + forge->pid_offset;
    copy->revision = original->revision;
    snprintf(copy->comm, sizeof(copy->comm), "%s", forge->comm ? forge->comm : original->comm);
    for (enum process_label label = 0; label < LABEL_COUNT; label++)
        process_set_label(copy, label, original->labels[label]);
    if (forge->cgroup)
        process_set_label(copy, LABEL_CGROUP, forge->cgroup);
    if (forge->has_ranks)
        set_rank(forge, copy);
    copy->flags = original->flags | (forge->jobs_unread && !copy->labels[LABEL_JOB] ? PROCESS_JOB_UNREAD : 0);
    return copy;
}

static void send(struct forge *forge, struct record record)
{
    if (record.source)
        facts_replace(&forge->source.facts, facts_hold(record.source->facts));
    record.source = &forge->source;
    record.time_ns += forge->delay_ns;
    if (record.process) {
        record.process = copy_of(forge, record.process);
        record.tid += forge->pid_offset;
    }
    if (record.type == RECORD_CALL && CMD_NR(record.call.snapshot.cmd) == forge->nr) {
        forge->delay_ns += record.duration_ns * (forge->factor - 1);
        record.duration_ns *= forge->factor;
        if (forge->error)
            record.call.snapshot.ret = -forge->error;
    }
    forge->calls += record.type == RECORD_CALL;
    record_update_source(&record, &forge->source);
    writer_consume(forge->writer, &record);
}

static void change_machine(struct forge *forge, uint64_t time_ns)
{
    forge->has_changed = true;
    if (forge->untraced_ms)
        send(forge, (struct record){.type = RECORD_LOSS,
                                    .time_ns = time_ns,
                                    .loss = {LOSS_UNTRACED_MS, forge->untraced_ms}});
    const uint64_t date_ns = wall_clock_date_ns(&forge->source, time_ns + 1 + forge->delay_ns);
    if (forge->step_ns)
        send(forge, (struct record){.type = RECORD_CLOCK_STEP,
                                    .time_ns = time_ns + 1,
                                    .clock = {date_ns, date_ns + forge->step_ns}});
    if (!forge->new_gpu)
        return;
    for (size_t i = 0; i < forge->source.gpu_count; i++) {
        struct record gone = {.type = RECORD_GPU, .time_ns = time_ns, .gpu = forge->source.gpus[i]};
        gone.gpu.is_gone = true;
        send(forge, gone);
    }
    send(forge, (struct record){.type = RECORD_GPU,
                                .time_ns = time_ns,
                                .gpu = {forge->new_gpu, "gfx950", "0000:c2:00.1", false, 0, 0}});
}

static void copy_source(struct forge *forge, const struct capture_info *original)
{
    forge->source = *original;
    forge->source.gpus = mem_copy(original->gpus, original->gpu_count * sizeof(*original->gpus));
    forge->source.facts = NULL;
    forge->source.steps = NULL;
    forge->source.step_count = 0;
    forge->source.start_unix_ns += forge->later_ns;
    if (forge->host)
        snprintf(forge->source.host, sizeof(forge->source.host), "%s", forge->host);
}

/* Gives whether the new recording is complete. */
static bool copy_once(struct forge *forge)
{
    struct reader *reader = NULL;
    struct error error = {"the input is not a file"};
    if (lseek(STDIN_FILENO, 0, SEEK_SET) ||
        reader_open(&reader, STDIN_FILENO, "the input", (struct reader_listener){complain, NULL}, &error))
        errx(1, "%s", error.text);
    const uint64_t calls_before = forge->calls;
    const struct record *record = reader_next(reader);
    const uint64_t start_ns = record->time_ns;
    if (!calls_before) {
        copy_source(forge, record->source);
        send(forge, *record);
    }
    bool complete = !forge->wanted_calls;
    while ((record = reader_next(reader))->type != RECORD_END) {
        complete |= forge->calls == forge->wanted_calls;
        const bool ends_process = record->type == RECORD_EXIT || record->type == RECORD_FORGET;
        if (!forge->wanted_calls || (!complete && !ends_process))
            send(forge, *record);
        if (record->type == RECORD_TICK && !forge->has_changed &&
            record->time_ns - start_ns >= forge->change_after_ns)
            change_machine(forge, record->time_ns);
    }
    complete |= forge->calls == calls_before;
    if (complete)
        send(forge, *record);
    forge->delay_ns += record->time_ns - start_ns;
    reader_free(reader);
    return complete;
}

int main(int argc, char **argv)
{
    struct forge forge = {.factor = 1};
    for (int option; (option = getopt(argc, argv, "H:c:g:r:Up:l:n:e:s:f:t:u:j:G:")) != -1;) {
        if (option == '?')
            return 2;
        const uint64_t number = optarg ? strtoull(optarg, NULL, 0) : 0;
        forge.host = option == 'H' ? optarg : forge.host;
        forge.comm = option == 'c' ? optarg : forge.comm;
        forge.cgroup = option == 'g' ? optarg : forge.cgroup;
        forge.has_ranks |= option == 'r';
        forge.first_rank = option == 'r' ? number : forge.first_rank;
        forge.jobs_unread |= option == 'U';
        forge.pid_offset = option == 'p' ? (uint32_t)number : forge.pid_offset;
        forge.later_ns = option == 'l' ? number : forge.later_ns;
        forge.wanted_calls = option == 'n' ? number : forge.wanted_calls;
        forge.nr = option == 'e' ? (uint32_t)number : forge.nr;
        forge.factor = option == 's' ? number : forge.factor;
        forge.error = option == 'f' ? (int32_t)number : forge.error;
        forge.change_after_ns = option == 't' ? number : forge.change_after_ns;
        forge.untraced_ms = option == 'u' ? number : forge.untraced_ms;
        forge.step_ns = option == 'j' ? number : forge.step_ns;
        forge.new_gpu = option == 'G' ? (uint32_t)number : forge.new_gpu;
    }
    forge.writer = writer_new(STDOUT_FILENO, 0);
    while (!copy_once(&forge))
        continue;
    if (writer_error(forge.writer))
        errx(1, "cannot write: %s", strerror(writer_error(forge.writer)));
    writer_free(forge.writer);
    for (size_t i = 0; i < forge.process_count; i++)
        process_release(forge.processes[i]);
    free(forge.processes);
    free(forge.source.gpus);
    free(forge.source.steps);
    facts_release(forge.source.facts);
    return 0;
}
