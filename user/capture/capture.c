#include "capture/capture.h"

#include <errno.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/mem.h"
#include "base/path.h"
#include "base/units.h"
#include "capture/attach/attach_process.h"
#include "capture/attach/select_mode.h"
#include "capture/facts/machine_watch.h"
#include "capture/machine/clock_watch.h"
#include "capture/machine/gpu_watch.h"
#include "capture/pending.h"
#include "capture/queue_watch.h"
#include "capture/ring.h"
#include "capture/tallies.h"
#include "capture/targets.h"
#include "capture/thread_sampler.h"
#include "capture/why/why_watch.h"
#include "sys/cgroup.h"
#include "sys/signals.h"
#include "sys/sysfs.h"
#include "sys/task/task_stat.h"
#include "unwind/unwind.h"

/* How much of the ring is read before the caller can check the signals and the clock again. */
#define DRAIN_BYTES (256 * KIB)
#define DRIVER_POLL_NS (200 * MILLISECOND)
#define FACTS_POLL_NS (100 * MILLISECOND)

enum {
    /* After a lost event, this many ticks mark processes for polling in /proc. One is not enough, because a
     * process may first appear in the next tick's tallies. */
    EXIT_POLL_TICKS = 2,
};

struct capture {
    const struct request *request;
    struct capture_info *source;
    struct buf cgroup;
    bool has_seen_cgroup;
    struct loader *loader;
    /* If there is an attach process, it does the watching, and this only holds its last status. */
    struct driver_watch watch;
    struct attach_process attach_process;
    struct process_table table;
    struct ring *ring;
    struct pending *pending;
    struct thread_sampler *sampler;
    struct queue_watch queues;
    struct holder_watch holders;
    struct why_watch why;
    struct clock_watch clock;
    struct gpu_watch gpus;
    struct machine_watch machine;
    uint64_t facts_polled_ns;
    uint64_t unfollowed;
    struct misses misses;
    struct tallies tallies;
    /* What the last tick saw. */
    uint64_t generation;
    uint64_t missed_exits;
    uint64_t missed_renames;
    uint64_t lost[LOSS_KINDS]; /* the totals already sent in LOSS records */
    unsigned exit_poll_ticks;
};

const char *capture_cgroup(const struct capture *capture)
{
    const char *mount = capture->cgroup.size ? cgroup_mount() : NULL;
    return mount && path_within(capture->cgroup.data, mount) ? capture->cgroup.data + strlen(mount) : NULL;
}

bool capture_has_seen_cgroup(const struct capture *capture)
{
    return capture->has_seen_cgroup;
}

/* Applies --comm and --cgroup to what /proc says of the process. */
static bool matches_filter(const struct capture *capture, uint32_t pid)
{
    struct process_filter filter = capture->request->processes;
    filter.cgroup = capture_cgroup(capture);
    if (capture->request->processes.cgroup && !filter.cgroup)
        return false;
    struct task_stat stat = {0};
    struct buf cgroup = {0};
    if (filter.comm_count && !task_stat_read(pid, 0, &stat))
        return false;
    const bool matches = process_filter_matches(
        &filter, stat.comm, filter.cgroup && cgroup_of(&cgroup, pid) ? cgroup.data : NULL);
    buf_free(&cgroup);
    return matches;
}

/* Applies the same filters as the probes, to a process that they have not seen. */
static struct process_entry *get_if_traced(void *self, uint32_t pid)
{
    struct capture *capture = self;
    if ((capture->request->processes.pid_count && !targets_has(capture->loader, pid)) ||
        !matches_filter(capture, pid))
        return NULL;
    return process_table_get_or_add_pid(&capture->table, pid);
}

static struct process *find_by_host_pid(void *self, uint32_t host_pid)
{
    const struct capture *capture = self;
    struct process *found = NULL;
    for (const struct process_entry *entry = capture->table.entries; entry; entry = entry->hh.next)
        found = entry->process->host_pid == host_pid && !entry->key.outside ? entry->process : found;
    return found;
}

static void describe_probes(const struct capture *capture)
{
    const struct driver_status *status = &capture->watch.status;
    struct capture_info *source = capture->source;
    source->probes = status->state;
    source->probes_error = status->error;
    source->features = status->optional_hooks | (capture->request->stacks ? CAPTURES_STACKS : 0) |
                       (capture->request->all_ioctls ? CAPTURES_OTHER_IOCTLS : 0) |
                       (capture->request->facts ? CAPTURES_FACTS : 0) |
                       (capture->request->hangs ? CAPTURES_HANGS : 0) |
                       (capture->request->holders != HOLDERS_NEVER ? CAPTURES_HOLDERS : 0);
}

