#include "run/options/values.h"

#include <strings.h>
#include <unistd.h>

#include "abi/abi.h"
#include "analysis/profile/grouping.h"
#include "base/mem.h"
#include "base/units.h"
#include "capture/attach/select_mode.h"
#include "run/options/options.h"

enum {
    MAX_PID = 1 << 22,
};

#define MIN_INTERVAL_NS (10 * MILLISECOND)

/* Parses each item of a list. An empty list is not valid. */
static bool parse_list(void *destination, const char *list, const char *separators,
                       bool (*parse_item)(void *, const char *))
{
    char *copy = mem_string(list);
    char *rest = NULL;
    const char *item = strtok_r(copy, separators, &rest);
    bool valid = item != NULL;
    for (; item && valid; item = strtok_r(NULL, separators, &rest))
        valid = parse_item(destination, item);
    free(copy);
    return valid;
}

static bool find_choice(const struct value_type *type, const char *text, size_t *index)
{
    *index = 0;
    while (type->choice(*index) && strcasecmp(text, type->choice(*index)) != 0)
        ++*index;
    return type->choice(*index) != NULL;
}

void value_list_choices(struct buf *out, const struct value_type *type)
{
    for (size_t i = 0; type->choice(i); i++)
        buf_printf(out, "%s%s", !i ? "" : (type->choice(i + 1) ? ", " : " or "), type->choice(i));
}

static bool parse_flag(void *flag, const char *text)
{
    (void)text;
    *(bool *)flag = true;
    return true;
}
const struct value_type value_flag = {.parse = parse_flag};

static bool parse_text(void *destination, const char *text)
{
    *(const char **)destination = text;
    return text[0] != '\0';
}
const struct value_type value_user = {parse_text, "a user's name or number", .completion = COMPLETE_USERS};
const struct value_type value_directory = {parse_text, "a directory", .completion = COMPLETE_DIRECTORIES};
const struct value_type value_cgroup = {parse_text, "a cgroup's path", .completion = COMPLETE_DIRECTORIES};

/* In `--csv --json x`, the user forgot the file name, and does not want a file called --json. */
static bool is_file_name(const char *text)
{
    return text[0] && (text[0] != '-' || !text[1]);
}

static bool parse_output(void *path, const char *text)
{
    return parse_text(path, text) && is_file_name(text);
}
const struct value_type value_output = {parse_output, "a file's name, or - for standard output",
                                        .completion = COMPLETE_FILES};

static bool append(void *destination, const char *text)
{
    struct string_list *list = destination;
    *MEM_PUSH(list->items, list->count) = text;
    return text[0] != '\0';
}
const struct value_type value_ioctls = {append, "names of ioctls", .completion = COMPLETE_IOCTLS,
                                        .list = LIST_WITH_COMMAS};

static bool parse_recording(void *list, const char *text)
{
    return append(list, text) && is_file_name(text);
}
const struct value_type value_recordings = {parse_recording, "a file's name, or - for standard input",
                                            .completion = COMPLETE_FILES};

static bool parse_variable(void *list, const char *text)
{
    return append(list, text) && text[0] != '=' && strchr(text, '=');
}
const struct value_type value_variables = {.parse = parse_variable, .expected = "NAME=VALUE"};

static bool parse_count(uint32_t *count, const char *text, uint32_t max)
{
    uint64_t number = 0;
    const bool valid = units_parse_count(text, &number) && number && number <= max;
    *count = (uint32_t)number;
    return valid;
}

static bool parse_threads(void *count, const char *text)
{
    return parse_count(count, text, MAX_SLOTS);
}
const struct value_type value_threads = {.parse = parse_threads, .expected = "a number from 1 to 65520"};

static bool parse_processes(void *count, const char *text)
{
    return parse_count(count, text, MAX_PID);
}
const struct value_type value_processes = {.parse = parse_processes,
                                           .expected = "a number from 1 to 4194304"};

static bool parse_pid(void *destination, const char *item)
{
    struct process_filter *filter = destination;
    uint32_t pid;
    if (!parse_count(&pid, item, INT32_MAX))
        return false;
    if (!process_filter_has_pid(filter, pid))
        *MEM_PUSH(filter->pids, filter->pid_count) = pid;
    return true;
}

