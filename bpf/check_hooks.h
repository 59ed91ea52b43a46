/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* For --why: follows an error up from the driver's function that first returned it. Only returns are hooked,
 * so the place of a hook's context on the stack tells a caller from the functions that ran after the error.
 */
#pragma once

#include "call_state.h"
#include "log_hooks.h"

enum {
    /* No user address and no size is as high. */
    USER_ADDRESS_BITS = 56,
};

/* Returns the errno, WIRE_NULL, or 0 for success. */
static __always_inline __u32 error_of(__u64 result, bool is_pointer)
{
    const __s64 value = is_pointer ? (__s64)result : (__s32)result;
    if (value < 0 && value >= -OUTCOME_MAX_ERRNO)
        return -value;
    return is_pointer && !result ? WIRE_NULL : 0;
}

static __always_inline int function_returned(void *context, __u64 result)
{
    struct call_state *call = current_call_state();
    if (!call)
        return 0;
    const __u64 cookie = bpf_get_attach_cookie(context);
    const struct wire_step step = {(__u16)cookie, error_of(result, cookie & COOKIE_RETURNS_POINTER)};
    __u64 count = call->found.step_count;
    if ((!step.error && !count) || context_of(context) != IN_PROCESS)
        return 0;
    const __u64 depth = (__u64)context;
    if (count && depth <= call->depth) {
        /* After an errno, what succeeds is clean-up unless it is a retry. The same errno at the same depth
         * may come from a caller that ended in a jump. A null pointer did not matter if the driver went on.
         */
        const struct wire_step *last = &call->found.steps[at_most(count - 1, WIRE_STEPS - 1)];
        if (last->error != WIRE_NULL && step.function != last->function &&
            (!step.error || step.error == WIRE_NULL || (step.error == last->error && depth == call->depth)))
            return 0;
        count = 0;
    }
    if (!step.error) {
        call->found.step_count = 0;
        return 0;
    }
    count = at_most(count, WIRE_STEPS - 1);
    call->found.steps[count] = step;
    call->found.step_count = count + 1;
    call->depth = depth;
    return 0;
}

/* One function checks each of a queue's buffers in turn, and stops at the first bad one. */
static __always_inline int buffer_checked(__u64 address, __u64 size)
{
    struct call_state *call = current_call_state();
    if (call) {
        call->found.has_buffer = !((address | size) >> USER_ADDRESS_BITS);
        call->found.buffer_address = address;
        call->found.buffer_size = size;
    }
    return 0;
}
