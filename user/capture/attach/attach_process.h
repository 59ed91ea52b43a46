/* Runs a driver_watch in a child process, so that the rest of kfdprof can give up the right to attach probes.
 * The child reads only the kernel's own files. It takes no input from kfdprof, from a job or from the
 * network. */
#pragma once

#include <sys/types.h>

#include "capture/attach/driver_watch.h"

/* A zeroed struct has no process. */
struct attach_process {
    pid_t pid;
    int channel; /* the child writes each new status to this pipe, and ends when it is closed */
};

/* Returns once the child has dropped the privileges that it does not need. */
int attach_process_start(struct attach_process *process, struct driver_watch *watch, struct error *error);
/* Stores the newest status, if there is a new one. Fails if the child has ended. */
int attach_process_read(const struct attach_process *process, struct driver_status *status,
                        struct error *error);
void attach_process_stop(struct attach_process *process);
