/* Answers `kfdprof --complete WORD...` for the shells in packaging/completions, from the tables themselves.
 *
 * The words are the command line after the program's name, up to and including the one being typed. The
 * answer's first line is one of
 *     words             each further line is a candidate, a tab and a description
 *     files N           the shell's own, for what follows the word's first N bytes
 *     directories N
 *     users N
 *     command N         a command line of its own begins after N words
 * A candidate is a whole word, and begins with exactly what was typed. */
#ifndef KFDPROF_CLI_COMPLETE_H
#define KFDPROF_CLI_COMPLETE_H

#include "base/buf.h"

void complete_line(struct buf *out, char *const *words, size_t count);

#endif
