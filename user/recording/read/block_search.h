/* Finds blocks among bytes that may be damaged, and tells where one recording ends and the next begins. */
#pragma once

#include "recording/format.h"
#include "recording/read/byte_source.h"

/* Where a recording begins in its file. */
struct recording_start {
    uint64_t offset;        /* of the file header, or of the first block if that header is lost */
    uint64_t blocks_offset; /* after the file header */
    struct file_header header;
};

struct block_search {
    struct byte_source bytes;
    struct buf decompressed;
    /* The id of the recording, once one of its blocks has been accepted. */
    bool has_recording;
    uint64_t recording;
    /* The latest file header, if one was passed since the last accepted block. */
    bool has_start;
    struct recording_start start;
    bool oversized; /* a header with a correct hash exceeded the format's limits */
};

/* Advances to the next valid block header. Returns false at the end of the data. */
bool block_search_header(struct block_search *search, struct block_header *header);
/* Puts the block at the position into `decompressed`, followed by FORMAT_PADDING zeros. Returns false if the
 * block is damaged or cut short. */
bool block_search_decompress(struct block_search *search, const struct block_header *header);
/* If the block at the position belongs to another recording than the accepted blocks, this sets `start` to
 * that recording's start and returns true. */
bool block_search_is_next_recording(struct block_search *search, const struct block_header *header);
/* Moves past the block at the position, and takes it as a part of the current recording. */
void block_search_accept(struct block_search *search, const struct block_header *header);
/* Only for regular files. Whether the block at the position is followed by the header of its successor. */
bool block_search_has_successor(const struct block_search *search, const struct block_header *header);
void block_search_drop_buffers(struct block_search *search);
