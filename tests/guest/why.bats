#!/usr/bin/env bats
# --why on the real driver: slow calls and wrong calls with one known cause each, and the debug messages that it turns on.

bats_require_minimum_version 1.5.0
load scene
load json
load causes

slow_calls() {
    scene <<'END'
echo 16 >/proc/sys/vm/nr_hugepages
traced slow --why -- slow-call mmap_lock private shared file hugetlb transparent_huge busy_cpu process_mutex
echo 0 >/proc/sys/vm/nr_hugepages
kfdprof ${ATTACH:+--attach "$ATTACH"} --why --json late.json -o late.txt -- slow-call late_page >late.out 2>late.err
# ACQUIRE_VM waits until the GPU has cleared the page tables. At this priority the driver's worker cannot run first.
traced fence --why --slower-than 10us -- chrt -f 1 sh -c 'for i in 1 2 3 4 5 6; do slow-call; done'
END
    "$BUILD/kfdprof" trace -r slow.kfd --json calls.json --csv calls.csv -o calls.txt
    # Each of the workload's own accounts gets the call that it is about.
    jq -s --slurpfile calls calls.json 'map(. as $own | {(.case): (. + first($calls[] |
        select(.type == "call" and .tid == $own.tid and .time_ns >= $own.from_ns)))}) | add' slow.out >cases.json
}

@test "a slow call's parts add up, and agree with the scheduler's and the kernel's own counts" {
    once slow_calls
    holds cases.json 'length == 8' 'all(.inside.cpu_ns + .inside.runnable_ns + .inside.blocked_ns == .duration_ns)' \
        'all(.inside | ([.sites[] | select(.kind != "cpu").total_ns] | add // 0) <= .blocked_ns)' \
        'all(.faults - .inside.minor_faults - .inside.major_faults | . >= 0 and . < 8)' \
        '.private.inside.minor_faults >= 8192' \
        '.busy_cpu | .inside.runnable_ns > .inside.cpu_ns + .inside.blocked_ns' \
        '.busy_cpu | (.inside.runnable_ns - .runnable_ns | fabs) <= .to_ns - .from_ns - .duration_ns + .runnable_ns / 20'
    holds slow.json '.lost.why_records == 0'
}

@test "time on CPU has its kernel functions, under the driver's" {
    once slow_calls
    holds cases.json '.busy_cpu.inside | ([.sites[] | select(.kind == "cpu").total_ns] | add) <= .cpu_ns' \
        '.busy_cpu.inside.sites | any(.function | test("^clear_.*page"))' \
        '.busy_cpu.inside.sites[0] | .kind == "cpu" and .driver_function == "amdgpu_hmm_range_get_pages"'
}

@test "a slow USERPTR call says what backs its range" {
    once slow_calls
    holds cases.json '[.private, .shared, .file, .hugetlb, .transparent_huge, .process_mutex | .inside.backing]
        == [["private"], ["shared"], ["file"], ["hugetlb"], ["private", "transparent_huge"], []]'
}

@test "the process's mutex, the mmap lock and a fence are told apart, with the function that waited" {
    once slow_calls
    holds cases.json '.process_mutex.inside.sites[0] | [.kind, .driver_function, .held_by.comm]
        == ["process_mutex", "kfd_ioctl_get_available_memory", "registrar"]' \
        '.mmap_lock.inside.sites[0] | .kind == "mmap_lock" and .driver_function != null' \
        '[.private, .mmap_lock | .inside.sites[].kind] | index("process_mutex") == null'
    holds fence.json '[.processes[].slow_call_sites[]] | any(.kind == "fence" and (.driver_function | startswith("amdgpu_")))'
}

