/* Checks in the driver's BTF that the hooked functions have the arguments that the probes read. A kprobe
 * attaches even if they differ, and would then read wrong values without any error. */
#pragma once

#include <stdbool.h>
#include <string.h>

struct btf;
struct btf_type;

enum hooks_group {
    HOOKS_OF_IOCTLS,
    HOOKS_OF_OPENS,
    HOOKS_OF_EVICTIONS,
    HOOKS_OF_CAUSES,
    HOOKS_OF_SVM,
    HOOKS_OF_RESETS,
    HOOKS_GROUPS,
};

/* Testing the first letter inline saves most calls to strcmp, for each of the kernel's 150,000 types. */
static inline bool same_name(const char *a, const char *b)
{
    return a[0] == b[0] && strcmp(a, b) == 0;
}

/* If this function is hooked and its arguments differ, stores its name in `changed`, under its group. */
void signatures_check(const struct btf *btf, const struct btf_type *function,
                      const char *changed[HOOKS_GROUPS]);
