/* Recognises the kinds of file that are given in place of a recording by mistake. */
#pragma once

#include <stddef.h>

enum {
    OTHER_FORMAT_BYTES = 512,
};

/* Takes a file's first OTHER_FORMAT_BYTES bytes, or all that it has. Returns what the file is and what to do,
 * in words that follow the file's name. */
const char *other_format_advice(const char *bytes, size_t size);
