/* A diff matches processes by `comm`, which PyTorch sets to pt_main_thread. This finds the program that the
 * processes with each `comm` ran. */
#pragma once

#include "base/buf.h"
#include "record/process.h"

/* A zeroed struct is empty. */
struct diff_programs {
    struct named_program *by_comm;
};

void diff_programs_clear(struct diff_programs *programs);
/* Call it once for each process, when its names are final. */
void diff_programs_add(struct diff_programs *programs, const struct process *process);
bool diff_programs_has(const struct diff_programs *programs, const char *comm);
/* Returns null if the program is unknown, or if the processes ran different ones. */
const char *diff_programs_find(const struct diff_programs *programs, const char *comm);
/* Appends the program, or `comm` if there is no single one. If processes with another `comm` ran the same
 * program, it appends both: `train.py/pt_data_worker`. */
void diff_programs_name(struct buf *out, const struct diff_programs *programs, const char *comm);
