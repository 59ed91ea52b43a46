/* Says how to show each fact of a machine or a GPU. */
#pragma once

#include "record/facts.h"

enum fact_unit {
    UNIT_TEXT,
    UNIT_COUNT,
    UNIT_BYTES,
};

/* For a fact that only a newer kfdprof knows, these return its name and UNIT_TEXT. */
const char *fact_label(const struct fact *fact);
enum fact_unit fact_unit(const struct fact *fact);
/* Returns false unless the fact has a unit other than text, and its value is a number. */
bool fact_number(const struct fact *fact, uint64_t *number);
/* Returns what a value such as the IOMMU mode `identity` means, or null. */
const char *fact_meaning(const struct fact *fact);
