/* The driver's functions whose results --why watches. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct probes;

/* A zeroed struct has none. */
struct return_hooks {
    struct bpf_link **links;
    size_t link_count;
    uint32_t functions;
};

/* Hooks those that the loaded driver has. If the kernel cannot hook many at once, it hooks only the main
 * ones. */
void return_hooks_attach(struct return_hooks *hooks, const struct probes *probes);
void return_hooks_detach(struct return_hooks *hooks);
/* Takes the `function` of a wire_step. */
const char *checked_function_name(uint32_t number);
