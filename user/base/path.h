/* Compares paths by their text, without asking the file system. */
#ifndef KFDPROF_BASE_PATH_H
#define KFDPROF_BASE_PATH_H

#include <stdbool.h>

/* Whether `path` is `ancestor` or lies below it. Leading, doubled and final slashes make no difference. */
bool path_within(const char *path, const char *ancestor);

#endif
