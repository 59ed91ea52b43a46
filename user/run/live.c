#include "run/live.h"

#include <errno.h>
#include <malloc.h>
#include <poll.h>
#include <stdio.h>
#include <sys/prctl.h>

#include "base/mem.h"
#include "base/units.h"
#include "capture/capture.h"
#include "format/losses.h"
#include "run/live_filter.h"
#include "run/privacy.h"
#include "run/say.h"
#include "sys/deadline.h"
#include "sys/procfs.h"
#include "sys/signals.h"

/* With eight wake-ups a second, output appears within 250 ms, and an idle machine stays almost idle. */
#define POLL_NS (125 * MILLISECOND)
#define TICK_NS SECOND

enum {
    TICKS_PER_USAGE = 10,
    MAX_PIDS_NAMED = 8,
};

struct live {
    struct run *run;
    struct launch *launch;
    struct capture *capture;
    struct privacy privacy;
    struct live_filter filter;
    const struct capture_info *source;
    enum probe_state probes; /* as last said */
    uint32_t hidden_gpus;    /* likewise */
    uint64_t end_ns;
    uint64_t tick_ns;
    uint64_t report_ns;
    unsigned ticks;
};

static void describe_scope(struct capture_info *source, const struct options *options,
                           const struct launch *launch)
{
    const struct request *request = &options->request;
    struct buf scope = {0};
    if (launch->pid)
        buf_printf(&scope, "%.128s (PID %d)", launch->name, launch->pid);
    else if (request->processes.pid_count > MAX_PIDS_NAMED)
        buf_str(&scope, AS_COUNTED(request->processes.pid_count, "process"));
    else
        buf_str(&scope, !request->processes.pid_count ? "every process"
                                                      : (request->processes.pid_count > 1 ? "PIDs" : "PID"));
    for (size_t i = 0; i < request->processes.pid_count && request->processes.pid_count <= MAX_PIDS_NAMED;
         i++)
        buf_printf(&scope, "%s %u", i ? "," : "", request->processes.pids[i]);
    if (request->processes.follow && !launch->pid)
        buf_str(&scope, " and descendants");
    snprintf(source->scope, sizeof(source->scope), "%s", buf_text(&scope));
    snprintf(source->filters, sizeof(source->filters), "%s", options->filters);
    source->interval_ns = options->interval_ns;
    buf_free(&scope);
}

static void print_banner(const struct capture_info *source, const struct options *options)
{
    struct buf line = {0};
    buf_printf(&line, "Tracing KFD ioctls of %s", source->scope);
    if (source->filters[0])
        buf_printf(&line, " (%s)", source->filters);
    buf_printf(&line, " with %s", source->attach);
    if (options->duration_ns)
        buf_printf(&line, ", for %s", AS_TIME(options->duration_ns));
    say("%s.%s", buf_text(&line), options->duration_ns || options->command ? "" : " Ctrl-C to stop.");
    /* The default view and `top` mention unavailable hooks in their reports, and `threads` does not use those
     * hooks. */
    const bool view_mentions_hooks = options->view == VIEW_SUMMARY || options->view == VIEW_TOP;
    if (!view_mentions_hooks && !options->request.ioctls_only && losses_missing_hooks(source->features))
        say("%s", losses_missing_hooks(source->features));
    buf_free(&line);
}

static void say_why_status(const struct why_status *status, const struct capture_info *source, bool wants_why)
{
    if (status->restored_lines)
        say("Turned off %s of amdgpu that a killed run with --why had left on.",
            AS_COUNTED((uint64_t)status->restored_lines, "debug message"));
    if (!wants_why)
        return;
    if (!(source->features & CAPTURES_WHY)) {
        say("kfdprof: warning: --why is not available here, so this run does not look inside calls. `kfdprof "
            "check` says why.");
        return;
    }
    if (status->debug_lines >= 0)
        say("--why has turned on %s of amdgpu for this run. They also go to dmesg.",
            AS_COUNTED((uint64_t)status->debug_lines, "debug message"));
    else
        say("kfdprof: warning: --why cannot turn on amdgpu's debug messages: %s. That takes root, a writable "
            "/run, and a kernel with dynamic debug.",
            strerror(-status->debug_lines));
    if (!status->functions)
        say("kfdprof: warning: --why cannot hook the driver's functions, so it will not say where a call "
            "failed. --verbose says why.");
    if (status->timer_error)
        say("kfdprof: warning: --why cannot sample every CPU, so some time on CPU will have no function: "
            "%s.%s",
            strerror(status->timer_error),
            status->timer_error == EMFILE ? " Raise the limit with `ulimit -n`." : "");
}