static void describe_machine(struct capture *capture)
{
    struct capture_info *source = capture->source;
    struct utsname name = {0};
    uname(&name);
    snprintf(source->host, sizeof(source->host), "%s", name.nodename);
    snprintf(source->kernel, sizeof(source->kernel), "%s", name.release);
    snprintf(source->attach, sizeof(source->attach), "%s", attach_mode_name(capture->loader->mode));
    source->filter = capture->request->calls;
    describe_probes(capture);
    capture->gpus = gpu_watch_start(source, SYSFS_TOPOLOGY);
    capture->table.reads_facts = capture->request->facts;
    if (capture->request->facts)
        capture->machine = machine_watch_start(source, &capture->gpus);
}

static int attach(struct capture *capture, struct error *error)
{
    const struct request *request = capture->request;
    int status = targets_check(request, error);
    if (!status && request->awaits_cgroup)
        status = cgroup_resolve_awaited(&capture->cgroup, request->processes.cgroup,
                                        CGROUP_NAME_WORDS * sizeof(uint64_t) - 2, error);
    else if (!status && request->processes.cgroup)
        status = cgroup_resolve(&capture->cgroup, request->processes.cgroup, error);
    if (status)
        return status;
    struct features features;
    features_detect(&features);
    status = loader_open(&capture->loader, &features, request, capture->cgroup.data, error);
    if (status)
        return status;
    capture->watch = driver_watch_new(capture->loader);
    if (request->as_service && !attach_mode_holds_module(capture->loader->mode))
        status = attach_process_start(&capture->attach_process, &capture->watch, error);
    if (status)
        return status;
    capture->ring = ring_new(request, &capture->table, (struct pid_lookup){get_if_traced, capture});
    status = ring_attach(capture->ring, capture->loader, &capture->misses);
    capture->tallies =
        (struct tallies){.loader = capture->loader, .table = &capture->table, .misses = &capture->misses};
    if (status)
        return error_set(error, -status, "cannot map the ring buffer: %s. Try a smaller --buffer-size.",
                         strerror(-status));
    return 0;
}

int capture_open(struct capture **result, const struct request *request, struct capture_info *source,
                 struct consumer consumer, struct error *error)
{
    struct capture *capture = mem_alloc(1, sizeof(*capture));
    *capture = (struct capture){.request = request, .source = source};
    process_table_init(&capture->table, (struct emitter){source, consumer});
    const int status = attach(capture, error);
    if (status) {
        capture_close(capture);
        return status;
    }
    capture->why.status.restored_lines = debug_lines_restore_left();
    why_watch_start(&capture->why, capture->loader);
    describe_machine(capture);
    capture->holders = (struct holder_watch){.sender = {source, consumer, capture->table.labeller,
                                                        &capture->table.accounts, find_by_host_pid, capture},
                                             .reads = request->holders};
    ring_set_holder_watch(capture->ring, &capture->holders);
    if (request->stacks) {
        capture->table.unwinder = unwinder_new(capture->loader->python_sets);
        unwinder_find_pythons(capture->table.unwinder, request->processes.pids, request->processes.pid_count);
    }
    capture->unfollowed = targets_add(capture->loader, request);
    targets_watch_earlier(capture->loader);
    *result = capture;
    return 0;
}

void capture_close(struct capture *capture)
{
    if (!capture)
        return;
    why_watch_stop(&capture->why);
    thread_sampler_free(capture->sampler);
    pending_free(capture->pending);
    ring_free(capture->ring);
    holder_watch_clear(&capture->holders);
    unwinder_free(capture->table.unwinder);
    process_table_destroy(&capture->table);
    attach_process_stop(&capture->attach_process);
    loader_close(capture->loader);
    buf_free(&capture->cgroup);
    free(capture);
}

static void send(const struct capture *capture, struct record record)
{
    capture_emit(&capture->table.emitter, &record);
}

static void send_usage(const struct capture *capture)
{
    for (const struct process_entry *entry = capture->table.entries; entry; entry = entry->hh.next) {
        if (!entry->exited)
            sysfs_send_usage(entry->process, &capture->table.emitter.consumer);
    }
}

