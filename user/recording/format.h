/* The constants and headers of the recording format, which docs/recording.md describes.
 *
 * A recording is a file header followed by compressed blocks. Each block can be decoded without the others. A
 * block is a sequence of items: records, and descriptions of the processes, stacks and shapes that they refer
 * to. A shape is what similar calls have in common: the record type, process, command and sizes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "record/stored_field.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "headers and calls are stored as they are in memory");

#define FORMAT_MAGIC "\x89KFDPROF"
#define FORMAT_BLOCK_MAGIC "\xf7KB\xc9"

enum {
    FORMAT_MAJOR = 1,
    FORMAT_MINOR = 6,
    /* The max size of a block, both before and after compression. */
    FORMAT_MAX_BLOCK = 8 << 20,
    FORMAT_MAX_STRING = 16383,
    FORMAT_MAX_GPUS = 1024,
    FORMAT_MAX_CLOCK_STEPS = 65536,
    FORMAT_MAX_STRUCT = 16383,
    FORMAT_MAX_CHUNKS = 65536,
    FORMAT_MAX_HEAD_WORDS = 64,
    FORMAT_MAX_FACTS = 16384, /* in one list */
    FORMAT_MAX_PROCESS_FACTS = 256,
    /* These four are limits for each block. */
    FORMAT_MAX_FACT_LISTS = 4096,
    FORMAT_MAX_SHAPES = 16384,
    FORMAT_MAX_STACKS = 4096,
    FORMAT_MAX_CALL_WORDS = 1 << 19,
    /* This many zero bytes follow a block in memory, so decoding a call needs only one bounds check. */
    FORMAT_PADDING = 64,
};

enum file_flag {
    /* The file reached --max-size, and newer blocks have overwritten the oldest ones. */
    FILE_WRAPPED = 1 << 0,
};

struct file_header {
    char magic[8];
    uint16_t major;
    uint16_t minor;
    uint32_t flags; /* enum file_flag */
};

static inline bool file_header_is_valid(const struct file_header *header)
{
    return memcmp(header->magic, FORMAT_MAGIC, sizeof(header->magic)) == 0 && header->major;
}

/* One zstd frame, with a checksum, follows this header. */
struct block_header {
    char magic[4];
    uint32_t compressed_size;
    uint64_t sequence;
    uint64_t recording; /* an id that is the same in every block of a recording */
    uint32_t size;
    uint32_t check;
};

/* The item types for descriptions. Items that are records use the numbers of enum record_type. */
enum item_type {
    ITEM_PROCESS = 48,
    ITEM_STACK = 49,
    ITEM_SHAPE = 50,
    ITEM_CLOCK_STEP = 51,
    ITEM_FACTS = 52,
    ITEM_MACHINE_FACTS = 53,
    ITEM_PROCESS_FACTS = 54,
};

/* A call is stored as 64-bit words: this head, the struct at entry, the struct at exit, and the arrays. */
enum head_word {
    HEAD_TID_RET,
    HEAD_ARG,
    HEAD_CONTEXT_FLAGS,
    HEAD_STACK_EARLIER,
    HEAD_WORDS,
};

enum {
    /* HEAD_STACK_EARLIER has the stack's number, a bit for `began_earlier`, and from this bit on `ns_tid`. */
    HEAD_NS_TID_SHIFT = 40,
};

/* Returns the FNV-1a hash of the members before `check`. */
static inline uint32_t block_header_check(const struct block_header *header)
{
    uint32_t hash = 2166136261U;
    for (size_t i = 0; i < offsetof(struct block_header, check); i++)
        hash = (hash ^ ((const uint8_t *)header)[i]) * 16777619U;
    return hash;
}
