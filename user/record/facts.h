/* Facts are the names and values that `kfdprof info` shows: versions and settings of a machine, and the
 * libraries and variables of a process. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Recordings store these numbers. */
enum fact_kind {
    FACT_SYSTEM = 0,
    FACT_PARAMETER = 1, /* of a kernel module */
    FACT_GPU = 2,
    FACT_FIRMWARE = 3,
    FACT_LIBRARY = 4, /* the value is its version */
    FACT_VARIABLE = 5,
    FACT_KINDS,
};

/* Only the name is safe to print without escaping: see fact_name_is_valid. */
struct fact {
    enum fact_kind kind;
    uint32_t gpu_id; /* for FACT_GPU and FACT_FIRMWARE */
    const char *name;
    const char *value;    /* null if unknown */
    const char *reason;   /* why the value is unknown, or null */
    const char *build_id; /* of a library whose version is unknown, or null */
};

/* A list that is reference-counted. Once it is shared it never changes, and is replaced instead. */
struct facts {
    struct fact *items;
    size_t count;
    char *problem; /* why the list is empty or incomplete, or null */
    uint32_t references;
};

/* Both return a list with one reference. `problem` may be null. */
struct facts *facts_new(const char *problem);
struct facts *facts_copy(const struct facts *facts);
/* These accept null. */
struct facts *facts_hold(struct facts *facts);
void facts_release(struct facts *facts);
/* Releases `*place`, and stores `facts` there with the caller's reference. */
void facts_replace(struct facts **place, struct facts *facts);

/* Both copy the strings. facts_set replaces the fact with the same kind, GPU and name, if there is one. */
void facts_add(struct facts *facts, struct fact fact);
void facts_set(struct facts *facts, struct fact fact);
/* Returns null if there is no such fact, or if `facts` is null. */
const struct fact *facts_find(const struct facts *facts, enum fact_kind kind, uint32_t gpu_id,
                              const char *name);

/* Compares everything but the GPUs. */
int fact_compare(const struct fact *a, const struct fact *b);
/* Longer lists come first, and null comes last. */
int facts_compare(const struct facts *a, const struct facts *b);
/* A name has 1 to 64 letters, digits, dots, hyphens and underscores. */
bool fact_name_is_valid(const char *name);
