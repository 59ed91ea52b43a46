/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Reports how a GPU process ended, and the death of its child by a signal. */
#pragma once

#include <asm/signal.h>

#include "identity.h"
#include "outcome.h"

enum {
    /* In place of a siginfo, the kernel passes 0 for a signal from the current task and 1 for its own. */
    INFO_OF_KERNEL = 1,
    CODE_OF_KERNEL = 0x80,
    STATUS_SIGNAL_MASK = 0x7f,
    TASK_HAS_NOT_EXECED = 0x40, /* PF_FORKNOEXEC */
    FAULT_SIGNALS = 1 << SIGSEGV | 1 << SIGBUS,
    NOTED_SIGNALS = FAULT_SIGNALS | 1 << SIGHUP | 1 << SIGINT | 1 << SIGQUIT | 1 << SIGILL | 1 << SIGABRT |
                    1 << SIGFPE | 1 << SIGKILL | 1 << SIGTERM,
};

/* The start of a siginfo, whose layout is part of the system call interface. */
struct signal_info {
    __s32 number;
    __s32 error;
    __s32 code;
    __u64 address;
};

static __always_inline bool uses_driver(const struct task_struct *task)
{
    const __u32 host_pid = BPF_CORE_READ(task, tgid);
    if (bpf_map_lookup_elem(&processes, &host_pid))
        return true;
    const __u32 pid = pid_in_our_ns(task);
    return bpf_map_lookup_elem(&earlier_processes, &pid);
}

static __always_inline __u64 signal_key(__u32 host_pid, __u32 signal)
{
    return (__u64)host_pid << 32 | signal;
}

static __always_inline const struct wire_signal *last_signal(const struct task_struct *task, __u32 signal)
{
    const __u64 key = signal_key(BPF_CORE_READ(task, tgid), signal);
    const struct wire_signal *note = bpf_map_lookup_elem(&signals, &key);
    /* An earlier process may have had this PID. */
    return note && note->time_ns >= start_time_of(BPF_CORE_READ(task, group_leader)) ? note : NULL;
}

/* Runs in the sender. The exit hook cannot tell where a signal came from, so this notes it. */
static __always_inline int signal_sent(__u32 signal, __u64 info_address, const struct task_struct *target)
{
    if (signal > SIGTERM || !(NOTED_SIGNALS >> signal & 1) || !state.running ||
        !(uses_driver(target) || uses_driver(BPF_CORE_READ(target, real_parent))))
        return 0;
    struct signal_info info = {.code = info_address == INFO_OF_KERNEL ? CODE_OF_KERNEL : 0};
    if (info_address > INFO_OF_KERNEL)
        bpf_probe_read_kernel(&info, sizeof(info), (const void *)info_address);
    const __u32 host_pid = BPF_CORE_READ(target, tgid);
    struct wire_signal note = {.time_ns = bpf_ktime_get_boot_ns(), .origin = ORIGIN_KERNEL};
    if (info.code > 0 && info.code != CODE_OF_KERNEL && (FAULT_SIGNALS >> signal & 1)) {
        note.origin = ORIGIN_FAULT;
        note.address = info.address;
    } else if (info.code <= 0 && bpf_get_current_pid_tgid() >> 32 == host_pid) {
        /* A handler often raises its signal again, and the first sender is the one that matters. */
        if (last_signal(target, signal))
            return 0;
        note.origin = ORIGIN_ITSELF;
    } else if (info.code <= 0) {
        const struct task_struct *sender = current_task();
        note.origin = ORIGIN_PROCESS;
        note.sender_pid = pid_in_our_ns(sender);
        BPF_CORE_READ_STR_INTO(&note.sender, sender, group_leader, comm);
    }
    const __u64 key = signal_key(host_pid, signal);
    bpf_map_update_elem(&signals, &key, &note, BPF_ANY);
    return 0;
}

/* As wait(2) will report it. */
static __always_inline __u32 exit_status_of(const struct task_struct *task)
{
    const __u32 status = BPF_CORE_READ(task, signal, group_exit_code);
    return status ? status : BPF_CORE_READ(task, group_leader, exit_code);
}

static __noinline void emit_exit(const struct wire_identity *who, __u32 flags)
{
    const struct task_struct *task = current_task();
    const __u32 status = exit_status_of(task);
    const struct wire_signal *note = last_signal(task, status & STATUS_SIGNAL_MASK);
    struct wire_exit *message = bpf_ringbuf_reserve(&ring, sizeof(*message), 0);
    if (!message) {
        count_one(&state.lost_events);
        return;
    }
    message->header =
        (struct wire_header){.type = WIRE_EXIT, .time_ns = bpf_ktime_get_boot_ns(), .who = *who};
    message->status = status;
    message->flags =
        flags | (BPF_CORE_READ(task, group_leader, flags) & TASK_HAS_NOT_EXECED ? WIRE_FORKED : 0);
    if (note)
        message->signal = *note;
    else
        __builtin_memset(&message->signal, 0, sizeof(message->signal));
    if (message->signal.origin == ORIGIN_KERNEL && (status & STATUS_SIGNAL_MASK) == SIGKILL &&
        BPF_CORE_READ(task, signal, oom_mm))
        message->signal.origin = ORIGIN_OOM_KILLER;
    bpf_ringbuf_submit(message, wake_flag());
}

/* Call it in a process's last thread. `pid` is in kfdprof's namespace. */
static __always_inline void report_exit(const struct task_struct *task, __u32 pid)
{
    const __u32 host_pid = bpf_get_current_pid_tgid() >> 32;
    const bool is_earlier =
        bpf_map_lookup_elem(&earlier_processes, &pid) && !bpf_map_delete_elem(&earlier_processes, &pid);
    if (!state.running)
        return;
    struct wire_identity who;
    const struct wire_identity *known = bpf_map_lookup_elem(&processes, &host_pid);
    if (known) {
        who = *known;
        /* Several exiting threads can each see that none is left. Only one succeeds in the deletion. */
        if (!bpf_map_delete_elem(&processes, &host_pid))
            emit_exit(&who, 0);
    } else if (is_earlier || ((exit_status_of(task) & STATUS_SIGNAL_MASK) &&
                              uses_driver(BPF_CORE_READ(task, real_parent)))) {
        identify(&who, false);
        emit_exit(&who, WIRE_UNFILTERED);
    }
}
