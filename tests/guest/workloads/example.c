/*
 * A producer hands batches to a consumer through KFD events, as a runtime's threads do. It needs /dev/kfd but
 * no GPU, and touches none. Usage: example [BATCHES]
 */
#include "kfd.h"
#include "util.h"

#include <stdio.h>

struct pipeline {
    uint64_t batches;
    uint32_t submitted;
    uint32_t finished;
};

static void read_clocks(void)
{
    kfd_must(AMDKFD_IOC_GET_CLOCK_COUNTERS, &(struct kfd_ioctl_get_clock_counters_args){0});
}

static void *consume(void *data)
{
    const struct pipeline *pipeline = data;
    for (uint64_t batch = 1; batch <= pipeline->batches; batch++) {
        kfd_wait_one(pipeline->submitted, KFD_FOREVER);
        read_clocks();
        sleep_us(batch % 25 ? 500 + batch % 7 * 250
                            : 20000); /* the odd slow batch gives the histogram a tail */
        read_clocks();
        kfd_set_event(pipeline->finished);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    struct pipeline pipeline = {.batches = argc > 1 ? parse_number(argv[1]) : 200};
    kfd_counts_init();
    kfd_must(AMDKFD_IOC_GET_VERSION, &(struct kfd_ioctl_get_version_args){0});
    pipeline.submitted = kfd_create_event(KFD_IOC_EVENT_SIGNAL, true);
    pipeline.finished = kfd_create_event(KFD_IOC_EVENT_SIGNAL, true);

    pthread_t consumer = start_thread(consume, &pipeline);
    for (uint64_t batch = 0; batch < pipeline.batches; batch++) {
        kfd_set_event(pipeline.submitted);
        kfd_wait_one(pipeline.finished, KFD_FOREVER);
    }
    pthread_join(consumer, NULL);
    kfd_destroy_event(pipeline.submitted);
    kfd_destroy_event(pipeline.finished);

    /* A mistake on purpose, to show what a failure looks like: the event is gone already. */
    kfd_call(AMDKFD_IOC_SET_EVENT, &(struct kfd_ioctl_set_event_args){.event_id = pipeline.finished});
    printf("example: passed %lu batches between two threads, then set a destroyed event on purpose\n",
           pipeline.batches);
    return 0;
}
