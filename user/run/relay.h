/* Passes kfdprof's signals on to the launched command, unless the command got them too.
 *
 * The command is in kfdprof's process group, so that it keeps its terminal and its pipeline. A signal does
 * not say whether it was sent to one process, to the group, or to each process of a cgroup. So a second
 * child, the relay, is placed where it gets what the command gets. kfdprof reports each of its own signals to
 * the relay, which sends it to the command unless the same signal reaches the relay within SIGNALS_COPY_NS.
 */
#pragma once

#include <signal.h>

#include "sys/account.h"

struct relay {
    pid_t pid; /* 0 if it was not started */
    pid_t command;
    int channel;
};

struct relayed_command {
    pid_t pid;                  /* a child of kfdprof, which must not be reaped before relay_stop */
    char *const *words;         /* the end of kfdprof's own argv */
    const struct account *user; /* null for kfdprof's own */
    int unshared_fd;            /* the relay closes its copy of this */
};

/* Returns 0 or a negative errno. */
int relay_start(struct relay *relay, const struct relayed_command *command);
/* The callback for a struct signalled_command. `self` is the relay. */
void relay_pass_on(void *self, const siginfo_t *signal);
void relay_stop(struct relay *relay);
