/* Removes from a job's records whatever names the tasks of other jobs: for --private, and for the files of
 * `serve --history`. */
#pragma once

#include "analysis/messages/known_messages.h"
#include "base/buf.h"
#include "record/record.h"

/* Zero it, and set the first two members. */
struct privacy {
    struct consumer next;
    /* The path of the job's cgroup in the hierarchy, or null. A task in it need not be traced to be named. */
    const char *cgroup;

    /* The traced processes, until a while after they have exited. */
    struct known_pid *known;
    const struct process *latest; /* it is in `known` */
    /* Some drivers name the faulting process only in a fault's second line, so the first waits here. */
    struct record first_line;
    struct buf first_text;
    /* The latest line on a fault, if that fault is known to be the job's. Otherwise 0. */
    uint64_t own_fault_ns;
    char fault_device[MESSAGE_DEVICE_SIZE + 1]; /* how the first line of the latest fault began */
};

/* The callback for a struct consumer. Every record's process must belong to the job. */
void privacy_consume(void *self, const struct record *record);
void privacy_clear(struct privacy *privacy);
