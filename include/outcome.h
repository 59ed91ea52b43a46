/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What counts as a failure, for both the probes and user space. */
#pragma once

#include "plan.h"

enum {
    OUTCOME_EINTR = 4,
    OUTCOME_ERESTARTSYS = 512,
    OUTCOME_MAX_ERRNO = 4095,
};

/* A positive result is success. */
static inline __attribute__((always_inline)) __u32 outcome_errno(__s32 ret)
{
    if (ret >= 0)
        return 0;
    return ret < -OUTCOME_MAX_ERRNO ? OUTCOME_MAX_ERRNO : (__u32)-ret;
}

/* A signal makes a call restart, and a fatal signal ends a wait with EINTR. Neither counts as a failure. */
static inline __attribute__((always_inline)) int outcome_failed(__u32 error, __u32 plan_flags)
{
    return error && error != OUTCOME_ERESTARTSYS && !(error == OUTCOME_EINTR && (plan_flags & PLAN_WAIT));
}

/* Where the signal that ended a process came from. Recordings store these numbers. */
enum signal_origin {
    ORIGIN_UNKNOWN = 0,
    ORIGIN_FAULT = 1,  /* the process accessed a bad address */
    ORIGIN_KERNEL = 2, /* for any other reason, which includes a key on the terminal */
    ORIGIN_OOM_KILLER = 3,
    ORIGIN_ITSELF = 4,
    ORIGIN_PROCESS = 5,
    ORIGIN_COUNT,
};
