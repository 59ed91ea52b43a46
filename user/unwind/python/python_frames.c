#include "unwind/python/python_frames.h"

#include "base/hash.h"
#include "base/mem.h"
#include "unwind/python/line_table.h"

#define SERIAL_OF_PYTHON (UINT64_C(1) << 63)

enum {
    CHAIN_BITS = 8,
    /* A program that compiles code can make new lines without limit. */
    MAX_SITES = 1 << 16,
    /* Python stores the bytes of a path that are not UTF-8 as this plus the byte. */
    ESCAPED_BYTES = 0xdc00,
};

struct code_text {
    const uint8_t *bytes;
    struct python_text size;
};

struct python_code {
    struct code_text name;
    struct code_text file;
    struct line_table table;
};

static void forget_all(struct python_frames *frames)
{
    HASH_DRAIN(frames->sites, site)
        free(site);
    for (size_t i = 0; frames->chains && i < 1 << CHAIN_BITS; i++) {
        free(frames->chains[i].links);
        buf_free(&frames->chains[i].bytes);
    }
    free(frames->chains);
    frames->chains = NULL;
}

void python_frames_free(struct python_frames *frames)
{
    forget_all(frames);
    buf_free(&frames->key);
}

static void add_character(struct buf *out, uint32_t point)
{
    if (!point || point > 0x10ffff) {
        buf_char(out, '?');
    } else if (point < 0x80 || (point >= ESCAPED_BYTES + 0x80 && point <= ESCAPED_BYTES + 0xff)) {
        buf_char(out, (char)point);
    } else {
        const int more = 1 + (point >= 0x800) + (point >= 0x10000);
        buf_char(out, (char)(0xff80U >> more | point >> 6 * more));
        for (int i = more; i--;)
            buf_char(out, (char)(0x80 | (point >> 6 * i & 0x3f)));
    }
}

static void add_text(struct buf *out, struct code_text text)
{
    const size_t width = text.size.width;
    for (size_t at = 0; width && width <= sizeof(uint32_t) && at + width <= text.size.size; at += width) {
        uint32_t point = 0;
        memcpy(&point, text.bytes + at, width);
        add_character(out, point);
    }
    buf_char(out, '\0');
}

/* The key has the function and the file, each with its terminator. */
static const struct python_site *site_of_key(struct python_frames *frames, uint32_t line)
{
    struct buf *key = &frames->key;
    buf_add(key, &line, sizeof(line));
    struct python_site *site;
    HASH_FIND(hh, frames->sites, key->data, key->size, site);
    if (site)
        return site;
    site = mem_alloc(1, sizeof(*site) + key->size);
    memcpy(site->key, key->data, key->size);
    const char *file = site->key + strlen(site->key) + 1;
    site->serial = SERIAL_OF_PYTHON | ++frames->serial;
    site->function = site->key[0] ? site->key : NULL;
    site->source = (struct source_line){file[0] ? file : NULL, line};
    HASH_ADD_KEYPTR(hh, frames->sites, site->key, key->size, site);
    return site;
}

const struct python_site *python_frames_note(struct python_frames *frames, const char *note)
{
    frames->key.size = 0;
    buf_add(&frames->key, note, strlen(note) + 1);
    buf_char(&frames->key, '\0');
    return site_of_key(frames, 0);
}

static const struct python_site *site_of(struct python_frames *frames, const struct python_code *code,
                                         int32_t offset)
{
    frames->key.size = 0;
    add_text(&frames->key, code->name);
    add_text(&frames->key, code->file);
    const struct python_site *site = site_of_key(frames, line_table_find(&code->table, offset));
    /* From 3.13, the interpreter puts a frame of its own below a constructor. Tracebacks leave it out. */
    const bool is_helper =
        !site->source.line && site->source.file && strcmp(site->source.file, "__init__") == 0;
    return is_helper ? NULL : site;
}

/* From the end of the frame's header. */
static size_t table_start(const struct python_frame *frame)
{
    return PYTHON_PADDED(frame->name.size) + PYTHON_PADDED(frame->file.size);
}

