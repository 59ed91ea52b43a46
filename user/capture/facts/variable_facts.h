/* Picks ROCm's variables out of an environment. */
#pragma once

#include "base/buf.h"
#include "record/facts.h"

/* `environment` holds strings that each end with a zero byte, as /proc/PID/environ does. Only the variables
 * in a fixed list are taken, because any other may be a secret. */
struct facts *variable_facts_parse(const struct buf *environment);
