/* The decoder's table of the processes and stacks that blocks describe. Each block numbers them again, but a
 * process or stack is the same object in every block. */
#pragma once

#include "record/record.h"
#include "recording/varint.h"

/* A block's reference to a process. It is valid until the block ends. `process` is null after a FORGET. */
struct process_ref {
    struct process *process;
};

struct dictionary;

struct dictionary *dictionary_new(void);
void dictionary_free(struct dictionary *dictionary);
/* Restarts the numbering from 1. */
void dictionary_next_block(struct dictionary *dictionary);

/* These read a description and assign it the next number. On failure, they set `in->bad`. */
void dictionary_add_process(struct dictionary *dictionary, struct cursor *in,
                            const struct capture_info *source);
void dictionary_add_stack(struct dictionary *dictionary, struct cursor *in);

/* These return null if the block has no such number. */
struct process_ref *dictionary_process(const struct dictionary *dictionary, uint64_t number);
struct stack *dictionary_stack(const struct dictionary *dictionary, uint64_t number);
/* Sets `ref->process` to null. The process is released only when the block ends. */
void dictionary_forget(struct dictionary *dictionary, struct process_ref *ref);
