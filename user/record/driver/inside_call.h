/* The bodies of the records of --why, which say where a slow call's time went and where an error came from.
 * Each has the thread, the start and the duration of its call, and comes right before it. */
#pragma once

#include <stddef.h>

#include "record/driver/driver_records.h"

#define QUEUE_BUFFER_CHECK "kfd_queue_buffer_get"

enum {
    FUNCTION_SIZE = 48,
    MAX_CALL_SITES = 24,
    MAX_FAILED_STEPS = 8,
};

/* The rest of the call's duration was on a CPU. */
struct call_time {
    uint64_t runnable_ns;
    uint64_t blocked_ns;
    uint64_t minor_faults;
    uint64_t major_faults;
    uint32_t backing; /* enum backing: of the host memory whose pages the call took */
};

/* Recordings store these numbers. */
enum site_kind {
    SITE_ON_CPU,
    SITE_OTHER_WAIT,
    SITE_PROCESS_MUTEX,
    SITE_MMAP_LOCK,
    SITE_QUEUE_LOCK,
    SITE_RESERVATION,
    SITE_MUTEX,
    SITE_READ_WRITE_LOCK,
    SITE_FENCE,
    SITE_WORKER,
    SITE_RCU,
    SITE_RECLAIM,
    SITE_PAGE,
    SITE_USERFAULT,
    SITE_TIMER,
    SITE_POWER,
    SITE_KINDS,
};

/* One place where calls waited or ran. A name is empty if it is unknown. */
struct call_site {
    enum site_kind kind;
    bool holder_is_own;      /* it is a thread of the calling process */
    struct task_name holder; /* the first thread that was seen to have the lock */
    uint64_t count;          /* of waits, or of samples */
    uint64_t total_ns;       /* on a CPU, the samples' share of the call's time there */
    char function[FUNCTION_SIZE];
    char driver_function[FUNCTION_SIZE]; /* the innermost */
};

/* A function of the driver that returned the call's error. The innermost comes first. */
struct failed_step {
    char function[FUNCTION_SIZE];
    bool is_null; /* it returned a null pointer instead */
    /* For QUEUE_BUFFER_CHECK: the GPU address that it checked, and the size that it expected there. */
    bool has_buffer;
    uint64_t address;
    uint64_t size;
};

uint64_t call_time_on_cpu(const struct call_time *time, uint64_t duration_ns);
bool site_is_lock(enum site_kind kind);
/* Adds to the site with the same place, or appends one while there are fewer than `limit`. Returns its index,
 * or SIZE_MAX if there is no room. */
size_t sites_add(struct call_site **sites, size_t *count, size_t limit, const struct call_site *more);
/* Orders them with the longest first. */
int site_order(const struct call_site *a, const struct call_site *b);
void sites_sort(struct call_site *sites, size_t count);
