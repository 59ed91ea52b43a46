/* Finds the source file and line of an address in a file's debug information. */
#pragma once

#include <elfutils/libdw.h>

#include "record/stack.h"

struct source_lines;

/* Reads the debug information into memory. Returns null if there is none, or too much. The information may
 * name another file, which libdw then opens; that is refused unless `is_trusted`. */
struct source_lines *source_lines_open(Elf *elf, bool is_trusted);
void source_lines_close(struct source_lines *lines);
/* In inlined code, this is the line of the function that it was inlined into, so that it goes with the
 * symbol's name. `lines` may be null. The result is valid as long as `lines`, and zeroed if it is unknown. */
struct source_line source_lines_find(struct source_lines *lines, uint64_t address);
