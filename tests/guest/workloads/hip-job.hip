/*
 * HIP programs of several kinds. All but the last two are healthy, and safe on a real GPU.
 * Usage: hip-job short|idle|gpu-bound|workers|streams|quick-waits|freed|freed-late
 */
#include "lib/hip.h"

#include <cstdio>
#include <cstring>
#include <sys/wait.h>
#include <unistd.h>

extern "C" void require_guest(void);

static constexpr size_t buffer_bytes = size_t{8} << 20;

static void run_kernel(char *memory, uint32_t microseconds)
{
    launch(nullptr, microseconds, memory);
    MUST(hipDeviceSynchronize());
}

static void short_run(char *memory)
{
    run_kernel(memory, 200);
}

static void idle(char *memory)
{
    run_kernel(memory, 200);
    sleep(3);
}

/* HIP spins while it waits, and makes no call. */
static void gpu_bound(char *memory)
{
    for (int i = 0; i < 3; i++)
        run_kernel(memory, 1000000);
}

/* As a data loader does, it forks workers that do not use the GPU, and ends them with SIGTERM. */
static void workers(char *memory)
{
    pid_t pids[4];
    for (pid_t &pid : pids) {
        pid = fork();
        while (!pid)
            pause();
    }
    for (int i = 0; i < 20; i++)
        run_kernel(memory, 10000);
    for (const pid_t pid : pids) {
        if (pid < 0 || kill(pid, SIGTERM) || waitpid(pid, nullptr, 0) != pid)
            err(1, "a worker");
    }
}

static void streams(char *memory)
{
    hipStream_t all[80];
    for (hipStream_t &stream : all) {
        MUST(hipStreamCreate(&stream));
        launch(stream, 200, memory);
    }
    MUST(hipDeviceSynchronize());
    for (hipStream_t stream : all)
        MUST(hipStreamDestroy(stream));
}

/* From ROCm 5.7, half of these waits return at once. */
static void quick_waits(char *memory)
{
    MUST(hipSetDeviceFlags(hipDeviceScheduleBlockingSync));
    for (int i = 0; i < 2000; i++)
        run_kernel(memory, 300);
}

static void use_after_free(char *memory, unsigned seconds)
{
    char *scratch = nullptr;
    require_guest();
    run_kernel(memory, 200);
    MUST(hipMalloc(&scratch, buffer_bytes));
    sleep(seconds);
    MUST(hipFree(scratch));
    run_kernel(scratch, 200);
}

static void freed(char *memory)
{
    use_after_free(memory, 0);
}

static void freed_late(char *memory)
{
    use_after_free(memory, 10);
}

static const struct mode {
    const char *name;
    void (*run)(char *memory);
} modes[] = {
    {"short", short_run},     {"idle", idle},
    {"gpu-bound", gpu_bound}, {"workers", workers},
    {"streams", streams},     {"quick-waits", quick_waits},
    {"freed", freed},         {"freed-late", freed_late},
};

int main(int argc, char **argv)
{
    for (const mode &mode : modes) {
        if (argc != 2 || strcmp(argv[1], mode.name) != 0)
            continue;
        char *memory = nullptr;
        MUST(hipMalloc(&memory, buffer_bytes));
        mode.run(memory);
        MUST(hipFree(memory));
        puts("done");
        return 0;
    }
    errx(2, "usage: hip-job short|idle|gpu-bound|workers|streams|quick-waits|freed|freed-late");
}
