/* An operand is a word that is no option: a view, a recording, an interval or a count, or else a mistake. */
#pragma once

#include "base/error.h"
#include "run/options/option_table.h"

enum {
    /* A plain number up to this may be an interval or a count. A larger one is as likely to be a PID. */
    MAX_PLAIN_INTERVAL = 100,
};

/* Whether the word names a recording, by its contents, by its extension, or because it is a pipe. */
bool operand_is_recording(const char *word);
/* Whether the word names a program that can be run, in PATH or by its own path. */
bool operand_is_program(const char *word);
/* Explains argv[index], which is no view, recording or interval. `list` is the option whose list came just
 * before it, or null. */
int operand_refuse(const struct options *options, char *const *argv, int index,
                   const struct option_info *list, struct error *error);
/* `kfdprof 5 3`, as in vmstat, is `kfdprof -i 5 -d 15`. `count` may be null. Call it after the options are
 * parsed, and before the view's defaults are applied. */
int operands_apply_interval(struct options *options, const char *word, const char *count,
                            struct error *error);
/* Whether the file begins as a recording does. It must be a regular file. */
bool operand_has_recording_header(const char *path);
