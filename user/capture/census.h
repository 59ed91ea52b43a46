/* How much CPU each thread of the GPU processes uses while they are traced, and whether it calls the driver.
 */
#ifndef KFDPROF_CAPTURE_CENSUS_H
#define KFDPROF_CAPTURE_CENSUS_H

#include "capture/loader.h"
#include "capture/roster.h"

struct census;

/* Takes the first reading of the roster's processes. */
struct census *census_new(const struct roster *roster);
void census_free(struct census *census);
/* Takes the second, and sends a THREAD record for each thread. */
void census_send(const struct census *census, const struct loader *loader, const struct roster *roster);

#endif
