/* Describes which members of a struct a recording stores, and the max of each. The encoder and the decoder
 * both use these descriptions. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The limits on stored times and counts. They are low enough that a sum of a few cannot overflow. */
#define STORED_MAX_TIME (UINT64_C(1) << 61)
#define STORED_MAX_COUNT (UINT64_C(1) << 52)

enum stored_kind {
    STORED_UNSIGNED,
    STORED_SIGNED, /* 32 bits wide */
    STORED_TEXT,   /* an array of char */
    /* An array of char that is printed without escaping. The decoder replaces unusual bytes with `?`. */
    STORED_WORD,
    STORED_STRING, /* a pointer that is never null */
    STORED_LATER,  /* no member: older recordings end here */
};

struct stored_field {
    uint64_t max;
    uint16_t offset;
    uint16_t size; /* 0 ends a list */
    uint8_t kind;  /* enum stored_kind */
    uint8_t count;
};

#define MEMBER_SIZE(type, member) sizeof(((struct type *)NULL)->member)
#define STORE(type, member, kind, max)                                                                       \
    {                                                                                                        \
        max, offsetof(struct type, member), MEMBER_SIZE(type, member), kind, 1                               \
    }
#define STORE_UP_TO(type, member, max) STORE(type, member, STORED_UNSIGNED, max)
#define STORE_UNSIGNED(type, member)                                                                         \
    STORE_UP_TO(type, member, UINT64_MAX >> (64 - 8 * MEMBER_SIZE(type, member)))
#define STORE_SIGNED(type, member) STORE(type, member, STORED_SIGNED, UINT32_MAX)
#define STORE_TEXT(type, member) STORE(type, member, STORED_TEXT, 0)
#define STORE_WORD(type, member) STORE(type, member, STORED_WORD, 0)
#define STORE_ARRAY(type, member, max)                                                                       \
    {                                                                                                        \
        max, offsetof(struct type, member), sizeof(uint64_t), STORED_UNSIGNED,                               \
            MEMBER_SIZE(type, member) / sizeof(uint64_t)                                                     \
    }
#define STORE_STRING(type, member) STORE(type, member, STORED_STRING, 0)
#define STORE_LATER                                                                                          \
    {                                                                                                        \
        .size = 1, .kind = STORED_LATER                                                                      \
    }
#define STORED_FIELDS(...) ((const struct stored_field[]){__VA_ARGS__, {0}})
