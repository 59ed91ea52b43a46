/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Notes that one hook leaves for a later hook in the same task. */
#pragma once

#include "base/maps.h"

enum note_kind {
    NOTE_TEARING_DOWN,
    NOTE_RESTORING,
    NOTE_INVALIDATED_ADDRESS,
    NOTE_LAST_MOVE,
    NOTE_MIGRATION_START,
    NOTE_PAGE_FAULT_START,
    NOTE_UNMAP,
};

static __always_inline __u64 note_key(enum note_kind kind)
{
    return (__u64)kind << 32 | (__u32)bpf_get_current_pid_tgid();
}

/* The current task's note, or 0. */
static __always_inline __u64 get_note(enum note_kind kind)
{
    const __u64 key = note_key(kind);
    const __u64 *note = bpf_map_lookup_elem(&task_notes, &key);
    return note ? *note : 0;
}

/* A note of 0 is removed. Returns false if the note could not be stored. */
static __always_inline bool set_note(enum note_kind kind, __u64 note)
{
    const __u64 key = note_key(kind);
    if (note)
        return !bpf_map_update_elem(&task_notes, &key, &note, BPF_ANY);
    bpf_map_delete_elem(&task_notes, &key);
    return true;
}

static __always_inline __u64 take_note(enum note_kind kind)
{
    const __u64 note = get_note(kind);
    set_note(kind, 0);
    return note;
}
