/* Tells the user which GPUs the items of --gpu mean. */
#pragma once

#include "run/filter/gpu_choice.h"

/* If an item means no GPU of any source, this names it, lists the first source's GPUs, and returns false.
 * Otherwise it names the GPU of each index, if there is one source. The lines are safe for a terminal. */
bool gpu_notes_text(struct buf *out, const struct gpu_choices *choices,
                    const struct capture_info *const *sources, size_t source_count);
