/* Says how a process was denied /dev/kfd or a render node, and what helps. */
#pragma once

#include "base/buf.h"
#include "record/record.h"

/* `/dev/kfd` or `/dev/dri/renderD128`. */
void refusal_path(struct buf *out, const struct refusal *refusal);
/* Returns "permissions", "missing", "device_cgroup", "noexec" or "other". */
const char *refusal_key(const struct refusal *refusal);
/* Both take a REFUSAL record, and write sentences. */
void refusal_text(struct buf *out, const struct record *record);
void refusal_advice(struct buf *out, const struct record *record);
