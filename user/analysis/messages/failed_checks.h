/* What it means that an error came from a certain function of the driver. */
#pragma once

#include "base/buf.h"
#include "record/record.h"

/* Appends the reason as sentences, or returns false if the call's steps do not settle it. Accepts null. */
bool failed_check_text(struct buf *out, const struct record *call);
/* Returns a number that tells calls apart that failed at different checks, or 0. */
uint32_t failed_check_shape(const struct record *call);
