/* Steps that sleep in WAIT_EVENTS. */
#include "kfd.h"
#include "steps.h"
#include "util.h"

#include <err.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

struct sleeper {
    pthread_t thread;
    char task[32]; /* PID/task/TID as /proc knows it, whatever this process's PID namespace */
    atomic_bool started;
};

static struct {
    struct sleeper *threads;
    size_t count;
    uint32_t event;
    uint32_t timeout_ms;
    atomic_bool stay; /* the threads do not end after their wait */
    atomic_size_t awake;
} sleepers;

static atomic_bool interrupted;

static void *sleep_in_driver(void *data)
{
    struct sleeper *self = data;
    sigset_t interruption;
    sigemptyset(&interruption);
    sigaddset(&interruption, SIGUSR2);
    pthread_sigmask(SIG_UNBLOCK, &interruption, NULL);
    if (readlink("/proc/thread-self", self->task, sizeof(self->task) - 1) < 0)
        err(1, "/proc/thread-self");
    self->started = true;
    kfd_wait_one(sleepers.event, sleepers.timeout_ms);
    sleepers.awake += sleepers.stay;
    while (sleepers.stay)
        pause();
    return NULL;
}

static void read_task_file(const struct sleeper *sleeper, const char *name, char *text, size_t size)
{
    char path[64];
    snprintf(path, sizeof(path), "/proc/%s/%s", sleeper->task, name);
    FILE *file = fopen(path, "re");
    if (!file)
        err(1, "a sleeper has ended early: %s", path);
    text[fread(text, 1, size - 1, file)] = '\0';
    fclose(file);
}

static bool is_asleep(const struct sleeper *sleeper)
{
    char text[128];
    if (!sleeper->started)
        return false;
    read_task_file(sleeper, "syscall", text, sizeof(text));
    if (strtol(text, NULL, 10) != SYS_ioctl)
        return false;
    read_task_file(sleeper, "stat", text, sizeof(text));
    const char *name_end = strrchr(text, ')');
    return name_end && name_end[2] == 'S';
}

static void await_sleep(const struct sleeper *sleeper)
{
    while (!is_asleep(sleeper))
        sleep_us(1000);
}

static void start_sleepers(size_t count, uint32_t timeout_ms)
{
    if (sleepers.threads)
        errx(2, "release the earlier sleepers first");
    sleepers.threads = allocate(count, sizeof(*sleepers.threads));
    sleepers.count = count;
    sleepers.timeout_ms = timeout_ms;
    sleepers.event = kfd_create_event(KFD_IOC_EVENT_SIGNAL, false);
    for (size_t i = 0; i < count; i++)
        sleepers.threads[i].thread = start_thread(sleep_in_driver, &sleepers.threads[i]);
    for (size_t i = 0; i < count; i++)
        await_sleep(&sleepers.threads[i]);
}

static void sleep_step(const struct invocation *step)
{
    start_sleepers(argument(step, 0, 0), (uint32_t)argument(step, 1, KFD_FOREVER));
}

static void release(const struct invocation *step)
{
    (void)step;
    if (!sleepers.threads)
        errx(2, "there are no sleepers");
    kfd_set_event(sleepers.event);
    for (size_t i = 0; i < sleepers.count; i++)
        pthread_join(sleepers.threads[i].thread, NULL);
    free(sleepers.threads);
    sleepers.threads = NULL;
    kfd_destroy_event(sleepers.event);
}

static void wake(const struct invocation *step)
{
    (void)step;
    sleepers.stay = true;
    kfd_set_event(sleepers.event);
    while (sleepers.awake < sleepers.count)
        sleep_us(1000);
}

static void note_interruption(int number)
{
    (void)number;
    interrupted = true;
}

static void interrupt_sleeper(void)
{
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = note_interruption, .sa_flags = SA_RESTART}, NULL);
    interrupted = false;
    pthread_kill(sleepers.threads[0].thread, SIGUSR2);
    while (!interrupted)
        sleep_us(1000);
}

static void restart(const struct invocation *step)
{
    start_sleepers(1, KFD_FOREVER);
    for (uint64_t left = argument(step, 0, 1); left; left--) {
        interrupt_sleeper();
        kfd_count_restart(AMDKFD_IOC_WAIT_EVENTS);
        await_sleep(&sleepers.threads[0]);
    }
    release(step);
}

static void timed_wait(const struct invocation *step)
{
    uint32_t timeout_ms = (uint32_t)argument(step, 0, 0);
    uint32_t event = kfd_create_event(KFD_IOC_EVENT_SIGNAL, false);
    for (uint64_t left = argument(step, 1, 1); left; left--) {
        uint64_t real_before = clock_ns(CLOCK_REALTIME);
        uint64_t boot_before = clock_ns(CLOCK_BOOTTIME);
        kfd_wait_one(event, timeout_ms);
        uint64_t boot_after = clock_ns(CLOCK_BOOTTIME);
        printf("wait %lu %lu %lu %lu\n", boot_before, boot_after, real_before, clock_ns(CLOCK_REALTIME));
    }
    kfd_destroy_event(event);
}

static void create_event(const struct invocation *step)
{
    printf("event 0x%x\n", kfd_create_event((uint32_t)argument(step, 0, 0), argument(step, 1, 0)));
}

const struct step wait_steps[] = {
    {"wait", "=MS[,N]", "time out; prints `wait`, BOOTTIME before and after, REALTIME likewise", 1,
     timed_wait},
    {"sleepers", "=N[,MS]", "start N threads, and go on once all are asleep in a wait", 1, sleep_step},
    {"release", "", "set the sleepers' event, join them, destroy it", 0, release},
    {"wake", "", "set the sleepers' event; they stay, outside the driver", 0, wake},
    {"restart", "[=N]", "a wait that a signal interrupts and restarts N times", 0, restart},
    {"event", "[=TYPE[,AUTO_RESET]]", "create an event; prints `event ID`", 0, create_event},
    {0},
};
