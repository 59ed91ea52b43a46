#!/usr/bin/env bats
# Checks in this kernel's BTF that each hooked function and tracepoint has the arguments that the probes read.
# A kprobe attaches even if they differ, so nothing else would notice a change.

bats_require_minimum_version 1.5.0
load scene

# NAME(ARGUMENTS) as a regular expression. A number is its bits, and a pointer what it points to with a star.
EXPECTED='kfd_ioctl\(file\*,32,64\)
kfd_open\(inode\*,file\*\)
kfd_mmap\(file\*,vm_area_struct\*\)
kgd2kfd_quiesce_mm\(mm_struct\*(,32)?\)
kfd_smi_event_queue_eviction\(kfd_(dev|node)\*,(32|task_struct\*),32\)
kfd_smi_event_queue_restore\(kfd_(dev|node)\*,(32|task_struct\*)\)
amdgpu_amdkfd_restore_userptr_worker\(work_struct\*\)
svm_range_restore_work\(work_struct\*\)
kgd2kfd_schedule_evict_and_restore_process\(mm_struct\*.*\)
amdgpu_evict_flags\(.*\)
amdgpu_hmm_invalidate_hsa\(mmu_interval_notifier\*,mmu_notifier_range\*,64\)
amdgpu_mn_invalidate_hsa\(mmu_interval_notifier\*,mmu_notifier_range\*,64\)
svm_range_cpu_invalidate_pagetables\(mmu_interval_notifier\*,mmu_notifier_range\*,64\)
kfd_smi_event_migration_start\(.*\)
kfd_smi_event_migration_end\(kfd_(dev|node)\*,(32|task_struct\*),64,64,32,32,32(,32)?\)
kfd_smi_event_page_fault_start\(kfd_(dev|node)\*,(32|task_struct\*),64,8,64\)
kfd_smi_event_page_fault_end\(kfd_(dev|node)\*,(32|task_struct\*),64,8\)
kfd_smi_event_unmap_from_gpu\(kfd_(dev|node)\*,(32|task_struct\*),64,64,32\)
kfd_smi_event_update_gpu_reset\(kfd_(dev|node)\*,8.*\)
vprintk_emit\(32,32,dev_printk_info\*,char\*,.*\)
console\(char\*,64\)
devcgroup_check_permission\(16,32,32,16\)
path_noexec\(path\*\)
chrdev_open\(inode\*,file\*\)
__x64_sys_ioctl\(pt_regs\*\)
__x64_sys_openat\(pt_regs\*\)
sys_enter\(pt_regs\*,64\)
sys_exit\(pt_regs\*,64\)
sched_process_fork\(task_struct\*,task_struct\*\)
sched_process_exec\(task_struct\*,32,linux_binprm\*\)
sched_process_exit\(task_struct\*.*\)
signal_generate\(32,kernel_siginfo\*,task_struct\*,32,32\)
task_rename\(task_struct\*.*\)
cgroup_attach_task\(cgroup\*.*\)
sched_switch\(8,task_struct\*,task_struct\*.*\)
sched_wakeup\(task_struct\*\)
contention_begin\(void\*,32\)
hmm_vma_walk_test\(64,64,mm_walk\*\)
hmm_vma_walk_pmd\(\(anon\)\*,64,64,mm_walk\*\)
kfd_queue_buffer_get\(amdgpu_vm\*,(void\*|64),.*\*,64\)'

# The names in the probes' sections, such as kprobe/kfd_ioctl.
hooked() {
    readelf -SW "$BUILD/bpf/probes.bpf.o" | grep -oE ' [a-z_]+(/[a-z_]+)?/[a-z0-9_]+ ' | sed 's|.*/||; s/ //' | sort -u
}

# signatures FILE...: of the hooked names, from `bpftool -j btf dump`. A tracepoint's first argument is not the probe's.
signatures() {
    python3 - "$(hooked)" "$@" <<'END'
import json, sys
types = {t["id"]: t for path in sys.argv[2:] for t in json.load(open(path))["types"]}
def plain(number):
    found = types.get(number, {"kind": "VOID", "name": "void"})
    return plain(found["type_id"]) if found["kind"] in ("TYPEDEF", "CONST", "VOLATILE", "RESTRICT", "TYPE_TAG") else found
def describe(number):
    found = plain(number)
    return plain(found["type_id"])["name"] + "*" if found["kind"] == "PTR" else str(found["size"] * 8)
names = sys.argv[1].split()
for found in types.values():
    name = found["name"].removeprefix("btf_trace_")
    if name in names and found["kind"] == "FUNC":
        arguments = types[found["type_id"]]["params"]
    elif name in names and name != found["name"]:
        arguments = types[plain(found["id"])["type_id"]]["params"][1:]
    else:
        continue
    print(f"{name}({','.join(describe(argument['type_id']) for argument in arguments)})")
END
}

# Each function whose result --why watches returns an int, or a pointer if its row says so.
watched_functions_return_errors() {
    python3 - "$BATS_TEST_DIRNAME/../../user/capture/why/checked_functions.c" ./*.json <<'END'
import json, re, sys
rows = dict(re.findall(r'\{"(\w+)", ([^}]+)\}', open(sys.argv[1]).read()))
assert list(rows) == sorted(rows)
types = {t["id"]: t for path in sys.argv[2:] for t in json.load(open(path))["types"]}
found = [t for t in types.values() if t["kind"] == "FUNC" and t["name"] in rows]
assert len(found) > 80, len(found)
for function in found:
    result = types.get(types[function["type_id"]]["ret_type_id"], {"kind": "VOID", "name": "void"})
    assert result["kind"] == "PTR" if "POINTER" in rows[function["name"]] else result["name"] == "int", function
END
}

@test "every hook has an expected signature here" {
    same "$(hooked)" "$(grep -oE '^\w+' <<<"$EXPECTED" | sort)"
}

@test "and this kernel's BTF agrees" {
    new_directory
    guest 'cp /sys/kernel/btf/vmlinux . && { [ ! -e /sys/kernel/btf/amdgpu ] || cp /sys/kernel/btf/amdgpu .; }'
    PATH=$PATH:/usr/sbin
    bpftool -j btf dump file vmlinux >vmlinux.json
    missing='^$'
    if [[ $GUEST_KERNEL != 5.10 && $GUEST_KERNEL != *-nobtf ]]; then
        bpftool -j -B vmlinux btf dump file amdgpu >amdgpu.json
        # Only Debian's 7.x is built with SVM.
        [[ $GUEST_KERNEL == 7.x ]] || missing+='|^svm_'
        [[ $GUEST_KERNEL == 6.1 ]] && missing+='|^amdgpu_hmm_|^kfd_queue_' || missing+='|^amdgpu_mn_'
    else
        missing='^(kfd|kgd2kfd|amdgpu|svm)_'
    fi
    [[ $GUEST_KERNEL != 5.10 ]] || missing+='|^contention_begin'
    signatures ./*.json >found
    same "$(hooked | grep -vE "$missing")" "$(cut -d '(' -f1 found | sort -u)"
    run -1 grep -vxE "$EXPECTED" found
    [[ ! -e amdgpu.json ]] || watched_functions_return_errors
}