void capture_start(struct capture *capture)
{
    misses_read(&capture->misses, capture->loader);
    capture->lost[LOSS_CALLS] = capture->misses.skipped[MISS_ENTRY];
    capture->lost[LOSS_EVENTS] = capture->misses.skipped[MISS_EVENT];
    capture->lost[LOSS_CHILDREN] = capture->misses.forks;
    capture->lost[LOSS_MESSAGES] = capture->misses.skipped[MISS_MESSAGE];
    capture->lost[LOSS_SVM_EVENTS] = capture->misses.skipped[MISS_SVM];
    capture->clock = clock_watch_start(capture->source, capture->table.emitter.consumer);
    capture->table.clock = &capture->clock;
    capture->tallies.since_ns[0] = capture->source->start_ns;
    capture->loader->state->running = true;
}

void capture_begin(struct capture *capture)
{
    send(capture, (struct record){.type = RECORD_START, .time_ns = capture->source->start_ns});
    const struct id_list pids = sysfs_processes();
    for (size_t i = 0; i < pids.count; i++)
        get_if_traced(capture, pids.ids[i]);
    free(pids.ids);
    if (capture->request->sample_threads)
        capture->sampler = thread_sampler_new(&capture->table);
    capture->pending = pending_new(capture->loader, capture->request, &capture->table, &capture->misses);
    send_usage(capture);
    pending_send_earlier(capture->pending, procfs_boot_ns());
    holder_watch_tick(&capture->holders, true);
    capture->queues.is_eager = capture->request->all_queues;
    if (capture->request->hangs)
        queue_watch_tick(&capture->queues, &capture->table);
    send(capture, (struct record){.type = RECORD_TICK, .time_ns = capture->source->start_ns});
}

const struct why_status *capture_why_status(const struct capture *capture)
{
    return &capture->why.status;
}

int capture_fd(const struct capture *capture)
{
    return ring_fd(capture->ring);
}

static void send_loss(struct capture *capture, enum loss_kind kind, uint64_t total, uint64_t now_ns)
{
    if (total <= capture->lost[kind])
        return;
    send(capture, (struct record){
                      .type = RECORD_LOSS, .time_ns = now_ns, .loss = {kind, total - capture->lost[kind]}});
    capture->lost[kind] = total;
    if (kind == LOSS_EVENTS)
        capture->exit_poll_ticks = EXIT_POLL_TICKS;
}

/* Reports what has become of the driver. */
static int check_driver(struct capture *capture, struct error *error)
{
    int status = 0;
    if (capture->attach_process.pid)
        status = attach_process_read(&capture->attach_process, &capture->watch.status, error);
    else
        driver_watch_poll(&capture->watch);
    why_watch_tick(&capture->why);
    describe_probes(capture);
    send_loss(capture, LOSS_UNTRACED_MS, (capture->watch.status.untraced_ns + MILLISECOND - 1) / MILLISECOND,
              procfs_boot_ns());
    return status;
}

static void poll_facts(struct capture *capture)
{
    if (!capture->request->facts)
        return;
    machine_watch_update(&capture->machine, capture->source, &capture->gpus, capture->table.seen_abi);
    const uint64_t now_ns = procfs_boot_ns();
    if (now_ns - capture->facts_polled_ns >= FACTS_POLL_NS) {
        capture->facts_polled_ns = now_ns;
        process_table_poll_facts(&capture->table, now_ns);
    }
}

bool capture_drain(struct capture *capture)
{
    if (!capture->attach_process.pid && procfs_boot_ns() - capture->watch.counted_ns > DRIVER_POLL_NS)
        check_driver(capture, NULL);
    if (capture->request->awaits_cgroup && !capture->has_seen_cgroup)
        capture->has_seen_cgroup = capture->table.entries || access(capture->cgroup.data, F_OK) == 0;
    clock_watch_check(&capture->clock);
    /* This costs more than the rest of an idle wake-up, and the ticks do it anyway. */
    if (ring_has_data(capture->ring))
        gpu_watch_check(&capture->gpus, capture->source, capture->table.emitter.consumer);
    const bool is_empty = ring_drain(capture->ring, DRAIN_BYTES);
    if (is_empty)
        poll_facts(capture);
    return is_empty;
}

/* Makes the threads read their identity again if a hook that keeps it right was skipped. It also does so one
 * tick after a rename, because that hook runs before the new name is stored. */
static void refresh_identities(struct capture *capture)
{
    const struct loader *loader = capture->loader;
    const uint64_t generation = loader->state->generation;
    const uint64_t missed_renames = capture->misses.skipped[MISS_RENAME];
    if (generation == capture->generation && missed_renames == capture->missed_renames &&
        !capture->exit_poll_ticks)
        return;
    loader_invalidate(loader);
    capture->generation = generation + (UINT64_C(1) << GENERATION_SHIFT);
    capture->missed_renames = missed_renames;
}

