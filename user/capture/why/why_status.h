/* What --why has set up, for the user to be told. */
#pragma once

#include <stdint.h>

struct why_status {
    uint32_t functions; /* whose results are watched */
    int timer_error;    /* the errno for a CPU that cannot be sampled, or 0 */
    int debug_lines;    /* how many are on, or a negative errno */
    int restored_lines; /* that a killed run had left on; every run restores those */
};
