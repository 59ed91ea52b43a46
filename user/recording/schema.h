/* Encodes and decodes the fields of a capture_info, a process, a stack, and every record type except calls.
 * Both directions use the same tables, which also have each field's limit. */
#pragma once

#include "record/record.h"
#include "recording/varint.h"

void schema_put_capture_info(struct buf *out, const struct capture_info *source);
/* Returns null if the input is malformed. */
struct capture_info *schema_get_capture_info(struct cursor *in);

void schema_put_clock_step(struct buf *out, const struct clock_step *step);
struct clock_step schema_get_clock_step(struct cursor *in);

void schema_put_process(struct buf *out, const struct process *process);
/* If the input is malformed, this sets `in->bad` and does not change the process. */
void schema_get_process(struct cursor *in, struct process *process);

void schema_put_stack(struct buf *out, const struct stack *stack);
/* Returns null if the input is malformed. */
struct stack *schema_get_stack(struct cursor *in);

void schema_put_facts(struct buf *out, const struct facts *facts);
/* Returns null if the input is malformed. It skips the kinds of a newer version. */
struct facts *schema_get_facts(struct cursor *in);

/* A record's body is the union member for its type. Decoded strings point into the cursor's bytes. */
void schema_put_body(struct buf *out, const struct record *record);
void schema_get_body(struct cursor *in, struct record *record);
