/* Completes a refusal with the user's name, and with who may open the device. */
#pragma once

#include "wire.h"

#include "capture/reasons/account_names.h"
#include "record/capture_info.h"

/* Returns false for a render node that belongs to none of the driver's GPUs. */
bool refusal_describe(struct refusal *refusal, const struct wire_refusal *message,
                      const struct capture_info *source, struct account_names *names);
