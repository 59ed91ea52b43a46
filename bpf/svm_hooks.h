/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Migrations, GPU page faults and unmaps of SVM ranges. Like evictions, they can run in any task. */
#pragma once

#include "identity.h"
#include "task_notes.h"

/* The lowest bit of the time stands for `flag`. */
static __always_inline int note_svm_start(enum note_kind kind, bool flag)
{
    set_note(kind, (bpf_ktime_get_boot_ns() & ~1ULL) | flag);
    return 0;
}

/* `start_ns` is 0 for what began before the hooks were attached. */
static __always_inline int send_svm(struct wire_svm *svm, __u64 subject, __u64 start_ns)
{
    if (!state.running)
        return 0;
    svm->header.type = WIRE_SVM;
    svm->header.time_ns = start_ns ? start_ns : bpf_ktime_get_boot_ns();
    svm->header.duration_ns = start_ns ? elapsed_since(start_ns) : 0;
    const __u32 pid = identify_subject(&svm->header.who, subject);
    if (pid && settings.by_pid && !settings.pid_namespace && !is_target(pid))
        return 0;
    if (!pid || !ring_is_half_empty() || bpf_ringbuf_output(&ring, svm, sizeof(*svm), wake_flag()))
        count_one(&state.lost_svm_events);
    return 0;
}

static __always_inline int migration_ended(const struct pt_regs *registers, __u64 subject, __u64 first_page,
                                           __u64 end_page, __u32 from)
{
    struct wire_svm svm = {.kind = SVM_MIGRATION,
                           .trigger = seventh_argument(registers),
                           .first_page = first_page,
                           .pages = end_page - first_page,
                           .from = from,
                           .to = sixth_argument(registers)};
    return send_svm(&svm, subject, take_note(NOTE_MIGRATION_START));
}

static __always_inline int page_fault_ended(__u64 subject, __u64 page)
{
    const __u64 start = take_note(NOTE_PAGE_FAULT_START);
    struct wire_svm svm = {.kind = SVM_PAGE_FAULT, .trigger = start & 1, .first_page = page};
    return send_svm(&svm, subject, start);
}

/* The driver reports one unmap for each GPU that has the range, and only the first GPU's is sent. The note
 * has 32 bits for the range, 16 for that GPU, and 16 for the time in steps of 67 ms. */
static __always_inline int unmapped(__u64 device, __u64 subject, __u64 first_page, __u64 last_page,
                                    __u32 trigger)
{
    const __u16 steps_in_a_second = 15;
    const __u64 note = (__u64)hash_pointer(subject + first_page + (last_page << 20)) << 32 |
                       (hash_pointer(device) & 0xffff0000) | (__u16)(bpf_ktime_get_boot_ns() >> 26);
    const __u64 earlier = get_note(NOTE_UNMAP);
    if (earlier >> 32 == note >> 32 && earlier >> 16 != note >> 16 &&
        (__u16)(note - earlier) <= steps_in_a_second)
        return 0;
    set_note(NOTE_UNMAP, note);
    struct wire_svm svm = {
        .kind = SVM_UNMAP, .trigger = trigger, .first_page = first_page, .pages = last_page - first_page + 1};
    return send_svm(&svm, subject, 0);
}
