/*
 * Drives a copy queue straight through KFD, on the stand-in driver. Once it has printed `ready PID` it rings
 * the doorbell and polls memory, making no call, for MS milliseconds or until a signal. Usage: copy-queue
 * [MS]
 */
#include "gpu.h"
#include "util.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static volatile sig_atomic_t stop;

static void request_stop(int number)
{
    (void)number;
    stop = 1;
}

int main(int argc, char **argv)
{
    uint64_t duration_ms = argc > 1 ? parse_number(argv[1]) : 1000;
    signal(SIGINT, request_stop);
    signal(SIGTERM, request_stop);
    signal(SIGUSR1, request_stop);
    kfd_counts_init();
    gpu_start();
    struct queue queue = gpu_create_queue(STANDIN_GPU_0, KFD_IOC_QUEUE_TYPE_SDMA, 4 << 20);
    printf("ready %d\n", getpid());

    uint64_t end = clock_ns(CLOCK_MONOTONIC) + duration_ms * 1000000;
    while (!stop && clock_ns(CLOCK_MONOTONIC) < end) {
        gpu_submit(&queue, (struct standin_packet){.address = (uintptr_t)queue.ring.address});
        while (!stop && !gpu_is_idle(&queue))
            continue;
    }
    printf("copies %lu\n", queue.written);
    gpu_destroy_queue(&queue);
    kfd_counts_print();
    return 0;
}
