/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The few kernel types that the probes read. libbpf finds each field's real offset when it loads them. */
#pragma once

#include <asm/ptrace.h>
#include <asm/unistd.h>
#include <linux/bpf.h>
#include <linux/errno.h>
#include <linux/magic.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct ns_common {
    unsigned int inum;
};

struct pid_namespace {
    struct ns_common ns;
};

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[1];
};

typedef struct {
    int counter;
} atomic_t;

struct signal_struct {
    atomic_t live;
    int group_exit_code;
    struct mm_struct *oom_mm;
};

typedef struct {
    long counter;
} atomic_long_t;

struct mutex {
    atomic_long_t owner;
};

struct rw_semaphore {
    atomic_long_t owner;
};

struct mm_struct {
    struct rw_semaphore mmap_lock;
    atomic_t mm_users;
    unsigned long task_size;
    struct task_struct *owner;
};

struct interval_tree_node {
    unsigned long start;
};

struct mmu_interval_notifier {
    struct interval_tree_node interval_tree;
};

struct mmu_notifier_range {
    unsigned long start;
};

typedef struct {
    __u32 val;
} kuid_t;

typedef struct {
    __u32 val;
} kgid_t;

struct group_info {
    int ngroups;
    kgid_t gid[];
};

struct cred {
    kuid_t fsuid;
    kgid_t fsgid;
    struct group_info *group_info;
};

struct qstr {
    const unsigned char *name;
};

struct dentry {
    struct dentry *d_parent;
    struct qstr d_name;
    struct inode *d_inode;
};

struct vfsmount {
    struct dentry *mnt_root;
    int mnt_flags;
};

struct mount {
    struct mount *mnt_parent;
    struct dentry *mnt_mountpoint;
    struct vfsmount mnt;
};

struct path {
    struct vfsmount *mnt;
    struct dentry *dentry;
};

struct super_block {
    unsigned long s_magic;
};

struct inode {
    struct super_block *i_sb;
    __u32 i_rdev;
};

struct file {
    struct path f_path;
    struct inode *f_inode;
    unsigned int f_flags;
    void *private_data;
};

struct fdtable {
    unsigned int max_fds;
    struct file **fd;
};

struct files_struct {
    struct fdtable *fdt;
};

struct vm_area_struct {
    unsigned long vm_start;
    unsigned long vm_end;
    unsigned long vm_pgoff;
    unsigned long vm_flags;
    const void *vm_ops;
    struct file *vm_file;
};

struct mm_walk {
    struct vm_area_struct *vma;
};

struct thread_struct {
#ifdef __TARGET_ARCH_arm64
    struct {
        unsigned long tp_value;
    } uw;
#define THREAD_POINTER uw.tp_value
#else
    unsigned long fsbase;
#define THREAD_POINTER fsbase
#endif
};

struct kernfs_node {
    const char *name;
    __u64 id;
};

struct cgroup_subsys_state {
    struct cgroup_subsys_state *parent;
};

struct cgroup {
    struct cgroup_subsys_state self;
    struct kernfs_node *kn;
};

struct css_set {
    struct cgroup *dfl_cgrp;
};

struct task_struct {
    struct thread_struct thread;
    int pid;
    int tgid;
    int exit_code;
    unsigned int flags;
    struct task_struct *group_leader;
    struct task_struct *real_parent;
    struct pid *thread_pid;
    struct signal_struct *signal;
    struct files_struct *files;
    struct mm_struct *mm;
    const struct cred *cred;
    struct css_set *cgroups;
    const void *stack;
    __u64 start_boottime;
    unsigned long nvcsw;
    unsigned long nivcsw;
    unsigned long min_flt;
    unsigned long maj_flt;
    unsigned int __state; /* NOLINT(bugprone-reserved-identifier): the kernel's name */
    char comm[16];
};

/* Before Linux 5.5, and in RHEL 8. */
struct task_struct___old {
    __u64 real_start_time;
};