static bool parse_pids(void *filter, const char *text)
{
    return parse_list(filter, text, LIST_SEPARATORS, parse_pid);
}
const struct value_type value_pids = {parse_pids, "PIDs, such as 4242 or 4242,4243 (--comm takes a name)",
                                      .completion = COMPLETE_PIDS, .list = LIST_OF_WORDS,
                                      .if_missing = "If you used pgrep or pidof, it found no process."};

/* The kernel keeps the first 15 bytes of a program's file name. */
static bool parse_comm(void *destination, const char *item)
{
    struct process_filter *filter = destination;
    if (filter->comm_count == MAX_COMMS)
        return false;
    item += strspn(item, " ");
    const char *name = item[0] == '/' ? strrchr(item, '/') + 1 : item;
    memcpy(filter->comms[filter->comm_count++], name, strnlen(name, sizeof(filter->comms[0]) - 1));
    return name[0] != '\0';
}

static bool parse_comms(void *filter, const char *text)
{
    return parse_list(filter, text, ",", parse_comm);
}
const struct value_type value_comms = {parse_comms, "from one to eight process names",
                                       .completion = COMPLETE_COMMS, .list = LIST_WITH_COMMAS};

/* Slurm writes its lists in brackets. */
#define NUMBER_SEPARATORS LIST_SEPARATORS "[]"

/* Skips the word with which kfdprof's own output names such a value: `rank 3`, `job_42`, `GPU0`. */
static const char *without_word(const char *text, const char *word)
{
    const size_t size = strlen(word);
    return strncasecmp(text, word, size) ? text : text + size + strspn(text + size, " _");
}

static bool parse_range(struct number_list *list, const char *item, uint64_t max)
{
    struct number_range range;
    const bool valid = number_range_parse(&range, item, max);
    if (valid)
        number_list_add(list, range);
    return valid;
}

static bool parse_rank(void *list, const char *item)
{
    return parse_range(list, without_word(item, "rank"), INT32_MAX);
}

static bool parse_ranks(void *list, const char *text)
{
    return parse_list(list, without_word(text, "rank"), NUMBER_SEPARATORS, parse_rank);
}
const struct value_type value_ranks = {parse_ranks, "ranks, such as 3, 0,2 or 0-3", .list = LIST_OF_WORDS};

static bool parse_job(void *list, const char *item)
{
    return parse_range(list, without_word(item, "job"), UINT64_MAX);
}

static bool parse_jobs(void *list, const char *text)
{
    return parse_list(list, without_word(text, "job"), NUMBER_SEPARATORS, parse_job);
}
const struct value_type value_jobs = {
    parse_jobs, "Slurm job ids as in SLURM_JOB_ID, such as 4711, with no step or array index",
    .list = LIST_OF_WORDS, .if_missing = "If you used $SLURM_JOB_ID, it is not set in this shell."};

static bool parse_gpu(void *choices, const char *item)
{
    return gpu_choices_parse(choices, without_word(item, "gpu"));
}

static bool parse_gpus(void *choices, const char *text)
{
    return parse_list(choices, without_word(text, "gpu"), NUMBER_SEPARATORS, parse_gpu);
}
const struct value_type value_gpus = {
    parse_gpus, "a GPU's index, gpu_id or PCI address, such as 0, 0x697d or 0000:c2:00.0",
    .completion = COMPLETE_GPUS, .list = LIST_OF_WORDS};

static bool parse_errno(void *list, const char *item)
{
    uint32_t error;
    const bool valid = abi_errno_parse(item, &error);
    if (valid)
        number_list_add(list, (struct number_range){error, error});
    return valid;
}

static bool parse_errnos(void *list, const char *text)
{
    return parse_list(list, text, LIST_SEPARATORS, parse_errno);
}
const struct value_type value_errnos = {parse_errnos, "names or numbers of errnos, such as ENOMEM or 12",
                                        .completion = COMPLETE_ERRNOS, .list = LIST_OF_WORDS};

static bool parse_time(void *ns, const char *text)
{
    return units_parse_time(text, ns);
}
const struct value_type value_time = {.parse = parse_time, .expected = "a time such as 20us, 10ms or 1.5s"};

