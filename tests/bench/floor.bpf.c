// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The least that any latency tracer must do: a hook at each end, two clock reads, and a count to prove that
 * it ran. */
#include <linux/types.h>

#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "Dual MIT/GPL";
__u64 calls;

SEC("fentry/kfd_ioctl")
int enter(void *context)
{
    bpf_ktime_get_boot_ns();
    return 0;
}

SEC("fexit/kfd_ioctl")
int leave(void *context)
{
    bpf_ktime_get_boot_ns();
    __sync_fetch_and_add(&calls, 1);
    return 0;
}
