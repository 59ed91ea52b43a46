/* When one rank fails, its launcher ends the others. This makes their deaths a part of that rank's finding.
 */
#pragma once

#include "analysis/findings/findings.h"

/* Call it after the rules have run for every process, and before findings_sort. */
void teardown_combine(struct findings *findings);
