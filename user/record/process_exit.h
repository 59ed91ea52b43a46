/* How a process ended. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "outcome.h"

/* A zeroed struct means that only the exit itself is known, as in recordings before version 1.2. */
struct process_exit {
    bool is_known;
    uint8_t code;
    uint8_t signal; /* 0 if the process exited by itself */
    /* It was forked and never called exec, so its address space began as a copy of its parent's. */
    bool is_fork;
    /* The rest describes the signal. */
    enum signal_origin origin;
    uint64_t signal_ns; /* when it was sent; 0 with ORIGIN_UNKNOWN */
    uint64_t address;   /* ORIGIN_FAULT */
    /* ORIGIN_PROCESS. The PID is 0 if the sender has none in kfdprof's namespace. */
    uint32_t sender_pid;
    char sender[16];
};

static inline bool process_exit_failed(const struct process_exit *exit)
{
    return exit->code || exit->signal;
}