/* A system call's registers. On arm64 the result overwrites the first argument, but a copy stays. */
#ifdef __TARGET_ARCH_arm64
struct pt_regs___call {
    __u64 regs[31];
    __u64 sp;
    __u64 orig_x0;
    __s32 syscallno;
};
#define CALL_NUMBER syscallno
#define CALL_ARG1 orig_x0
#define CALL_ARG2 regs[1]
#define CALL_ARG3 regs[2]
#define SYSCALL(name) "__arm64_sys_" name
#define REGISTERS_SIZE (34 * 8)
#define IS_HUGE_ENTRY(entry) (((entry)&0x3) == 0x1)
#else
struct pt_regs___call {
    unsigned long r9;
    unsigned long dx;
    unsigned long si;
    unsigned long di;
    unsigned long orig_ax;
    unsigned long sp;
};
#define CALL_NUMBER orig_ax
#define CALL_ARG1 di
#define CALL_ARG2 si
#define CALL_ARG3 dx
#define SYSCALL(name) "__x64_sys_" name
#define REGISTERS_SIZE (21 * 8)
#define IS_HUGE_ENTRY(entry) (((entry)&0x81) == 0x81)
#endif

#pragma clang attribute pop

/* The context of perf's system call tracepoints. At entry, `ret` holds the first argument. */
struct system_call_event {
    __u64 common;
    long number;
    long ret;
};

/* Makes the compiler keep one register for a value, so that the verifier sees the bounds that follow. */
#define PIN(value) asm volatile("" : "+r"(value))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* The verifier checks a global function once, however many callers it has. In Linux 5.10 its arguments must
 * be integers. */
#define VERIFIED_ONCE __attribute__((noinline))

static __always_inline struct task_struct *current_task(void)
{
    return (struct task_struct *)bpf_get_current_task();
}

/* As the kernel last saved or set it. A C library sets it once for each thread. */
static __always_inline __u64 thread_pointer(void)
{
    const struct task_struct *task = current_task();
    return BPF_CORE_READ(task, thread.THREAD_POINTER);
}

static __always_inline const struct file *file_of(__u32 fd)
{
    const struct task_struct *task = current_task();
    const struct fdtable *table = BPF_CORE_READ(task, files, fdt);
    const struct file *file = NULL;
    if (fd < BPF_CORE_READ(table, max_fds))
        bpf_probe_read_kernel(&file, sizeof(file), BPF_CORE_READ(table, fd) + fd);
    return file;
}

/* It needs Linux 5.15. */
static __always_inline const struct pt_regs___call *current_registers(void)
{
    return (const struct pt_regs___call *)bpf_task_pt_regs(bpf_get_current_task_btf());
}

/* At a kprobe on a function's entry. libbpf has these only from version 1.2. */
static __always_inline __u32 sixth_argument(const void *context)
{
    const struct pt_regs___call *registers = context;
#ifdef __TARGET_ARCH_arm64
    return BPF_CORE_READ(registers, regs[5]);
#else
    return BPF_CORE_READ(registers, r9);
#endif
}

static __always_inline __u32 seventh_argument(const void *context)
{
    const struct pt_regs___call *registers = context;
#ifdef __TARGET_ARCH_arm64
    return BPF_CORE_READ(registers, regs[6]);
#else
    __u32 value = 0;
    bpf_probe_read_kernel(&value, sizeof(value), (const __u64 *)BPF_CORE_READ(registers, sp) + 1);
    return value;
#endif
}

/* Compares with a literal. It is a macro so that the loop is unrolled, and the literal needs no map. */
#define STARTS_WITH(text, prefix)                                                                            \
    ({                                                                                                       \
        bool matches = true;                                                                                 \
        _Pragma("unroll") for (__u32 at = 0; at < sizeof(prefix) - 1; at++) matches =                        \
            matches && (text)[at] == (prefix)[at];                                                           \
        matches;                                                                                             \
    })

/* Stands for the kernel's bpf_session_is_return, whose prototype differs between kernels. libbpf would refuse
 * the mismatch, so user/capture/attach/driver_hooks.c replaces the call when it loads the program. */
static __always_inline bool session_is_return(void *context)
{
    return (__u8)bpf_get_attach_cookie(context);
}

static __always_inline __u64 at_most(__u64 value, __u64 limit)
{
    PIN(value);
    if (value > limit)
        value = limit;
    PIN(value);
    return value;
}
