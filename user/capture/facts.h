/* What this machine and this user allow, found without loading anything into the kernel. */
#ifndef KFDPROF_CAPTURE_FACTS_H
#define KFDPROF_CAPTURE_FACTS_H

#include <stdbool.h>
#include <stdint.h>

struct facts {
    char release[72];
    bool amdgpu;
    bool kfd;
    /* CAP_SYS_ADMIN, or CAP_BPF with CAP_PERFMON. */
    bool may_trace;
    bool is_admin;
    bool user_namespace;
    /* In confidentiality mode; integrity mode allows tracing. */
    bool locked_down;
    /* Debian's and Ubuntu's kernel.perf_event_paranoid above 2, which keeps kprobes from all but root. */
    bool perf_restricted;
    bool kprobes;
    bool kernel_btf;
    bool driver_btf;
    bool ring_buffer;
    /* fexit cannot outlive its trampoline while the function sleeps. */
    bool safe_fexit;
    /* Probes may allocate map entries as they go. */
    bool growing_maps;
    /* An fexit program can find the task's user registers. */
    bool task_registers;
    /* Maps count against RLIMIT_MEMLOCK. */
    bool memlock_applies;
    uint64_t memlock_bytes;
};

void facts_find(struct facts *facts);

#endif
