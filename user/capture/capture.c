#include "capture/capture.h"

#include <errno.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <time.h>

#include "base/mem.h"
#include "base/path.h"
#include "base/units.h"
#include "capture/attach/hooks.h"
#include "capture/attach/select_mode.h"
#include "capture/pending.h"
#include "capture/ring.h"
#include "capture/tallies.h"
#include "capture/targets.h"
#include "capture/thread_sampler.h"
#include "sys/cgroup.h"
#include "sys/signals.h"
#include "sys/sysfs.h"
#include "unwind/unwind.h"

/* How much of the ring is read before the caller can check the signals and the clock again. */
#define DRAIN_BYTES (256 * KIB)

enum {
    /* After a lost event, this many ticks mark processes for polling in /proc. One is not enough, because a
     * process may first appear in the next tick's tallies. */
    EXIT_POLL_TICKS = 2,
};

struct capture {
    const struct request *request;
    struct capture_info *source;
    struct buf cgroup;
    struct loader *loader;
    struct process_table table;
    struct ring *ring;
    struct pending *pending;
    struct thread_sampler *sampler;
    uint64_t unfollowed;
    struct misses misses;
    uint64_t lost[LOSS_KINDS]; /* the totals already sent in LOSS records */
    unsigned exit_poll_ticks;
};

