/* Turns on the driver's debug messages that precede an error, and turns them off again. The setting is the
 * whole machine's, so all runs share one list of what they have turned on, and the last to end restores it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define DEBUG_LINES_CONTROL "/proc/dynamic_debug/control"
#define DEBUG_LINES_LIST "/run/kfdprof-debug-lines"

/* A child process does the work, and restores the lines as soon as kfdprof has ended in any way. */
struct debug_lines {
    pid_t child; /* or 0 */
    int socket;
};

struct debug_line {
    char function[64];
    uint32_t number;
    bool is_on;
};

/* Returns how many are on now, or a negative errno. */
int debug_lines_turn_on(struct debug_lines *lines);
/* Returns once that is done. It accepts a zeroed struct. */
void debug_lines_restore(struct debug_lines *lines);
/* Turns off what a killed run has left on, unless another run uses it. Returns the number of those lines. */
int debug_lines_restore_left(void);
/* Takes a line of the control file. Returns true if it is one of the messages to turn on. */
bool debug_line_parse(const char *text, struct debug_line *line);
