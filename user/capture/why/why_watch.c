#include "capture/why/why_watch.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "probes.skel.h"

#include "base/mem.h"
#include "record/capture_info.h"

enum {
    /* It is not a round number, so that the samples do not keep step with the kernel's own timer. */
    SAMPLE_PERIOD_NS = 997000,
};

static void start_timers(struct why_watch *watch)
{
    const int program = bpf_program__fd(watch->loader->probes->progs.cpu_sample);
    struct perf_event_attr clock = {.type = PERF_TYPE_SOFTWARE,
                                    .size = sizeof(clock),
                                    .config = PERF_COUNT_SW_CPU_CLOCK,
                                    .sample_period = SAMPLE_PERIOD_NS,
                                    .exclude_user = 1,
                                    .exclude_idle = 1};
    for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++) {
        const int timer = (int)syscall(SYS_perf_event_open, &clock, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
        if (timer >= 0)
            *MEM_PUSH(watch->timers, watch->timer_count) = timer;
        /* A link of libbpf's would take a second descriptor for each CPU. ENODEV means that the CPU is
         * offline. */
        if ((timer < 0 || ioctl(timer, PERF_EVENT_IOC_SET_BPF, program)) && errno != ENODEV)
            watch->status.timer_error = errno;
    }
}

static void leave_driver(struct why_watch *watch)
{
    debug_lines_restore(&watch->lines);
    return_hooks_detach(&watch->returns);
}

void why_watch_start(struct why_watch *watch, const struct loader *loader)
{
    if (!(loader->optional_hooks & CAPTURES_WHY))
        return;
    watch->loader = loader;
    why_watch_tick(watch);
    start_timers(watch);
}

void why_watch_tick(struct why_watch *watch)
{
    if (!watch->loader || !watch->loader->driver || watch->driver == watch->loader->driver)
        return;
    leave_driver(watch);
    watch->driver = watch->loader->driver;
    return_hooks_attach(&watch->returns, watch->loader->probes);
    watch->status.functions = watch->returns.functions;
    watch->status.debug_lines = debug_lines_turn_on(&watch->lines);
}

void why_watch_stop(struct why_watch *watch)
{
    leave_driver(watch);
    for (size_t i = 0; i < watch->timer_count; i++)
        close(watch->timers[i]);
    free(watch->timers);
    *watch = (struct why_watch){0};
}