/* Applies --comm and --cgroup to what /proc says of the process. */
static bool matches_filter(const struct capture *capture, uint32_t pid)
{
    struct process_filter filter = capture->request->processes;
    const char *mount = filter.cgroup ? cgroup_mount() : NULL;
    if (filter.cgroup && !(mount && path_within(capture->cgroup.data, mount)))
        return false;
    filter.cgroup = mount ? capture->cgroup.data + strlen(mount) : NULL;
    struct task_stat stat = {0};
    struct buf cgroup = {0};
    if (filter.comm_count && !procfs_stat(pid, 0, &stat))
        return false;
    const bool matches =
        process_filter_matches(&filter, stat.comm, mount && cgroup_of(&cgroup, pid) ? cgroup.data : NULL);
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

static void describe_machine(struct capture *capture)
{
    struct capture_info *source = capture->source;
    struct utsname name = {0};
    uname(&name);
    snprintf(source->host, sizeof(source->host), "%s", name.nodename);
    snprintf(source->kernel, sizeof(source->kernel), "%s", name.release);
    snprintf(source->attach, sizeof(source->attach), "%s", attach_mode_name(capture->loader->mode));
    source->filter = capture->request->calls;
    source->features = capture->loader->optional_hooks | (capture->request->stacks ? CAPTURES_STACKS : 0) |
                       (capture->request->all_ioctls ? CAPTURES_OTHER_IOCTLS : 0);
    sysfs_add_gpus(source);
}

static int attach(struct capture *capture, struct error *error)
{
    const struct request *request = capture->request;
    int status = targets_check(request, error);
    if (!status && request->processes.cgroup)
        status = cgroup_resolve(&capture->cgroup, request->processes.cgroup, error);
    if (status)
        return status;
    struct features features;
    features_detect(&features);
    status = loader_open(&capture->loader, &features, request, capture->cgroup.data, error);
    if (status)
        return status;
    capture->ring = ring_new(request, &capture->table, (struct pid_lookup){get_if_traced, capture});
    status = ring_attach(capture->ring, capture->loader);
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
    describe_machine(capture);
    if (request->stacks)
        capture->table.unwinder = unwinder_new();
    capture->unfollowed = targets_add(capture->loader, request);
    *result = capture;
    return 0;
}

void capture_close(struct capture *capture)
{
    if (!capture)
        return;
    thread_sampler_free(capture->sampler);
    pending_free(capture->pending);
    ring_free(capture->ring);
    unwinder_free(capture->table.unwinder);
    process_table_destroy(&capture->table);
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

/* Reads the wall clock between two readings of the boot clock, and keeps the tightest of five tries. */
static void read_clocks(struct capture_info *source)
{
    uint64_t min_span = UINT64_MAX;
    for (int i = 0; i < 5; i++) {
        struct timespec wall;
        const uint64_t before = procfs_boot_ns();
        clock_gettime(CLOCK_REALTIME, &wall);
        const uint64_t span = procfs_boot_ns() - before;
        if (span < min_span) {
            min_span = span;
            source->start_ns = before + span / 2;
            source->start_unix_ns = (uint64_t)wall.tv_sec * SECOND + (uint64_t)wall.tv_nsec;
        }
    }
}

void capture_start(struct capture *capture)
{
    hooks_count_misses(capture->loader->probes, &capture->misses);
    capture->lost[LOSS_CALLS] = capture->misses.skipped[MISS_CALL];
    capture->lost[LOSS_EVENTS] = capture->misses.skipped[MISS_EVENT];
    capture->lost[LOSS_CHILDREN] = capture->misses.forks;
    read_clocks(capture->source);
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
    capture->pending = pending_new(capture->loader, capture->request, &capture->table);
    send_usage(capture);
    pending_send_earlier(capture->pending, procfs_boot_ns());
    send(capture, (struct record){.type = RECORD_TICK, .time_ns = capture->source->start_ns});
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

bool capture_drain(struct capture *capture)
{
    return ring_drain(capture->ring, DRAIN_BYTES);
}

/* Sends the rest of a tick's records, after those from the ring and the tallies. */
static void finish_tick(struct capture *capture, uint64_t now_ns, bool usage)
{
    const volatile struct state *state = capture->loader->state;
    struct misses *misses = &capture->misses;
    const uint64_t exits = misses->exits;
    hooks_count_misses(capture->loader->probes, misses);
    /* A missed exit is not reported as a loss, because /proc shows it a little later. */
    if (misses->exits > exits)
        capture->exit_poll_ticks = EXIT_POLL_TICKS;
    send_loss(capture, LOSS_CALLS, state->lost_calls + misses->skipped[MISS_CALL], now_ns);
    send_loss(capture, LOSS_OWNERS, state->lost_owners, now_ns);
    send_loss(capture, LOSS_EVENTS, state->lost_events + misses->skipped[MISS_EVENT], now_ns);
    send_loss(capture, LOSS_CHILDREN, state->lost_children + capture->unfollowed + misses->forks, now_ns);
    send_loss(capture, LOSS_STACKS, state->lost_stacks, now_ns);
    process_table_tick(&capture->table, now_ns, capture->exit_poll_ticks > 0);
    if (capture->exit_poll_ticks) {
        capture->exit_poll_ticks--;
        targets_prune(capture->loader);
    }
    if (usage)
        send_usage(capture);
    pending_send(capture->pending, now_ns);
    process_table_read_cpu(&capture->table, now_ns);
}

static int unreadable_tallies(int status, struct error *error)
{
    return error_set(error, -status,
                     "cannot read the probes' tallies, so the counts are too low: %s. Try --no-tally.",
                     strerror(-status));
}

int capture_tick(struct capture *capture, bool usage, bool ends_interval, struct error *error)
{
    const uint64_t now_ns = procfs_boot_ns();
    const int epoch = tallies_switch_epoch(capture->loader);
    /* If a request to stop has ended the drain early, capture_stop sends the rest. */
    if (!ring_drain(capture->ring, capture->request->ring_bytes) && signals_seen().count)
        return 0;
    const int status =
        epoch < 0 ? 0 : tallies_collect(capture->loader, (uint32_t)epoch, &capture->table, now_ns);
    finish_tick(capture, now_ns, usage);
    /* Even if a hook missed a rename or a cgroup move, the cache is stale for one tick at most. */
    loader_invalidate(capture->loader);
    send(capture, (struct record){.type = RECORD_TICK, .time_ns = now_ns, .ends_interval = ends_interval});
    return status ? unreadable_tallies(status, error) : 0;
}

bool capture_is_over(const struct capture *capture)
{
    return capture->request->processes.pid_count && !targets_remain(capture->loader);
}

int capture_stop(struct capture *capture, struct error *error)
{
    capture->loader->state->running = false;
    loader_invalidate(capture->loader);
    loader_wait_for_probes(capture->loader);
    const uint64_t now_ns = procfs_boot_ns();
    ring_drain(capture->ring, SIZE_MAX);
    int status = tallies_collect(capture->loader, 0, &capture->table, now_ns);
    status = status ? status : tallies_collect(capture->loader, 1, &capture->table, now_ns);
    finish_tick(capture, now_ns, true);
    if (capture->sampler)
        thread_sampler_send(capture->sampler, capture->loader, &capture->table);
    send(capture, (struct record){.type = RECORD_END, .time_ns = now_ns});
    return status ? unreadable_tallies(status, error) : 0;
}
