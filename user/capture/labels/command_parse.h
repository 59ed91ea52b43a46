/* Parses a process's program from its command line, and its rank from its environment. */
#pragma once

#include "base/buf.h"
#include "record/process.h"

/* A process's place in a parallel job. */
struct rank {
    int32_t rank; /* both are -1 if unknown */
    int32_t local_rank;
    uint32_t launch_id;
};

/* `bytes` holds strings that each end with a zero byte, as /proc/PID/environ does. Returns the variable's
 * value, or null. */
const char *environment_value(const struct buf *bytes, const char *name);
struct rank command_parse_rank(const struct buf *environment);
/* Appends the name of the executable at this path or, if that is Python, of the script or module in
 * `arguments`. Any other argument may be a secret, and is never appended. */
void command_parse_program(struct buf *out, const char *executable, const struct buf *arguments);