@test "the report sums them for each ioctl, in every format and in a replay" {
    once slow_calls
    replays slow
    same "$(jq -c '.processes[0] | [.slow_calls, .slow_call_sites]' slow.json)" \
        "$(jq -c '.processes[0] | [.slow_calls, .slow_call_sites]' slow.replayed)"
    same "$(jq -sc 'map(select(.inside and .ioctl == "AMDKFD_IOC_ALLOC_MEMORY_OF_GPU")) | [length, (map(.inside.blocked_ns) | add)]' calls.json)" \
        "$(jq -c '.processes[0].slow_calls[] | select(.ioctl == "AMDKFD_IOC_ALLOC_MEMORY_OF_GPU") | [.count, .blocked_ns]' slow.json)"
    says slow.txt '^  Inside the slow calls' "blocked on the process's mutex in kfd_ioctl_get_available_memory"
    says calls.txt 'held by its thread registrar' 'on CPU, .* runnable, .* blocked; .* page faults; backed by shared memory'
    says slow.html 'Inside the slow calls' '<td[^>]*>the mmap lock'
    says slow.timeline '"kind":"process_mutex"'
    says calls.csv ",$(jq -r '.private.inside | "\(.cpu_ns),\(.runnable_ns),\(.blocked_ns),\(.minor_faults + .major_faults)"' cases.json)"
    for file in slow.{txt,json,html,timeline} calls.{txt,json,csv}; do lacks "$file" 'ffff[0-9a-f]{12}'; done
}

@test "a job that is slow in one call gets the cause in its finding" {
    once slow_calls
    holds late.json '.processes[0].slow_call_sites[0] | .kind == "userfaultfd" and .total_ns >= 2990000000'
    leads late.txt 'Slow call.* it was blocked on a userfaultfd handler in kfd_ioctl_map_memory_to_gpu\.'
    never_says late.txt 'mmap lock|waited for a CPU'
}

wrong_calls() {
    scene <<'END'
traced wrong --why -- misuse
END
    "$BUILD/kfdprof" trace -r wrong.kfd --failed --json failed.json -o failed.txt
}

