/* Writes what the driver does besides calls, and who holds a GPU, as members of an open JSON object. */
#pragma once

#include "analysis/tracker/tracker.h"
#include "base/buf.h"

/* An object with pid and comm, or null. */
void task_json(struct buf *out, const char *key, const struct task_name *task);
/* Adds driver_messages if the call has any. Accepts null. */
void call_messages_json(struct buf *out, const struct call_notes *notes);
void message_json(struct buf *out, const struct driver_message *message);
/* Takes an EVENT_EVICTION, EVENT_SVM, EVENT_REFUSAL, EVENT_MESSAGE or EVENT_RESET, and ignores the others. */
void driver_event_json(struct buf *out, const struct event *event);
void holders_json(struct buf *out, const struct gpu_holders *holders, const struct capture_info *source);
