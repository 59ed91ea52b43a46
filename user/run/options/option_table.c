#include "run/options/option_table.h"

#include <string.h>

#include "analysis/profile/grouping.h"
#include "base/mem.h"
#include "base/units.h"

enum view_set {
    SUMMARY = 1 << VIEW_SUMMARY,
    TRACE = 1 << VIEW_TRACE,
    THREADS = 1 << VIEW_THREADS,
    RESOURCES = 1 << VIEW_RESOURCES,
    TOP = 1 << VIEW_TOP,
    RECORD = 1 << VIEW_RECORD,
    DIFF = 1 << VIEW_DIFF,
    SERVE = 1 << VIEW_SERVE,
    LIST = 1 << VIEW_LIST,
    CHECK = 1 << VIEW_CHECK,
    INFO = 1 << VIEW_INFO,
    REPLAYS = SUMMARY | TRACE | THREADS | RESOURCES,
    LIVE = REPLAYS | TOP | RECORD | SERVE,
    LAUNCHES = SUMMARY | TRACE | RESOURCES | RECORD,
    /* `resources` is not among these, because it needs every call. */
    FILTERS_CALLS = SUMMARY | TRACE | TOP | RECORD | DIFF | SERVE,
    EVERY = (1 << VIEW_COUNT) - 1,
};

const struct view_info view_table[VIEW_COUNT] = {
    [VIEW_SUMMARY] = {"", "", "latencies, histograms, failures and findings of each process",
                      .by = BY_PROCESS},
    [VIEW_TRACE] = {.name = "trace", "", "a decoded line for each call, as it happens"},
    [VIEW_THREADS] = {"threads", "", "what each thread and queue of a GPU process is doing now",
                      .duration_ns = 400 * MILLISECOND},
    [VIEW_RESOURCES] = {.name = "resources", "", "live and peak memory, queues and events"},
    [VIEW_TOP] = {"top", "", "a live full-screen table", .interval_ns = SECOND, .by = BY_PROCESS},
    [VIEW_RECORD] = {.name = "record", "-o FILE", "save every call to a file that the other views can read"},
    [VIEW_DIFF] = {"diff", "A B", "what changed between two recordings", .by = BY_COMM},
    [VIEW_SERVE] = {"serve", "", "Prometheus metrics", .interval_ns = SECOND,
                    .by = BY_LABEL(LABEL_JOB) | BY_LABEL(LABEL_CONTAINER) | BY_LABEL(LABEL_POD)},
    [VIEW_LIST] = {.name = "list", "[IOCTL]", "the ioctls that this build knows, or the fields of one"},
    [VIEW_CHECK] = {.name = "check", "", "whether this machine can be traced, and how"},
    [VIEW_INFO] = {.name = "info", "", "the kernel, driver, GPUs and ROCm libraries, for a bug report"},
};

/* Parses a value of this kind into a member of struct options. The wrong member type does not compile. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a type cannot be in parentheses */
#define VALUE(kind, member_type, member)                                                                     \
    .type = &value_##kind, .destination = _Generic(((struct options *)0)->member, member_type                \
                                                   : offsetof(struct options, member))
/* NOLINTEND(bugprone-macro-parentheses) */
#define FLAG(member) NULL, VALUE(flag, bool, member)
#define OUTPUT(id) "FILE", VALUE(output, const char *, outputs[id])

