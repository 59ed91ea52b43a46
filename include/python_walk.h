/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Copies a thread's Python frames out of its process, one step at a time. The probes do that during a call,
 * and user space for a thread that hangs. The memory is untrusted, and the message has no variable's value.
 *
 * Each frame's names and line table are copied every time, because code can be freed and its address reused.
 *
 * Before including this, define python_read, which returns whether it has read all the bytes, and at_most. */
#pragma once

#include "wire.h"

enum {
    PYTHON_MAX_THREADS = 2048,
    /* The walk also counts the interpreter's entry frames. */
    PYTHON_MAX_STEPS = 1024,
    PYTHON_MAX_TEXT = 1024,
    /* No further frame is added to this many bytes. */
    PYTHON_ROOM = 128 << 10,
    /* The bits of a string's state. */
    STRING_KIND_SHIFT = 2,
    STRING_KIND_MASK = 7,
    STRING_COMPACT = 1 << 5,
    STRING_ASCII = 1 << 6,
    /* From 3.14, the low bits of a frame's reference to its code are flags. */
    REFERENCE_FLAGS = 3,
    PYTHON_SIZE_BITS = 10,
};

/* The end of a string's or a bytes object's header. */
struct __attribute__((may_alias)) python_head {
    __u64 words[PYTHON_HEAD_SIZE / sizeof(__u64)];
};

/* A read costs more than its bytes do. So an object's header and contents are read at once, if its size is
 * known from an earlier walk. That is only a guess: the header decides what is kept, and any bytes beyond the
 * object never enter the message. */
struct python_size {
    __u64 address;
    __u64 size;
};

/* The thread's state is the one whose member at `field` is from `low` to `low + span`. */
struct python_thread_test {
    __u64 low;
    __u64 span;
    __u64 field; /* enum python_field */
};

struct python_walk {
    __u64 users; /* see try_lock */
    struct python_thread_test test;
    __u64 interpreter; /* the next one */
    __u64 thread;
    __u64 frame;
    __u64 c_frame; /* before 3.12, the interpreter's record on the C stack */
    __u64 last_code;
    __u64 last_file;
    __u64 used; /* the bytes after the frame that is being added */
    __u8 object[PYTHON_MAX_OFFSET + 9];
    __u8 code[PYTHON_MAX_OFFSET + 9];
    struct python_head head[2]; /* the second is room for the verifier */
    struct python_size sizes[1 << PYTHON_SIZE_BITS];
    struct wire_python message;
    __u8 frames[PYTHON_ROOM + sizeof(struct python_frame) + 2UL * PYTHON_MAX_TEXT + PYTHON_MAX_TABLE + 16];
};

#define PYTHON_STEP static inline __attribute__((always_inline))

PYTHON_STEP __u64 python_offset(const struct python_walk *walk, enum python_field field)
{
    return walk->message.target.layout[field];
}

PYTHON_STEP const __u8 *python_member(const struct python_walk *walk, const __u8 *object,
                                      enum python_field field)
{
    return object + (python_offset(walk, field) & PYTHON_MAX_OFFSET);
}

#define PYTHON_MEMBER(type, walk, object, field)                                                             \
    (*(const type *)(const void *)python_member(walk, (walk)->object, field))

/* Reads an object up to the offset that `end` names. */
PYTHON_STEP bool python_read_object(struct python_walk *walk, __u8 *to, __u64 address, enum python_field end)
{
    return python_read(walk, to, python_offset(walk, end) & PYTHON_MAX_OFFSET, address);
}

PYTHON_STEP bool python_read_word(struct python_walk *walk, __u64 *to, __u64 address, enum python_field field)
{
    return python_read(walk, to, sizeof(*to), address + python_offset(walk, field));
}

PYTHON_STEP bool python_stop(struct python_walk *walk, enum python_end end)
{
    walk->message.end = end;
    return false;
}

/* The message's target and the test must be set. Each step returns whether to go on with the same kind of
 * step. */
PYTHON_STEP bool python_begin(struct python_walk *walk)
{
    walk->thread = walk->frame = walk->c_frame = walk->last_code = walk->last_file = 0;
    walk->message.size = 0;
    walk->message.end = PYTHON_UNREADABLE;
    return python_read_word(walk, &walk->interpreter, walk->message.target.runtime, RUNTIME_INTERPRETERS);
}

