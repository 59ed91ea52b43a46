/* Lays out an inventory as headings and rows, for the text of `kfdprof info` and for the HTML page. Equal
 * machines, GPUs and processes are shown once. */
#pragma once

#include "analysis/inventory/inventory.h"

/* Every text has been through text_safe. */
struct info_writer {
    /* Each begins a section: of a host, or of some of its GPUs or processes. */
    void (*host)(void *self, const char *heading);
    void (*part)(void *self, const char *heading);
    /* The label is empty if the row continues the one before it. */
    void (*row)(void *self, const char *label, const char *text);
    void *self;
    /* Long lists of processes are not shortened. */
    bool all;
};

void info_rows(const struct inventory *inventory, const struct info_writer *writer);
/* Returns why the source has no facts of the machine, or null if it has. */
const char *info_missing_reason(const struct capture_info *source);
/* Returns why a process's list is missing or incomplete, or null. */
const char *info_list_problem(const struct facts *facts);