/* To add an option, add a row here, its member in options.h and its entry in the manual page. */
const struct option_info option_table[] = {
    {"pid", "PID[,PID]", VALUE(pids, struct process_filter, request.processes), LIVE | DIFF | INFO,
     "trace these processes, until the last one exits", .letter = 'p',
     .section = "Sources (the default is every process on the machine)"},
    {"follow", FLAG(request.processes.follow), LIVE,
     "with -p: also trace their present and future descendants"},
    {"read", "FILE", VALUE(recordings, struct string_list, recordings), REPLAYS | INFO,
     "read a recording, without root; repeat it to merge several", .letter = 'r'},
    {"user", "NAME", VALUE(user, const char *, user), LAUNCHES,
     "run COMMAND as this user, not as the user who called sudo", .traits = TRAIT_LIVE},
    {"env", "NAME=VALUE", VALUE(variables, struct string_list, environment), LAUNCHES,
     "set a variable for COMMAND; can be repeated", .traits = TRAIT_LIVE},

    {"ioctl", "IOCTL[,...]", VALUE(ioctls, struct string_list, ioctls), FILTERS_CALLS | THREADS,
     "only these ioctls, or a group (memory, queue, event, debug); !NAME excludes", .letter = 'e',
     .traits = TRAIT_FILTER, .section = "Filters"},
    {"comm", "NAME[,...]", VALUE(comms, struct process_filter, request.processes), LIVE | DIFF | INFO,
     "only processes with this name", .traits = TRAIT_FILTER},
    {"cgroup", "PATH", VALUE(cgroup, const char *, request.processes.cgroup), LIVE | DIFF | INFO,
     "only processes in this cgroup or below it", .traits = TRAIT_FILTER | TRAIT_ONCE},
    {"await-cgroup", FLAG(request.awaits_cgroup), LIVE,
     "with --cgroup: it need not exist yet, if its parent does", .traits = TRAIT_LIVE},
    {"private", FLAG(is_private), REPLAYS | RECORD,
     "with --cgroup: show whatever is outside it only as \"another job\"", .traits = TRAIT_LIVE},
    {"rank", "N[,N]", VALUE(ranks, struct number_list, user_filter.ranks), LIVE | DIFF,
     "only processes with these ranks: 3, 0,2 or 0-3", .traits = TRAIT_FILTER},
    {"job", "ID[,ID]", VALUE(jobs, struct number_list, user_filter.jobs), LIVE | DIFF,
     "only processes of these Slurm jobs", .traits = TRAIT_FILTER},
    {"gpu", "ID[,ID]", VALUE(gpus, struct gpu_choices, user_filter.gpus), FILTERS_CALLS,
     "only calls on these GPUs: an index from 0, a gpu_id or a PCI address", .traits = TRAIT_FILTER},
    {"failed", FLAG(request.calls.failed), FILTERS_CALLS, "only calls that failed", .traits = TRAIT_FILTER},
    {"errno", "NAME[,...]", VALUE(errnos, struct number_list, user_filter.errnos), FILTERS_CALLS,
     "only calls that returned this errno: ENOMEM, 12", .traits = TRAIT_FILTER},
    {"slower-than", "TIME", VALUE(time, uint64_t, request.calls.slower_than_ns), FILTERS_CALLS,
     "only calls that took longer: 20us, 200ms, 1.5s, 5m", .traits = TRAIT_FILTER},
    {"from", "TIME", VALUE(time_spec, struct time_spec, from), REPLAYS | DIFF,
     "start this far into a recording, or at a date"},
    {"to", "TIME", VALUE(time_spec, struct time_spec, to), REPLAYS | DIFF,
     "end this far into a recording, or at a date"},

    {"duration", "TIME", VALUE(duration, uint64_t, duration_ns), LIVE,
     "stop after this long; a plain number is seconds", .letter = 'd', .traits = TRAIT_LIVE,
     .section = "What is shown"},
    {"interval", "TIME", VALUE(interval, uint64_t, interval_ns), SUMMARY | RESOURCES | TOP | SERVE,
     "report this often", .letter = 'i'},
    {"by", "KEY[,...]", VALUE(grouping, uint32_t, by), SUMMARY | TOP | SERVE, "group by"},
    {"all", FLAG(all), SUMMARY | TRACE | THREADS | RESOURCES | DIFF | INFO,
     "show everything, however long the text gets", .letter = 'a'},
    {"summary", FLAG(summary), SUMMARY, "show only the findings and the tables, with no histograms"},
    {"stack", FLAG(request.stacks), LAUNCHES | THREADS,
     "show where in the program it is: Python and native frames"},
    {"why", FLAG(request.why), SUMMARY | TRACE | RECORD,
     "also look inside slow and failed calls, at a higher cost"},
    {"all-ioctls", FLAG(request.all_ioctls), TRACE | RECORD,
     "trace, record: also show the ioctls on other devices"},
    {"raw", FLAG(raw), TRACE, "trace: show every field as hex"},
    {"wall-clock", FLAG(wall_clock), TRACE, "trace: show dates in UTC, not times since the start"},
    {"fail-above", "PERCENT", VALUE(threshold, struct threshold, fail_above), DIFF,
     "diff: exit with 3 if recording B is slower than A by more than this"},
    {"ask-driver", FLAG(ask_driver), INFO, "info: ask the driver for its ABI even while a GPU is in use",
     .traits = TRAIT_LIVE},

    {"output", OUTPUT(OUTPUT_TEXT), REPLAYS | RECORD | DIFF | LIST | CHECK | INFO,
     "the text; for record, the recording", .letter = 'o', .traits = TRAIT_ONCE,
     .section = "Outputs (several at once; - is standard output, and replaces the text)"},
    {"csv", OUTPUT(OUTPUT_CSV), SUMMARY | TRACE | DIFF,
     "a row for each histogram bucket; for trace, for each call", .traits = TRAIT_ONCE},
    {"stats-csv", OUTPUT(OUTPUT_STATS_CSV), SUMMARY, "a row for each process and ioctl",
     .traits = TRAIT_ONCE},
    {"json", OUTPUT(OUTPUT_JSON), REPLAYS | DIFF | LIST | INFO, "JSON, one object on each line",
     .traits = TRAIT_ONCE},
    {"html", OUTPUT(OUTPUT_HTML), SUMMARY, "one self-contained page", .traits = TRAIT_ONCE},
    {"perfetto", OUTPUT(OUTPUT_PERFETTO), SUMMARY | TRACE, "a timeline for the Perfetto UI",
     .traits = TRAIT_ONCE},
    {"folded", OUTPUT(OUTPUT_FOLDED), SUMMARY | TRACE, "time by stack, for flame graph tools",
     .traits = TRAIT_ONCE},
    {"record", OUTPUT(OUTPUT_RECORDING), REPLAYS, "a recording, in addition to the view",
     .traits = TRAIT_LIVE | TRAIT_ONCE},
    {"clock", "NAME", VALUE(clock, enum timeline_clock, clock), SUMMARY | TRACE,
     "the timeline's clock:", .default_value = "relative"},
    {"namespace-pids", FLAG(namespace_pids), SUMMARY | TRACE,
     "give the timeline the PIDs that a container's processes see"},
    {"max-size", "SIZE", VALUE(size, uint64_t, max_size), REPLAYS | RECORD,
     "limit the recording's size, keeping the newest calls: 64K, 16M, 1G", .traits = TRAIT_LIVE},
    {"listen", "[ADDRESS:]PORT", VALUE(address, struct address, listen), SERVE, "serve: where to listen",
     .default_value = "127.0.0.1:9464"},
    {"textfile", "FILE", VALUE(output, const char *, textfile), SERVE,
     "serve: write the metrics here for node_exporter, and do not listen"},
    {"expire", "TIME", VALUE(duration, uint64_t, expiry_ns), SERVE,
     "serve: how long a job's series stay after it ends", .default_value = "5m"},
    {"history", "DIRECTORY", VALUE(directory, const char *, history), SERVE,
     "serve: save a job's last minutes here when it gets an error", .traits = TRAIT_ONCE},
    {"history-time", "TIME", VALUE(duration, uint64_t, history_ns), SERVE,
     "serve: how far back a history goes", .default_value = "5m"},
    {"history-memory", "SIZE", VALUE(size, uint64_t, history_memory), SERVE,
     "serve: the memory for all jobs' histories", .default_value = "64M"},
    {"history-disk", "SIZE", VALUE(size, uint64_t, history_disk), SERVE,
     "serve: the size of all saved histories", .default_value = "1G"},

    {"attach", "MODE", VALUE(attach, enum attach_mode, request.mode), LIVE, "attach by", .traits = TRAIT_LIVE,
     .default_value = "auto", .section = "For experts"},
    {"buffer-size", "SIZE", VALUE(ring_size, uint32_t, request.ring_bytes), LIVE,
     "the ring buffer: 4K to 1G (default 4M; 16M with --why or if all calls are sent; 64M with --stack)",
     .traits = TRAIT_LIVE},
    {"no-tally", FLAG(request.send_all), LIVE, "send every call through the ring buffer",
     .traits = TRAIT_LIVE},
    {"max-threads", "N", VALUE(threads, uint32_t, request.max_threads), LIVE,
     "how many live threads are tracked separately", .traits = TRAIT_LIVE, .default_value = "8192"},
    {"max-processes", "N", VALUE(processes, uint32_t, max_processes),
     SUMMARY | RESOURCES | TOP | SERVE | DIFF | INFO, "how many processes are reported separately",
     .default_value = "16384"},
    {"verbose", FLAG(request.verbose), EVERY, "show libbpf's log", .letter = 'v'},
    {"help", FLAG(help), EVERY, "show this text; after a view's name, that view's options", .letter = 'h'},
    {"version", FLAG(version), EVERY, "show the version", .letter = 'V'},
    {0},
};
_Static_assert(COUNT_OF(option_table) <= MAX_OPTIONS, "raise MAX_OPTIONS");

const struct option_info *option_named(const char *name)
{
    const struct option_info *option = option_table;
    while (option->name && strcmp(option->name, name) != 0)
        option++;
    return option->name ? option : NULL;
}

enum view_id view_named(const char *word)
{
    for (enum view_id view = VIEW_SUMMARY + 1; view < VIEW_COUNT; view++) {
        if (strcmp(word, view_table[view].name) == 0)
            return view;
    }
    return VIEW_SUMMARY;
}

bool option_is_for(const struct option_info *option, enum view_id view)
{
    return option->views >> view & 1;
}

bool view_runs_command(enum view_id view)
{
    return LAUNCHES >> view & 1;
}