/* Says so when the driver goes or comes. */
static void say_probe_state(struct live *live)
{
    const struct capture_info *source = live->source;
    if (source->probes == live->probes)
        return;
    live->probes = source->probes;
    if (source->probes == PROBES_ATTACHED)
        say("amdgpu has been loaded, and is being traced.");
    else if (source->probes == PROBES_NO_DRIVER)
        say("amdgpu is not loaded, or has no KFD. kfdprof will attach when it is loaded.");
    else
        say("amdgpu has been loaded, but the probes cannot attach to it: %s. kfdprof keeps trying. `kfdprof "
            "check` says what to change.",
            source->probes_error == ENOEXEC ? "its kfd_ioctl has changed" : strerror(source->probes_error));
}

static void say_hidden_gpus(struct live *live, uint32_t count)
{
    if (count > live->hidden_gpus)
        say("kfdprof: warning: a device cgroup hides %s from kfdprof. Every call is counted, but a hidden "
            "GPU has no name, "
            "and no row in --by gpu. To see them, allow kfdprof's service, container or job to use /dev/dri.",
            AS_COUNTED(count, "GPU"));
    live->hidden_gpus = count;
}

static void say_unread_processes(void)
{
    uint32_t pid;
    for (size_t i = 0; (pid = deadline_blocked_pid(LOCK_EXEC, i)); i++)
        say("kfdprof: warning: process %u may be missing or incomplete here. Its files in /proc cannot be "
            "read, as when a process is stuck in exec.",
            pid);
}

static bool tick(struct live *live, uint64_t now_ns)
{
    const uint64_t interval_ns = live->run->options->interval_ns;
    const bool ends_interval = now_ns >= live->report_ns;
    struct error error;
    if (capture_tick(live->capture, ends_interval || ++live->ticks % TICKS_PER_USAGE == 0, ends_interval,
                     &error)) {
        live->run->failed = say_error(&error);
        return false;
    }
    if (live->run->options->view == VIEW_SERVE)
        live_filter_say_progress(&live->filter);
    live->tick_ns = now_ns + TICK_NS;
    if (ends_interval)
        live->report_ns += ((now_ns - live->report_ns) / interval_ns + 1) * interval_ns;
    /* Without this, malloc would keep the memory that a burst of processes needed, and never return it. */
    malloc_trim(0);
    /* If a report is due just after the next tick, the tick is delayed so that one tick serves both. */
    if (live->report_ns - MIN(live->tick_ns, live->report_ns) < POLL_NS)
        live->tick_ns = live->report_ns;
    return true;
}

/* Ctrl-C also ends the `tee` after kfdprof, and a hang-up closes the terminal. The other outputs must still
 * get the calls of the command's shutdown. */
static bool outlasts_closed_pipes(const struct live *live)
{
    bool has_output = false;
    for (enum output_id id = 0; id < OUTPUT_COUNT; id++) {
        const struct sink *sink = live->run->sinks[id];
        if (sink && sink->error && sink->error != EPIPE)
            return false;
        has_output |= sink && !sink->error;
    }
    return has_output && live->launch->pid;
}

static bool is_over(struct live *live, uint64_t now_ns)
{
    const struct run *run = live->run;
    bool over = false;
    for (size_t i = 0; i < run->stage_count; i++)
        over |= run->stages[i]->idle && run->stages[i]->idle(run->stages[i]);
    over |= !run_flush(live->run) && !outlasts_closed_pipes(live);
    over |= run->failed || now_ns >= live->end_ns || signals_seen().count;
    return over || (live->launch->pid ? launch_has_exited(live->launch) : capture_is_over(live->capture));
}

/* Also polls the output streams, to notice a closed pipe even when there is nothing to write. */
static void wait_for_work(const struct live *live)
{
    const struct run *run = live->run;
    struct pollfd fds[1 + RUN_MAX_STAGES + OUTPUT_COUNT] = {
        {.fd = capture_fd(live->capture), .events = POLLIN}};
    struct sink *sinks[COUNT_OF(fds)] = {0};
    size_t count = 1;
    for (size_t i = 0; i < run->stage_count; i++) {
        if (run->stages[i]->has_fd)
            fds[count++] = (struct pollfd){.fd = run->stages[i]->fd, .events = POLLIN};
    }
    for (enum output_id id = 0; id < OUTPUT_COUNT; id++) {
        if (run->sinks[id] && !run->sinks[id]->is_file && !run->sinks[id]->error) {
            sinks[count] = run->sinks[id];
            fds[count++] = (struct pollfd){.fd = run->sinks[id]->fd};
        }
    }
    const uint64_t now_ns = procfs_boot_ns();
    const uint64_t until_ns = MIN(MIN(live->tick_ns, live->end_ns), now_ns + POLL_NS);
    const struct timespec timeout = {.tv_nsec = (long)(until_ns - MIN(now_ns, until_ns))};
    if (ppoll(fds, count, &timeout, NULL) <= 0)
        return;
    for (size_t i = 0; i < count; i++) {
        if (sinks[i] && fds[i].revents)
            sink_fail(sinks[i], EPIPE);
    }
}

