/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The capture plan: what the probes copy and send for each ioctl number. The generator fills it in. */
#pragma once

#include <linux/types.h>

enum {
    PLAN_NUMBERS = 256,
    /* The max bytes kept of an argument struct. It fits an SVM call with 69 attributes. */
    PLAN_MAX_ARGS = 576,
    PLAN_MAX_ARRAYS = 8,
    /* No more rules than this may match one call, and only one of them may be PLAN_ARRAY_BOTH. */
    PLAN_MAX_MATCHES = 2,
    /* An array is cut after the last whole element within this many bytes. */
    PLAN_MAX_ARRAY_BYTES = 8192,
    /* The same limit for a copy made at entry, which has to be stored until the call returns. */
    PLAN_MAX_ENTRY_BYTES = 3072,
    /* This many elements are searched for GPU exceptions. Up to PLAN_MAX_EXCEPTIONS are kept from the part of
     * the array that was cut off. */
    PLAN_MAX_SEARCH = 8192,
    PLAN_MAX_EXCEPTIONS = 4,
    /* In place of an offset: there is no such field. */
    PLAN_NONE = 0xffff,
};

enum plan_flag {
    /* The default view sends every such call: it creates, maps or destroys something, or is unknown. */
    PLAN_SEND = 1 << 0,
    /* It sleeps by design, so being slow is no reason to send it; a sample is sent instead. */
    PLAN_WAIT = 1 << 1,
    /* The array of rule 0 can hold GPU exceptions, as `exception` describes. A call that returns one is
     * sent. */
    PLAN_EXCEPTIONS = 1 << 2,
    /* Set by user space, from -e. */
    PLAN_EXCLUDED = 1 << 3,
    /* The driver leaves the struct's inputs as they were, so a copy at exit has them too. The exception is
     * the timeout of a wait that will be restarted. */
    PLAN_COPY_AT_EXIT = 1 << 4,
};

enum plan_direction {
    /* The driver only reads it. It is copied at exit, when the driver has made its pages resident. */
    PLAN_ARRAY_IN = 1,
    /* The driver only writes it. It is copied when the call succeeds, up to the lower of the counts at entry
     * and at exit. */
    PLAN_ARRAY_OUT = 2,
    /* It is copied at entry and at exit. */
    PLAN_ARRAY_BOTH = 3,
};

/* An array behind a pointer. Offsets are into the argument struct, and naturally aligned. */
struct plan_array {
    __u16 pointer_offset; /* a __u64 */
    __u16 count_offset;   /* a __u32 */
    __u16 stride;         /* bytes to an element; 0 if the __u32 at stride_offset says, at entry */
    __u16 stride_offset;
    __u16 tag_offset; /* the rule holds only if the __u32 here is `tag`; or PLAN_NONE */
    __u8 count_shift; /* the count is in units of 2^-count_shift elements, rounded up: 5 for a mask's bits */
    __u8 direction;   /* enum plan_direction */
    __u32 tag;
};

/* An element holds an exception if three things are true. The call succeeded and left `result` in the
 * struct's __u32 at result_offset. The element's __u32 at key_offset is at least key_min. One of its two
 * __u32 at mark_offsets is not zero. */
struct plan_exception {
    __u32 result;
    __u32 key_min;
    __u16 result_offset;
    __u16 key_offset;
    __u16 mark_offsets[2];
};

struct plan {
    __u8 flags; /* enum plan_flag */
    __u8 array_count;
    __u16 gpu_offset; /* the __u32 at entry that is the call's gpu_id (also a handle's upper half), or
                         PLAN_NONE */
    struct plan_exception exception;
    struct plan_array arrays[PLAN_MAX_ARRAYS];
};
