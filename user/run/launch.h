/* Launches the command after `--`. Its process is forked early, and waits until the probes are attached. */
#pragma once

#include "run/options/options.h"
#include "run/relay.h"
#include "sys/account.h"

struct launch {
    const char *name;
    pid_t pid;        /* 0 if there is no command */
    int start_socket; /* the child waits on this; -1 after launch_release */
    bool has_caller_environment;
    struct relay relay;
};

/* Forks the child. Call it before changing any signal handler or limit, because the command inherits them.
 * `sudo_user` may be null. */
int launch_prepare(struct launch *launch, const struct options *options, const struct account *sudo_user,
                   struct error *error);
/* Catches kfdprof's signals for a live run, and passes them on to the command, if there is one. */
void launch_catch_signals(struct launch *launch);
/* Lets the child execute the command. Fails if the command cannot be started. */
int launch_release(struct launch *launch, struct error *error);
bool launch_has_exited(const struct launch *launch);
/* Waits for the command's exit, whatever signals arrive. A child that was never released exits at once.
 * Returns the exit code, or 128 plus the signal. */
int launch_finish(struct launch *launch);
