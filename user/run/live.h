/* The live source: passes records from the probes to a run, until -d expires, the traced processes exit, or
 * the user stops it. A signal does not end the tracing of a command that still runs. */
#pragma once

#include "run/launch.h"
#include "run/run.h"

/* `launch->pid` is 0 if there is no command. On failure, it prints the error and sets `run->failed`. */
void live_run(struct run *run, struct launch *launch);
