/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The numbers that describe what the driver does besides calls. The probes and the records share them, and
 * recordings store them. */
#pragma once

/* The levels of the kernel's log. */
enum log_level {
    LEVEL_ERROR = 3, /* the lower ones are worse */
    LEVEL_WARNING = 4,
    LEVEL_DEBUG = 7,
    LEVEL_UNKNOWN = 8,
};

/* What was running when the driver logged a message. */
enum log_context {
    IN_INTERRUPT,
    IN_KERNEL_THREAD,
    IN_PROCESS,
    LOG_CONTEXTS,
};

enum svm_kind {
    SVM_MIGRATION,
    SVM_PAGE_FAULT,
    SVM_UNMAP,
    SVM_KINDS,
};

/* What kind of host memory a range has. */
enum backing {
    BACKED_BY_PRIVATE = 1 << 0,
    BACKED_BY_SHARED = 1 << 1,
    BACKED_BY_FILE = 1 << 2,
    BACKED_BY_HUGETLB = 1 << 3,
    BACKED_BY_TRANSPARENT_HUGE = 1 << 4, /* beside one of the others */
    EVERY_BACKING = (1 << 5) - 1,
};

/* How a process was denied the use of /dev/kfd or a render node. A higher kind says more. */
enum refusal_kind {
    REFUSED_OPEN,
    REFUSED_BY_CGROUP,
    REFUSED_NOEXEC, /* an executable mapping, on a mount with noexec */
    REFUSAL_KINDS,
};

enum {
    /* In place of a render node's minor number, which is never below 128. */
    NODE_KFD = 0,
};
