#!/usr/bin/env bats
# The workload `misuse` makes calls on the real driver that each have one known mistake. kfdprof's explanation of each
# errno, which it calls the meaning, must name that mistake.

bats_require_minimum_version 1.5.0
load scene
load json

# CASE | ERRNO | the kernels that must give it | what the meaning says | what it must not say
# A row with no kernels depends on timing or on the kernel's build, and applies only if the call gave its errno.
# Patterns are extended regular expressions, with `,,`
# between alternatives.
expectations() {
    cat <<'END'
open_by_32_bit_process|EPERM|all|^The process is 32-bit
open_by_32_bit_system_call|EPERM|all|64-bit process.*32-bit system call|is 32-bit
open_as_nobody|EACCES|all|permissions deny this user access
open_without_descriptors|EMFILE|all|no free file descriptor
open_with_signal|EINTR||^A signal arrived|dmesg
forked_ioctl|EBADF|all|forked child must open its own
forked_dmabuf_info|EBADF|all|another process opened
forked_mmap|EBADF|7.x|forked child must open its own
forked_mmap|EINVAL||for example after a fork|size
mmap_doorbell_size|EINVAL|all|does not match a process's doorbell area|event,,MMIO
mmap_wrong_gpu|ENODEV|all|matches none of the process's GPUs
mmap_mmio_size|EINVAL|all|^An MMIO page is mapped with a size above
mmap_events_early|EINVAL|all|no signal event yet.*no longer maps event pages|doorbell
bad_struct|EFAULT|all|^The pointer to the struct is bad|USERPTR
read_only_struct|EFAULT|all|^The struct is probably in read-only memory
unknown_number|ENOTTY|all|runtime may be newer|another device
other_device|ENOTTY|all|meant for another device|newer
ipc_export|ENOTTY|all|HSA_ENABLE_IPC_MODE_LEGACY=0
old_debugger|EPERM|all|removed this debugger interface
alloc_without_vm|ENODEV|all|not called ACQUIRE_VM
queue_without_vm|ESRCH|all|not called ACQUIRE_VM
scratch_without_vm|ENODEV|all|not called ACQUIRE_VM
acquire_negative_fd|EINVAL|all|^drm_fd is negative
acquire_closed_fd|EINVAL|all|not an open amdgpu render node|negative,,id is
acquire_other_file|EINVAL|all|not an open amdgpu render node|negative,,id is
acquire_wrong_gpu|EINVAL|all|^The GPU's id is probably wrong
acquire_parents_vm|EINVAL|all|parent process acquired it
acquire_twice|EBUSY|all|another open of the render node
policy_unknown|EINVAL|all|^default_policy or alternate_policy is unknown
policy_wrong_gpu|EINVAL|all|^The GPU's id is probably wrong
trap_wrong_gpu|EINVAL|all|^The GPU's id is probably wrong
tiles_wrong_gpu|EINVAL|all|^The GPU's id is probably wrong
smi_wrong_gpu|EINVAL|all|^The GPU's id is probably wrong
available_wrong_gpu|EINVAL|all|^The GPU's id is probably wrong
apertures_too_many|EINVAL|all|^num_of_nodes exceeds
xnack_query|EPERM||^This kernel was built without SVM|retry
xnack_with_queue|EPERM||^This kernel was built without SVM|retry
xnack_with_queue|EBUSY|7.x|once the process has a queue
alloc_size_0|EINVAL|all|^The size is 0\.$
alloc_no_kind|EINVAL|all|^The flags specify no memory type\.$
alloc_wrong_gpu|EINVAL|all|^The GPU's id is probably wrong
alloc_doorbell_size|EINVAL|all|does not match a process's doorbell area|MMIO,,USERPTR,,BAR
alloc_mmio_size|EINVAL|all|^The size of an MMIO_REMAP allocation
alloc_too_much_vram|ENOMEM|all|does not fit\. VRAM|USERPTR,,MMIO
alloc_too_much_gtt|ENOMEM|all|does not fit\. GTT|VRAM,,USERPTR
alloc_too_much_userptr|ENOMEM|all|does not fit\. USERPTR|VRAM,,GTT
alloc_over_svm|EADDRINUSE|7.x|^The range at va_addr overlaps
userptr_no_address|EINVAL|all|^A USERPTR has no host address
userptr_unmapped|EFAULT|all|is not mapped in the process|pointer to the struct
userptr_prot_none|EFAULT|all|is PROT_NONE|pointer to the struct
userptr_read_only|EPERM|all|is mapped read-only
map_no_devices|EINVAL|all|^n_devices is 0\.$
map_past_list|EINVAL|all|^n_success is above n_devices
map_bad_list|EFAULT|all|^The array at device_ids_array_ptr is unreadable
map_wrong_gpu|EINVAL|all|^The list's id at index n_success is probably wrong
map_handle_0|EINVAL|all|^The handle is probably not one
map_overlap|EINVAL|all|overlap another mapping|peer,,n_devices
map_address_0|EINVAL|all|va_addr is 0|peer,,n_devices
map_unaligned|EINVAL|all|not page-aligned|peer,,n_devices
map_past_the_end|EINVAL|all|end of the GPU's address space|peer,,n_devices
map_mmio_on_peer|EINVAL||another GPU's .*MMIO page
map_freed|ENOMEM|all|no such handle
unmap_twice|EINVAL|all|^The memory is not mapped on the GPU
unmap_freed|ENOMEM|all|no such handle
unmap_ring|EBUSY|6.12 7.x|^A queue still uses this memory
free_mapped|EBUSY|all|still mapped
free_twice|EINVAL|all|freed already
free_handle_0|EINVAL|all|^The handle is probably not one
free_event_page|EPERM|all|event page
dmabuf_info_negative_fd|EBADF|all|^dmabuf_fd is negative
dmabuf_info_closed_fd|EBADF|all|dmabuf_fd is not open
dmabuf_info_other_file|EINVAL|all|dmabuf_fd is not a dma-buf
import_closed_fd|EBADF|all|dmabuf_fd is not open
import_other_file|EINVAL|all|dmabuf_fd is not a dma-buf|id is
export_userptr|EPERM|6.12 7.x|^This is USERPTR memory
export_freed|EINVAL|6.12 7.x|no such handle
export_handle_0|EINVAL|6.12 7.x|^The handle is probably not one
svm|EPERM||built without SVM
svm_size_0|EINVAL|7.x|^The address or the size is 0
svm_unaligned|EINVAL|7.x|^The address or the size is not page-aligned
svm_unmapped|EFAULT|7.x|range is not mapped
svm_over_mapping|EADDRINUSE|7.x|mapped on a GPU without SVM
svm_short_struct|EINVAL|7.x|^The ioctl's struct size has no room
svm_unknown_op|EINVAL|7.x|^The op is unknown
svm_unknown_attribute|EINVAL|7.x|^An attribute's type is unknown
svm_wrong_gpu|EINVAL|7.x|^An attribute's GPU id is probably wrong
event_without_page|ENOMEM|7.x|not supplied an event page
event_page_no_handle|EINVAL|all|probably neither
event_page_too_small|EINVAL|all|at least 32 KiB
event_page_twice|EINVAL|all|has an event page already
event_slots|ENOSPC|all|all its signal event slots
destroy_no_event|EINVAL|all|no event with this id
set_no_event|EINVAL|all|^The process has no signal event with this id
reset_memory_event|EINVAL|all|^Only signal events
wait_no_event|EINVAL|all|does not exist
wait_bad_array|EFAULT|all|^events_ptr does not point
wait_too_many|ENOMEM|7.x|num_events is above 4,096
wait_too_many|EINVAL||does not exist
queue_percentage|EINVAL|all|^queue_percentage is above 100\.$
queue_priority|EINVAL|all|^queue_priority is above 15\.$
queue_ring_size|EINVAL|all|^ring_size is not a power of two\.$
queue_target_xcc|EINVAL|6.1|has a target XCC|above 100
queue_wrong_gpu|EINVAL|all|^The GPU's id is probably wrong
queue_type|ENOTSUPP|all|does not know the queue_type
queue_kernel_address|EFAULT|all|^One of the queue's addresses is outside user space
queue_ring_unmapped|EINVAL|6.12 7.x|not mapped on the GPU|priority,,power of two,,sdma
queue_ring_mapping_size|EINVAL|6.12 7.x|ring_size for the ring|priority,,power of two,,sdma
queue_control_stack|EINVAL|6.12 7.x|ctl_stack_size|priority,,power of two,,sdma
queue_write_pointer_unmapped|EINVAL|6.12 7.x|not mapped on the GPU|priority,,power of two,,sdma
queue_save_area_size|EINVAL|6.12 7.x|ctx_save_restore_size|priority,,power of two,,sdma
queue_eop_size|EINVAL|6.12 7.x|eop_buffer_size|priority,,power of two,,sdma
sdma_queues|ENOMEM|all|no free SDMA queue
compute_queues|ENOSPC|all|reached its queue limit on this GPU
update_priority|EINVAL|all|^queue_priority is above 15\.$
update_no_queue|EFAULT|all|^The process has no queue with this id\.$
update_ring_unmapped|EFAULT|6.12 7.x|ring is not mapped
destroy_no_queue|EINVAL|all|no queue with this id
cu_mask_count|EINVAL|all|^num_cu_mask
cu_mask_bad_array|EFAULT|all|^The array at cu_mask_ptr is unreadable
cu_mask_no_queue|EFAULT|all|^The process has no queue with this id\.$
wave_state_no_queue|EFAULT|all|no queue with this id
gws_no_queue|EINVAL|all|^The process has no queue with this id\.$
runtime_with_queue|EEXIST|6.12 7.x|before the process creates a queue
debug_no_process|ESRCH|6.12 7.x|no process with this pid
debug_not_ptracer|EPERM|6.12 7.x|^The caller is not the target's ptracer\.$
debug_not_enabled|EINVAL|6.12 7.x|debugging is not enabled|op is unknown
debug_closed_fd|EBADF|6.12 7.x|dbg_fd is not open
context_twice|EINVAL|7.x|secondary context already
context_userptr|EOPNOTSUPP|7.x|secondary context.*USERPTR
context_svm|EOPNOTSUPP|7.x|secondary context.*SVM
context_debug|EOPNOTSUPP|7.x|secondary context.*debug
END
}

