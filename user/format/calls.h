/* Formats one call (a CALL, PENDING, OPEN, MMAP or OTHER_IOCTL record) in the same way for every view. */
#pragma once

#include "format/fields/fields.h"
#include "record/record.h"

/* Returns the KFD ioctl's full name, or "open", "mmap" or "ioctl". */
const char *calls_name(const struct record *call);
void calls_fields_text(struct buf *out, const struct record *call, enum fields_style style);
/* Writes the call's short name, and its fields in the brief style. */
void calls_brief(struct buf *out, const struct record *call);
/* Adds the call's times, process, result, fields and stack to the open JSON object. */
void calls_json(struct buf *out, const struct record *call, enum fields_style style);
/* Writes the call as a complete JSON object, or null if `call` is null. */
void calls_object(struct buf *out, const char *key, const struct record *call);
/* Writes a line for each message that the driver logged during the call. */
void calls_messages_text(struct buf *out, const struct record *call, size_t indent, size_t width);
