/* What the keys of `top` do. */
#ifndef KFDPROF_CLI_TOP_KEYS_H
#define KFDPROF_CLI_TOP_KEYS_H

#include "output/top.h"

/* Takes what the terminal sent at one time, and gives whether the user quits. */
bool top_keys(struct top *top, const struct board *board, const char *typed);

#endif