static size_t contents_size(const struct python_frame *frame)
{
    return table_start(frame) + PYTHON_PADDED(frame->table_size);
}

static void decode(struct python_frames *frames, struct python_chain *chain)
{
    const uint8_t *bytes = (const uint8_t *)chain->bytes.data;
    struct python_code code = {0};
    struct python_frame frame;
    for (size_t at = 0; at + sizeof(frame) <= chain->bytes.size && chain->count < STACK_MAX_PYTHON_FRAMES;) {
        memcpy(&frame, bytes + at, sizeof(frame));
        at += sizeof(frame);
        const size_t size = contents_size(&frame);
        if (size > chain->bytes.size - at)
            break;
        if (!(frame.flags & (PYTHON_NO_CODE | PYTHON_SAME_CODE))) {
            const uint8_t *file = bytes + at + PYTHON_PADDED(frame.name.size);
            code.name = (struct code_text){bytes + at, frame.name};
            code.file = frame.flags & PYTHON_SAME_FILE ? code.file : (struct code_text){file, frame.file};
            code.table = (struct line_table){bytes + at + table_start(&frame), frame.table_size,
                                             frame.first_line, chain->minor};
        }
        const struct python_site *site =
            frame.flags & PYTHON_NO_CODE ? NULL : site_of(frames, &code, frame.offset);
        *MEM_PUSH(chain->links, chain->count) = (struct python_link){site, frame.entry};
        chain->has_code |= site != NULL;
        /* Some instructions have no line, although their table is whole. */
        const bool lacks_line =
            site && !site->source.line && (!code.table.size || code.table.size == PYTHON_MAX_TABLE);
        chain->lacks_details |= site && (lacks_line || !code.name.size.width || !code.file.size.width);
        at += size;
    }
}

/* It takes only the frames' headers, since the whole is compared anyway. */
static size_t index_of(const uint8_t *bytes, size_t size)
{
    uint64_t hash = 0;
    struct python_frame frame;
    for (size_t at = 0; at + sizeof(frame) <= size;) {
        memcpy(&frame, bytes + at, sizeof(frame));
        hash = (hash + frame.entry + (uint32_t)frame.offset + ((uint64_t)frame.first_line << 20)) *
               UINT64_C(0x9e3779b97f4a7c15);
        at += sizeof(frame) + contents_size(&frame);
    }
    return hash >> (64 - CHAIN_BITS);
}

const struct python_chain *python_frames_decode(struct python_frames *frames,
                                                const struct wire_python *message)
{
    const uint8_t *bytes = (const uint8_t *)(message + 1);
    if (HASH_COUNT(frames->sites) > MAX_SITES)
        forget_all(frames);
    if (!frames->chains)
        frames->chains = mem_alloc(1 << CHAIN_BITS, sizeof(*frames->chains));
    struct python_chain *chain = &frames->chains[index_of(bytes, message->size)];
    if (chain->minor == message->target.minor && chain->bytes.size == message->size &&
        (!message->size || memcmp(chain->bytes.data, bytes, message->size) == 0))
        return chain;
    free(chain->links);
    buf_free(&chain->bytes);
    *chain = (struct python_chain){.minor = message->target.minor};
    buf_add(&chain->bytes, bytes, message->size);
    decode(frames, chain);
    return chain;
}

bool python_walks_agree(const struct wire_python *a, const struct wire_python *b)
{
    if (a->end != b->end || a->size != b->size || !a->size)
        return a->end == b->end && a->size == b->size;
    const struct python_frame *first = (const void *)(a + 1);
    const struct python_frame *other = (const void *)(b + 1);
    const size_t rest = offsetof(struct python_frame, first_line);
    if (first->entry != other->entry ||
        memcmp((const char *)first + rest, (const char *)other + rest, a->size - rest) != 0)
        return false;
    const struct line_table table = {(const uint8_t *)(first + 1) + table_start(first), first->table_size,
                                     first->first_line, a->target.minor};
    return line_table_find(&table, first->offset) == line_table_find(&table, other->offset);
}
