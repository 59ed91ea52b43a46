/* The steps of which a kfdload command line is made. Each is NAME or NAME=ARGUMENT[,ARGUMENT...]. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    MAX_ARGUMENTS = 300
};

struct invocation {
    const char *text; /* all that follows the `=`, or NULL */
    const char *arguments[MAX_ARGUMENTS];
    size_t count;
    char **position; /* this step's place in argv */
};

struct step {
    const char *name;
    const char *syntax;
    const char *help;
    size_t required;
    void (*run)(const struct invocation *);
};

/* Each table ends with an entry that has no name. */
extern const struct step call_steps[], wait_steps[], process_steps[], memory_steps[], queue_steps[],
    eviction_steps[], lock_steps[], sharing_steps[];

/* What the last step `svm` registered. */
extern void *svm_range;

uint64_t argument(const struct invocation *step, size_t index, uint64_t fallback);

/* Blocks until SIGUSR1, SIGINT or SIGTERM. Only SIGUSR1 may arrive before the call. */
void await_signal(void);