static void poll_loop(struct live *live, uint64_t start_ns)
{
    const struct options *options = live->run->options;
    live->end_ns = options->duration_ns ? procfs_boot_ns() + options->duration_ns : UINT64_MAX;
    live->report_ns = options->interval_ns ? start_ns + options->interval_ns : UINT64_MAX;
    live->tick_ns = MIN(start_ns + TICK_NS, live->report_ns);
    for (;;) {
        /* If an interval would end together with the run, the final report covers it. */
        if (options->duration_ns && live->report_ns - start_ns >= options->duration_ns)
            live->report_ns = UINT64_MAX;
        const bool is_empty = capture_drain(live->capture);
        say_probe_state(live);
        say_hidden_gpus(live, live->source->hidden_gpus);
        const uint64_t now_ns = procfs_boot_ns();
        if (now_ns >= live->tick_ns && now_ns < live->end_ns && !signals_seen().count && !tick(live, now_ns))
            return;
        if (is_over(live, now_ns))
            return;
        if (is_empty)
            wait_for_work(live);
    }
}

static int capture_until_end(struct live *live, struct capture_info *source, struct error *error)
{
    struct run *run = live->run;
    if (!live_filter_check_gpus(&live->filter, source)) {
        run->failed = true;
        return 0;
    }
    for (size_t i = 0; i < run->stage_count; i++) {
        const int status = run->stages[i]->attached ? run->stages[i]->attached(run->stages[i], error) : 0;
        if (status)
            return status;
    }
    live->privacy.cgroup = capture_cgroup(live->capture);
    launch_catch_signals(live->launch);
    capture_start(live->capture);
    capture_begin(live->capture);
    say_why_status(capture_why_status(live->capture), source, run->options->request.why);
    say_hidden_gpus(live, source->hidden_gpus);
    print_banner(source, run->options);
    const int status = live->launch->pid ? launch_release(live->launch, error) : 0;
    if (status)
        return status;
    poll_loop(live, source->start_ns);
    if (capture_stop(live->capture, error))
        run->failed = say_error(error);
    run_finish(run);
    run_flush(run);
    return 0;
}

void live_run(struct run *run, struct launch *launch)
{
    struct request request = run->options->request;
    uint32_t child = (uint32_t)launch->pid;
    if (child) {
        request.processes.pids = &child;
        request.processes.pid_count = 1;
    }
    /* Without a recording, the tracker gets the calls that --gpu and --errno hide, so it lacks none. */
    request.calls.by_gpu_or_errno &= run->options->outputs[OUTPUT_RECORDING] != NULL;
    /* Huge pages would fill again the gaps that malloc_trim returns to the kernel. A launched command was
     * forked earlier, so this does not affect it. */
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    /* The threads that read /proc allocate little, and need no heaps of their own. */
    mallopt(M_ARENA_MAX, 1);
    struct capture_info *source = mem_alloc(1, sizeof(*source));
    describe_scope(source, run->options, launch);
    struct live live = {.run = run, .launch = launch, .filter = live_filter_new(run), .source = source};
    struct error error;
    live.privacy.next = live_filter_consumer(&live.filter);
    const struct consumer consumer =
        run->options->is_private ? (struct consumer){privacy_consume, &live.privacy} : live.privacy.next;
    if (capture_open(&live.capture, &request, source, consumer, &error) ||
        capture_until_end(&live, source, &error))
        run->failed = say_error(&error);
    /* Close the files first, because the kernel takes a while to detach the probes. */
    run_close(run);
    /* `top` has given the terminal back by now. */
    if (run->finished)
        live_filter_say_result(&live.filter);
    if (run->finished && request.awaits_cgroup && !capture_has_seen_cgroup(live.capture))
        say("kfdprof: warning: the cgroup %s was never seen, so nothing was traced. Check its path.",
            request.processes.cgroup);
    if (!run->options->is_private)
        say_unread_processes();
    privacy_clear(&live.privacy);
    live_filter_clear(&live.filter);
    signals_stop_answering();
    capture_close(live.capture);
    capture_info_free(source);
}
