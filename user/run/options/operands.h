/* Tells what a word that is no option can be, and explains one that cannot be used. */
#pragma once

#include "base/error.h"
#include "run/options/option_table.h"

/* Whether the word names a recording, by its contents, by its extension, or because it is a pipe. */
bool operand_is_recording(const char *word);
/* Whether the word names a program that can be run, in PATH or by its own path. */
bool operand_is_program(const char *word);
/* Explains argv[index], which is no view, recording or interval. `list` is the option whose list came just
 * before it, or null. */
int operand_refuse(const struct options *options, char *const *argv, int index,
                   const struct option_info *list, struct error *error);