PYTHON_STEP bool python_enter_thread(struct python_walk *walk)
{
    if (walk->message.target.minor <= 12)
        walk->c_frame = PYTHON_MEMBER(__u64, walk, object, THREAD_C_FRAME);
    if (walk->message.target.minor == 11 || walk->message.target.minor == 12)
        return python_read_word(walk, &walk->frame, walk->c_frame, C_FRAME_FRAME);
    walk->frame = PYTHON_MEMBER(__u64, walk, object, THREAD_FRAME);
    return true;
}

/* Looks at one thread state. Once these steps end, `frame` is set if there are frames to walk. */
PYTHON_STEP bool python_step_thread(struct python_walk *walk)
{
    const __u64 interpreter = walk->interpreter;
    if (!walk->thread && !interpreter)
        return python_stop(walk, PYTHON_WHOLE);
    if (!walk->thread)
        return python_read_word(walk, &walk->thread, interpreter, INTERPRETER_THREADS) &&
               python_read_word(walk, &walk->interpreter, interpreter, INTERPRETER_NEXT);
    if (!python_read_object(walk, walk->object, walk->thread, THREAD_END))
        return false;
    walk->thread = PYTHON_MEMBER(__u64, walk, object, THREAD_NEXT);
    const enum python_field field = (enum python_field)at_most(walk->test.field, PYTHON_FIELDS - 1);
    if (PYTHON_MEMBER(__u64, walk, object, field) - walk->test.low > walk->test.span)
        return true;
    /* Before 3.12, the state of a thread that has yet to start has its creator's id, and no frame. */
    return python_enter_thread(walk) && !walk->frame;
}

PYTHON_STEP struct python_frame *python_new_frame(struct python_walk *walk)
{
    return (struct python_frame *)(void *)(walk->frames + at_most(walk->message.size, PYTHON_ROOM));
}

PYTHON_STEP __u8 *python_new_bytes(struct python_walk *walk)
{
    return (__u8 *)(python_new_frame(walk) + 1) + at_most(walk->used, 2UL * PYTHON_MAX_TEXT);
}

#define PYTHON_HEAD_MEMBER(type, walk, field, end)                                                           \
    (*(const type *)(const void *)((const __u8 *)(walk)->head +                                              \
                                   (python_offset(walk, field) - python_offset(walk, end)) %                 \
                                       PYTHON_HEAD_SIZE))

PYTHON_STEP struct python_size *python_size_of(struct python_walk *walk, __u64 contents)
{
    return &walk->sizes[contents * 0x9e3779b97f4a7c15ULL >> (64 - PYTHON_SIZE_BITS)];
}

/* Reads the head before `contents`. `known` is then how many bytes after it are in place too. */
PYTHON_STEP bool python_read_head(struct python_walk *walk, __u64 contents, __u64 *known)
{
    const struct python_size *guess = python_size_of(walk, contents);
    struct python_head *head = (struct python_head *)(void *)python_new_bytes(walk) - 1;
    *known = at_most(guess->size, PYTHON_MAX_TABLE);
    if (guess->address == contents) {
        const struct python_head earlier = *head;
        const bool is_read = python_read(walk, head, sizeof(*head) + *known, contents - sizeof(*head));
        walk->head[0] = *head;
        *head = earlier;
        if (is_read)
            return true;
    }
    *known = 0;
    return python_read(walk, walk->head, sizeof(*head), contents - sizeof(*head));
}

PYTHON_STEP bool python_add_contents(struct python_walk *walk, __u64 contents, __u64 size, __u64 known)
{
    __u8 *to = python_new_bytes(walk);
    const __u64 padded = PYTHON_PADDED(size);
    if (size > known && !python_read(walk, to, padded, contents))
        return false;
    if (known - size >= sizeof(__u64))
        *python_size_of(walk, contents) = (struct python_size){contents, padded};
    /* The padding is not the object's, and must not vary, as user space compares messages. */
    *(__u64 *)(void *)(to + (size & ~7ULL)) &= (1ULL << size % 8 * 8) - 1;
    walk->used += padded;
    return true;
}

