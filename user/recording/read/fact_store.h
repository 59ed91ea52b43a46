/* The decoder's lists of facts. Each block numbers them again, but equal lists are one object. */
#pragma once

#include "record/facts.h"
#include "recording/varint.h"

/* A zeroed store is empty. */
struct fact_store {
    struct stored_facts *stored;
    size_t bytes;
    size_t held_bytes; /* what was in use at the last clean-up */
    struct facts **numbered;
    size_t count;
};

void fact_store_clear(struct fact_store *store);
/* Restarts the numbering from 1. */
void fact_store_next_block(struct fact_store *store);
/* Reads a list and assigns it the next number. On failure, it sets `in->bad`. */
void fact_store_add(struct fact_store *store, struct cursor *in);
/* Reads a list's number, and returns the list without a reference. It returns null for the number 0, and for
 * a list that the store had no room for. */
struct facts *fact_store_get(const struct fact_store *store, struct cursor *in);
