/* Writes a GPU exception, and what is known about its address, as JSON. */
#pragma once

#include "analysis/sentences/fault_text.h"

/* Adds the fault's members to the open JSON object. */
void faults_json(struct buf *out, const struct fault *fault);