/* Sends the rest of a tick's records, after those from the ring and the tallies. */
static void finish_tick(struct capture *capture, uint64_t now_ns, bool usage)
{
    const volatile struct state *state = capture->loader->state;
    struct misses *misses = &capture->misses;
    poll_facts(capture);
    misses_read(misses, capture->loader);
    /* A missed exit is not reported as a loss, because /proc shows it a little later. */
    if (misses->exits > capture->missed_exits)
        capture->exit_poll_ticks = EXIT_POLL_TICKS;
    capture->missed_exits = misses->exits;
    /* The probes count a call that is left in a slot when they clear the slot. So that it is not counted
     * twice, their count is read before the slots are. */
    const uint64_t lost_calls = state->lost_calls + misses->skipped[MISS_ENTRY] + misses->dropped_calls;
    send_loss(capture, LOSS_CALLS, lost_calls, now_ns);
    send_loss(capture, LOSS_OWNERS, state->lost_owners, now_ns);
    send_loss(capture, LOSS_EVENTS, state->lost_events + misses->skipped[MISS_EVENT], now_ns);
    send_loss(capture, LOSS_CHILDREN, state->lost_children + capture->unfollowed + misses->forks, now_ns);
    send_loss(capture, LOSS_STACKS, state->lost_stacks, now_ns);
    send_loss(capture, LOSS_MESSAGES, state->lost_messages + misses->skipped[MISS_MESSAGE], now_ns);
    send_loss(capture, LOSS_SVM_EVENTS, state->lost_svm_events + misses->skipped[MISS_SVM], now_ns);
    send_loss(capture, LOSS_WHY_RECORDS, state->lost_why_records, now_ns);
    process_table_tick(&capture->table, now_ns, capture->exit_poll_ticks > 0);
    refresh_identities(capture);
    if (capture->exit_poll_ticks) {
        capture->exit_poll_ticks--;
        targets_prune(capture->loader);
    }
    if (usage)
        send_usage(capture);
    send_loss(capture, LOSS_CALLS, lost_calls + pending_send(capture->pending, now_ns), now_ns);
    /* At the end, the sampler sends every thread's stack. */
    if (capture->request->hangs && (state->running || !capture->sampler))
        kernel_stacks_send(pending_slow_threads(capture->pending), &capture->table.emitter);
    if (capture->request->hangs)
        queue_watch_tick(&capture->queues, &capture->table);
    process_table_read_cpu(&capture->table, now_ns);
    holder_watch_tick(&capture->holders, usage);
}

int capture_tick(struct capture *capture, bool usage, bool ends_interval, struct error *error)
{
    const int status = check_driver(capture, error);
    gpu_watch_tick(&capture->gpus, capture->source, capture->table.emitter.consumer);
    const uint64_t now_ns = procfs_boot_ns();
    const int epoch = tallies_switch_epoch(&capture->tallies, now_ns);
    /* If a request to stop has ended the drain early, capture_stop sends the rest. */
    if (!ring_drain(capture->ring, capture->request->ring_bytes) && signals_seen().count)
        return status;
    if (epoch >= 0)
        tallies_collect(&capture->tallies, (uint32_t)epoch, now_ns);
    finish_tick(capture, now_ns, usage);
    send(capture, (struct record){.type = RECORD_TICK, .time_ns = now_ns, .ends_interval = ends_interval});
    return status;
}

bool capture_is_over(const struct capture *capture)
{
    return capture->request->processes.pid_count && !targets_remain(capture->loader);
}

int capture_stop(struct capture *capture, struct error *error)
{
    const int status = check_driver(capture, error);
    pending_check_all(capture->pending);
    capture->loader->state->running = false;
    loader_invalidate(capture->loader);
    loader_wait_for_probes(capture->loader);
    clock_watch_check(&capture->clock);
    gpu_watch_tick(&capture->gpus, capture->source, capture->table.emitter.consumer);
    const uint64_t now_ns = procfs_boot_ns();
    ring_drain(capture->ring, SIZE_MAX);
    for (uint32_t epoch = 0; epoch < 2; epoch++)
        tallies_collect(&capture->tallies, epoch, now_ns);
    finish_tick(capture, now_ns, true);
    if (capture->sampler)
        thread_sampler_send(capture->sampler, capture->loader, &capture->table);
    process_table_finish_facts(&capture->table);
    send(capture, (struct record){.type = RECORD_END, .time_ns = now_ns});
    return status;
}