# It needs no C library, which a machine may lack for 32 bits.
build_32_bit_opener() {
    "${CC:-cc}" -m32 -nostdlib -static -x assembler -o "$1" - <<'END'
    .set EXIT, 1
    .set OPEN, 5
    .set O_RDWR, 2
    .globl _start
_start:
    mov $OPEN, %eax
    mov $device, %ebx
    mov $O_RDWR, %ecx
    int $0x80
    mov $EXIT, %eax
    xor %ebx, %ebx
    int $0x80
device:
    .asciz "/dev/kfd"
END
}

# Prints "ERRNO|MEANING" for each failed call, in order. Each comes from a report of the moment when it returned.
meanings_in() {
    local from to
    "$BUILD/kfdprof" trace -r "$1" --failed --json - |
        jq -rs '.[0].time_ns as $start | .[] | select(.errno) | .time_ns + .duration_ns - $start
            | "\(. - 1)ns \(. + 1)ns"' |
        while read -r from to; do
            "$BUILD/kfdprof" -r "$1" --from "$from" --to "$to" --json - 2>/dev/null
        done | jq -r '.processes[].failures[] | "\(.errno)|\(.meaning)"'
}

setup_file() {
    new_directory
    build_32_bit_opener open32
    echo 'open_by_32_bit_process EPERM' >cases
    guest <<'END'
trap "chmod $(stat -c %a /dev/kfd) /dev/kfd" EXIT
chmod 600 /dev/kfd
kfdprof record -o misuse.kfd -- sh -c './open32 && misuse >>cases'
END
    grep -v ' OK$' cases >failed
    meanings_in misuse.kfd >meanings
    "$BUILD/kfdprof" -r misuse.kfd --all --json all.json -o all.txt
}

