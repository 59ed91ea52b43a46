/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What user space tells the probes about a process's Python interpreter, and the frames that they copy. */
#pragma once

#include <linux/types.h>

/* A layout has the offset of each of these members. An `_END` is how much of the object is read. */
enum python_field {
    /* From 3.13, these are in the interpreter's debug offsets. */
    RUNTIME_INTERPRETERS,
    INTERPRETER_NEXT,
    INTERPRETER_THREADS,
    CODE_END, /* from 3.11, its instructions follow */
    CODE_NAME,
    CODE_FILE,
    CODE_LINE_TABLE,
    CODE_FIRST_LINE,
    FRAME_END, /* its variables follow */
    FRAME_PREVIOUS,
    FRAME_CODE,
    FRAME_INSTRUCTION,
    FRAME_OWNER,
    STRING_ASCII_END,
    STRING_LENGTH,
    STRING_STATE,
    BYTES_SIZE,
    BYTES_DATA,
    THREAD_NEXT,
    THREAD_ID,
    THREAD_NATIVE_ID,
    THREAD_FRAME,
    /* These are not. */
    THREAD_C_FRAME,
    THREAD_END,
    C_FRAME_PREVIOUS,
    C_FRAME_FRAME,
    STRING_WIDE_EXTRA, /* what the header of a string that is not ASCII has besides */
    FIRST_ENTRY_OWNER, /* a frame with this owner, or a higher one, marks an entry into the interpreter */
    PYTHON_FIELDS,
};

enum {
    PYTHON_DEBUG_FIELDS = THREAD_C_FRAME,
    /* Of every member from CODE_END on. */
    PYTHON_MAX_OFFSET = 0xff,
    PYTHON_MAX_TABLE = 32 << 10, /* the bytes of a line table that are copied */
    /* The members of a string or a bytes object that are read are within this many bytes of its contents. */
    PYTHON_HEAD_SIZE = 32,
    PYTHON_SETS = 2048,
    PYTHON_SET_SIZE = 4,
};

struct python_target {
    __u64 runtime; /* the address of _PyRuntime; 0 if the process has no interpreter that can be read */
    __u64 code;    /* of a function of the interpreter */
    __u16 layout[PYTHON_FIELDS];
    __u64 minor; /* of the version */
};

/* An entry of the array `python_sets`, for the PIDs with one remainder. Only user space writes it. A target
 * may be stale or half written, so each message repeats it, and user space checks that against the process.
 */
struct python_set {
    struct python_process {
        __u32 pid;  /* in kfdprof's namespace */
        __u32 rank; /* the lowest in the set is replaced first */
        struct python_target target;
    } processes[PYTHON_SET_SIZE];
};

enum python_end {
    PYTHON_WHOLE,
    PYTHON_TOO_DEEP,
    PYTHON_UNREADABLE,
    /* These two are only for a thread that user space reads. In the second, it has no frames near its stack
     * pointer. */
    PYTHON_CHANGING,
    PYTHON_NOT_NEAR,
};

enum python_frame_flag {
    PYTHON_NO_CODE = 1 << 0,
    /* As in the last frame that had code. */
    PYTHON_SAME_CODE = 1 << 1,
    PYTHON_SAME_FILE = 1 << 2,
};

struct python_text {
    __u16 size;
    __u16 width; /* the bytes of a character; 0 if the text could not be read */
};

#define PYTHON_PADDED(size) (((size) + 7ULL) & ~7ULL)

/* Followed by the function's name, the file's name and the line table, each of them padded. */
struct python_frame {
    /* If this frame is the outermost of one call of the interpreter: an address in that call's native frame.
     * Otherwise 0. */
    __u64 entry;
    __s32 offset; /* of the instruction, in bytes */
    __s32 first_line;
    struct python_text name;
    struct python_text file;
    __u32 table_size;
    __u32 flags; /* enum python_frame_flag */
};
