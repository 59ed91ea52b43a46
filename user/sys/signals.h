/* kfdprof's signal handlers. While a launched command runs, every signal is meant for the command, and is
 * passed on. At other times, a signal that would end kfdprof is a request to stop, which the main loop checks
 * for. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

#include "base/units.h"

/* One signal can arrive in several copies: `timeout` signals its child and then the group, and sudo repeats
 * what the group got. Copies that are this close in time are one signal. */
#define SIGNALS_COPY_NS (250 * MILLISECOND)

struct interruption {
    int count;  /* the requests to stop: 0, 1, or 2 for more than one */
    int number; /* the signal of the first request */
};

struct signalled_command {
    pid_t pid; /* a child of kfdprof, or 0 if there is no command */
    /* It is called in a signal handler. */
    void (*pass_on)(void *self, const siginfo_t *signal);
    void *self;
};

/* Turns a closed pipe and a file size limit into errors of the write. */
void signals_ignore_write_faults(void);
/* Catches the requests to stop. A signal that kfdprof was started to ignore is not one, except for SIGINT and
 * SIGTERM. The second request limits how long a write waits (base/write.h). */
void signals_catch(void);
/* The same for a live run, which also answers each request at once, with a line on standard error. With a
 * command, kfdprof is suspended only when the command is, and a crash waits for the command's exit. */
void signals_catch_live(struct signalled_command command);
/* Call it when the outputs are complete, and no answer would be true any more. */
void signals_stop_answering(void);
struct interruption signals_seen(void);
/* Whether the signal came from Ctrl-C, Ctrl-\ or Ctrl-Z. */
bool signals_is_from_key(int number, int code);