PYTHON_STEP void python_add_text(struct python_walk *walk, struct python_text *text, __u64 address)
{
    __u64 contents = address + python_offset(walk, STRING_ASCII_END);
    __u64 known;
    if (!python_read_head(walk, contents, &known))
        return;
    const __u8 bits = PYTHON_HEAD_MEMBER(__u8, walk, STRING_STATE, STRING_ASCII_END);
    const __u64 length = PYTHON_HEAD_MEMBER(__u64, walk, STRING_LENGTH, STRING_ASCII_END);
    const __u8 width = bits >> STRING_KIND_SHIFT & STRING_KIND_MASK;
    if (!(bits & STRING_COMPACT) || length > PYTHON_MAX_TEXT || length * width > PYTHON_MAX_TEXT)
        return;
    const __u64 size = at_most(length * width, PYTHON_MAX_TEXT);
    if (!(bits & STRING_ASCII)) {
        python_size_of(walk, contents)->address = 0;
        contents += python_offset(walk, STRING_WIDE_EXTRA);
        known = 0;
    }
    if (python_add_contents(walk, contents, size, known))
        *text = (struct python_text){(__u16)size, width};
}

PYTHON_STEP void python_add_table(struct python_walk *walk, struct python_frame *frame)
{
    const __u64 contents =
        PYTHON_MEMBER(__u64, walk, code, CODE_LINE_TABLE) + python_offset(walk, BYTES_DATA);
    __u64 known;
    if (!python_read_head(walk, contents, &known))
        return;
    const __u64 size = at_most(PYTHON_HEAD_MEMBER(__u64, walk, BYTES_SIZE, BYTES_DATA), PYTHON_MAX_TABLE);
    if (python_add_contents(walk, contents, size, known))
        frame->table_size = (__u32)size;
}

PYTHON_STEP bool python_add_code(struct python_walk *walk, struct python_frame *frame)
{
    const __u64 code = PYTHON_MEMBER(__u64, walk, object, FRAME_CODE) & ~(__u64)REFERENCE_FLAGS;
    __s64 offset = 2L * PYTHON_MEMBER(__s32, walk, object, FRAME_INSTRUCTION);
    if (walk->message.target.minor > 10)
        offset = (__s64)(PYTHON_MEMBER(__u64, walk, object, FRAME_INSTRUCTION) - code -
                         python_offset(walk, CODE_END));
    frame->offset = offset == (__s32)offset ? (__s32)offset : __INT_MAX__;
    if (code && code == walk->last_code) {
        frame->flags = PYTHON_SAME_CODE;
        return true;
    }
    if (!python_read_object(walk, walk->code, code, CODE_END))
        return false;
    walk->last_code = code;
    frame->first_line = PYTHON_MEMBER(__s32, walk, code, CODE_FIRST_LINE);
    python_add_text(walk, &frame->name, PYTHON_MEMBER(__u64, walk, code, CODE_NAME));
    const __u64 file = PYTHON_MEMBER(__u64, walk, code, CODE_FILE);
    if (file == walk->last_file)
        frame->flags = PYTHON_SAME_FILE;
    else
        python_add_text(walk, &frame->file, file);
    walk->last_file = file;
    python_add_table(walk, frame);
    return true;
}

PYTHON_STEP bool python_step_frame(struct python_walk *walk)
{
    const __u64 address = walk->frame;
    const __u64 minor = walk->message.target.minor;
    if (walk->message.size > PYTHON_ROOM)
        return false;
    if (!python_read_object(walk, walk->object, address, FRAME_END))
        return python_stop(walk, PYTHON_UNREADABLE);
    struct python_frame *frame = python_new_frame(walk);
    *frame = (struct python_frame){0};
    walk->used = 0;
    const bool is_entry =
        PYTHON_MEMBER(__u8, walk, object, FRAME_OWNER) >= python_offset(walk, FIRST_ENTRY_OWNER);
    if (is_entry && minor >= 12) {
        frame->flags = PYTHON_NO_CODE;
        frame->entry = address;
    } else if (!python_add_code(walk, frame)) {
        return python_stop(walk, PYTHON_UNREADABLE);
    } else if (is_entry) {
        frame->entry = walk->c_frame;
        if (!python_read_word(walk, &walk->c_frame, walk->c_frame, C_FRAME_PREVIOUS))
            walk->c_frame = 0;
    }
    walk->message.size += (__u32)(sizeof(*frame) + walk->used);
    walk->frame = PYTHON_MEMBER(__u64, walk, object, FRAME_PREVIOUS);
    walk->message.end = walk->frame ? PYTHON_TOO_DEEP : PYTHON_WHOLE;
    return walk->frame != 0;
}
