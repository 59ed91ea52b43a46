/* Adds up the waits and the samples of each call in progress, and turns them into records when it returns. */
#pragma once

#include "capture/why/kernel_sites.h"
#include "record/record.h"

struct open_calls;

struct open_calls *open_calls_new(struct function_lookup lookup);
void open_calls_free(struct open_calls *calls);
void open_calls_add_site(struct open_calls *calls, const struct wire_site *message);
/* Sends the CALL_TIME and CALL_SITE records of a slow call, and the FAILED_STEP records of a failed one. */
void open_calls_finish(struct open_calls *calls, const struct wire_inside *message,
                       const struct capture_info *source, struct consumer consumer);