# reason IOCTL ERRNO FUNCTION WORDS: a cause of that failure has this innermost function, and its meaning or a message has the words.
reason() {
    holds wrong.json "[.processes[].failures[] | select(.ioctl == \"AMDKFD_IOC_$1\" and .errno == \"$2\").causes[]
        | select(.example.failed_in[0].function // \"\" | test(\"^($3)\$\")) | [.meaning, .example.driver_messages[]?] | join(\" \")]
        | any(test(\"$4\"))"
}

@test "each wrong call gets the innermost function that failed, and its own reason" {
    once wrong_calls
    reason ACQUIRE_VM EINVAL kfd_ioctl_acquire_vm '^drm_fd is not an open file'
    reason ACQUIRE_VM EINVAL amdgpu_file_to_fpriv '^drm_fd is open, but'
    reason ALLOC_MEMORY_OF_GPU EINVAL kfd_ioctl_alloc_memory_of_gpu '^The size is 0'
    reason ALLOC_MEMORY_OF_GPU EINVAL amdgpu_amdkfd_gpuvm_alloc_memory_of_gpu '^The flags specify no memory type'
    reason ALLOC_MEMORY_OF_GPU EINVAL kfd_process_device_data_by_id 'no GPU with that id. The machine has 0x'
    reason ALLOC_MEMORY_OF_GPU EINVAL kfd_ioctl_alloc_memory_of_gpu '^The size does not match .* doorbell area'
    reason ACQUIRE_VM EINVAL amdgpu_amdkfd_gpuvm_acquire_process_vm 'address space is in use already'
    reason ALLOC_MEMORY_OF_GPU ENOMEM amdgpu_amdkfd_reserve_mem_limit 'does not fit'
    reason MAP_MEMORY_TO_GPU EINVAL amdgpu_vm_bo_map '^The memory.s addresses overlap'
    reason MAP_MEMORY_TO_GPU EINVAL amdgpu_vm_verify_parameters 'not a multiple of 4 KiB'
    reason MAP_MEMORY_TO_GPU EINVAL 'kfd_mem_attach|amdgpu_amdkfd_gpuvm_map_memory_to_gpu' 'a va_addr of 0'
    reason MAP_MEMORY_TO_GPU ENOMEM kfd_process_device_translate_handle '^The process has no such handle'
    reason FREE_MEMORY_OF_GPU EBUSY amdgpu_amdkfd_gpuvm_free_memory_of_gpu 'amdgpu: BO VA .* is still mapped'
    reason CREATE_EVENT EINVAL kfd_kmap_event_page\|kfd_ioctl_create_event\|kfd_event_create '^The process has an event page already'
    holds wrong.json '[.processes[].failures[] | select(.ioctl | test("CLOCK|FREE")).causes[].meaning] | all(test("no GPU with that id") | not)'
    says failed.txt '^    failed in: kfd_process_device_translate_handle \(null\) < kfd_ioctl_free_memory_of_gpu$'
    holds wrong.json '[.driver_messages[].text | select(test("still mapped"))] == []'
}

@test "each wrong buffer of a queue is named, with the size that the driver expects" {
    [[ $GUEST_KERNEL != 6.1 ]] || skip "this driver does not check a queue's buffers"
    once wrong_calls
    reason CREATE_QUEUE EINVAL amdgpu_vm_bo_lookup_mapping '^ring_base_address .* is not mapped'
    reason CREATE_QUEUE EINVAL amdgpu_vm_bo_lookup_mapping '^write_pointer_address .* is not mapped'
    reason CREATE_QUEUE EINVAL kfd_queue_buffer_get '^ring_base_address .* expected size, 8,192 bytes'
    reason CREATE_QUEUE EINVAL kfd_queue_acquire_buffers '^ctl_stack_size is .* node ctl stack size 0x'
    reason CREATE_QUEUE EINVAL kfd_queue_acquire_buffers '^ctx_save_restore_size is .* node cwsr size 0x'
    reason CREATE_QUEUE EINVAL kfd_queue_acquire_buffers '^eop_buffer_size is .* node eop buf size 0x1000'
    reason UPDATE_QUEUE EFAULT 'pqm_update_queue_properties' '^ring_base_address is not the start'
    # A job that makes only one of these calls has the reason at the top of its report.
    read -r from to < <(jq -rs '.[0].time_ns as $start | first(.[] | select(.driver_messages[0] // "" | test("ctl stack")))
        | .time_ns + .duration_ns - $start | "\(. - 1)ns \(. + 1)ns"' failed.json)
    "$BUILD/kfdprof" -r wrong.kfd --from "$from" --to "$to" -o one.txt
    leads one.txt 'ctl_stack_size is not the size .* kfd_queue_acquire_buffers.* node ctl stack size 0x'
    never_says one.txt 'Possible causes|eop_buffer_size is'
    replays wrong
    says wrong.html 'It failed in <code>[^<]*kfd_queue_acquire_buffers &(lt|#60); kfd_ioctl_create_queue'
}

@test "only the debug messages of errors are turned on, and the last run to end turns them off, however it ends" {
    new_directory
    scene <<'END'
lines_on() { grep -c '\[amdgpu\][^ ]* =p' /proc/dynamic_debug/control || true; }
only_ours_is_on() { (($(lines_on) == 1)); }
echo 'func kfd_ioctl_set_cu_mask format "cannot be 0" +p' >/proc/dynamic_debug/control
start first --why
start second --why
ready first second
dmesg -C
kfdload alloc=1M queue clock=100 >/dev/null
dmesg -t >healthy.log
lines_on >counts
stop first
lines_on >>counts
signal SEGV second
ended second
lines_on >>counts

start killed --why
ready killed
signal KILL killed
ended killed 2>/dev/null
until_true only_ours_is_on

start both --why
ready both
pid=$(</tmp/both.tracer)
kill -KILL $(</proc/$pid/task/$pid/children) $pid
ended both 2>/dev/null
lines_on >>counts
kfdprof -d 0.1 >/dev/null 2>next.err
lines_on >>counts
echo 'module amdgpu -p' >/proc/dynamic_debug/control
END
    count=$(head -n 1 counts)
    ((count > 20 && count < 100))
    same "$count $count 1 $count 1" "$(xargs <counts)"
    says first.err "^--why has turned on $count debug messages of amdgpu"
    says next.err "^Turned off $((count - 1)) debug messages of amdgpu that a killed run"
    run -1 grep amdgpu healthy.log
}