static bool parse_duration(void *ns, const char *text)
{
    return units_parse_time(text, ns) && *(uint64_t *)ns > 0;
}
const struct value_type value_duration = {.parse = parse_duration,
                                          .expected = "a time above zero, such as 10, 1.5s, 200ms or 5m"};

static bool parse_interval(void *ns, const char *text)
{
    return units_parse_time(text, ns) && *(uint64_t *)ns >= MIN_INTERVAL_NS;
}
const struct value_type value_interval = {.parse = parse_interval,
                                          .expected = "a time of 10ms or more, such as 1, 1.5s, 200ms or 5m"};

static bool parse_time_spec(void *spec, const char *text)
{
    return time_spec_parse(spec, text);
}
const struct value_type value_time_spec = {
    .parse = parse_time_spec,
    .expected = "a time into the recording, such as 1.5s or 5m, or a date, such as 2031-05-17T09:30:00Z"};

static bool parse_size(void *bytes, const char *text)
{
    return units_parse_size(text, bytes) && *(uint64_t *)bytes > 0;
}
const struct value_type value_size = {.parse = parse_size, .expected = "a size such as 500M or 2G"};

static bool parse_ring_size(void *destination, const char *text)
{
    uint32_t *ring_bytes = destination;
    uint64_t bytes;
    if (!units_parse_size(text, &bytes) || bytes < 4 * KIB || bytes > GIB)
        return false;
    /* The kernel requires a power of two, and whole pages. */
    *ring_bytes = (uint32_t)sysconf(_SC_PAGESIZE);
    while (*ring_bytes < bytes)
        *ring_bytes *= 2;
    return true;
}
const struct value_type value_ring_size = {.parse = parse_ring_size,
                                           .expected = "a size from 4K to 1G, such as 16M"};

static bool parse_threshold(void *threshold, const char *text)
{
    char *end;
    const double percent = strtod(text, &end);
    *(struct threshold *)threshold = (struct threshold){.is_set = true, .percent = percent};
    return end > text && end == text + strspn(text, "0123456789.") && (!*end || strcmp(end, "%") == 0) &&
           percent < 1e10;
}
const struct value_type value_threshold = {.parse = parse_threshold,
                                           .expected = "a percentage, such as 10 or 2.5"};

static bool parse_address(void *address, const char *text)
{
    return address_parse(address, text);
}
const struct value_type value_address = {
    .parse = parse_address,
    .expected = "a port, or a numeric address and a port, such as 9464, 0.0.0.0:9464 or [::1]:9464"};

static bool parse_group_key(void *by, const char *item)
{
    size_t bit;
    if (!find_choice(&value_grouping, strcasecmp(item, "pid") == 0 ? "process" : item, &bit))
        return false;
    *(uint32_t *)by |= 1U << bit;
    return true;
}

static bool parse_grouping(void *by, const char *text)
{
    return parse_list(by, text, LIST_SEPARATORS, parse_group_key);
}
const struct value_type value_grouping = {.parse = parse_grouping,
                                          .choice = grouping_name,
                                          .completion = COMPLETE_CHOICE_LIST,
                                          .list = LIST_OF_WORDS};

static const char *attach_choice(size_t index)
{
    return index <= ATTACH_AUTO ? attach_mode_name((enum attach_mode)index) : NULL;
}

static bool parse_attach(void *mode, const char *text)
{
    size_t index;
    const bool valid = find_choice(&value_attach, text, &index);
    *(enum attach_mode *)mode = (enum attach_mode)index;
    return valid;
}
const struct value_type value_attach = {.parse = parse_attach, .choice = attach_choice};

static const char *clock_choice(size_t index)
{
    static const char *const names[] = {
        [TIMELINE_RELATIVE] = "relative",
        [TIMELINE_BOOTTIME] = "rocprofv3",
        [TIMELINE_PYTORCH] = "pytorch",
        [TIMELINE_UNIX] = "unix",
    };
    return index < COUNT_OF(names) ? names[index] : NULL;
}

static bool parse_clock(void *clock, const char *text)
{
    size_t index = TIMELINE_BOOTTIME;
    const bool valid = strcasecmp(text, "boottime") == 0 || find_choice(&value_clock, text, &index);
    *(enum timeline_clock *)clock = (enum timeline_clock)index;
    return valid;
}
const struct value_type value_clock = {.parse = parse_clock, .choice = clock_choice};