setup() {
    cd "$SCENE_DIR" || return
}

@test "kfdprof saw exactly the failures that the workload saw" {
    same "$(cut -d ' ' -f 2 failed)" "$(cut -d '|' -f 1 meanings)"
}

@test "this kernel refuses each call as expected" {
    local name errno kernels missing=
    while IFS='|' read -r name errno kernels _; do
        [[ $kernels == all || " $kernels " == *" ${GUEST_KERNEL%-nobtf} "* ]] || continue
        grep -qx "$name $errno" cases || missing+=" $name"
    done < <(expectations)
    same none "${missing:-none}"
}

@test "each meaning names the real cause, and no cause that the call's arguments rule out" {
    local name errno meaning wanted unwanted wrong=
    expectations >expected
    while IFS='|' read -r name errno meaning; do
        # An older kernel lacks some of the calls.
        IFS='|' read -r _ _ _ wanted unwanted < <(grep "^$name|$errno|" expected) ||
            wanted='^This driver does not have this call' unwanted=
        [[ $meaning =~ $wanted && ! (-n $unwanted && $meaning =~ ${unwanted//,,/|}) ]] ||
            wrong+="$name $errno: $meaning"$'\n'
    done < <(cut -d ' ' -f 1 failed | paste -d '|' - meanings)
    same none "${wrong:-none}"
}

@test "failures with the same ioctl and errno form one group, which lists each cause" {
    holds all.json '.processes[].failures[] | select(.ioctl == "AMDKFD_IOC_ALLOC_MEMORY_OF_GPU" and .errno == "ENOMEM")
        | .count == 3 and .meaning == .causes[0].meaning and (.causes | map(.count)) == [1, 1, 1]
        and (.causes | map(.meaning) | unique | length) == 3'
    same 3 "$(grep -c '^    1 x ALLOC_MEMORY_OF_GPU  ENOMEM ' all.txt)"
}
