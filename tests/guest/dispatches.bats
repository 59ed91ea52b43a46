#!/usr/bin/env bats
# Tests GPU kernels that fault, run long, hang or lose their interrupt. $ROCM is the release of the runtime.

bats_require_minimum_version 1.5.0
load scene
load json

FAULTS=(code wild past freed)
# With SVM the runtime registers memory at its own address, and so there is no fault.
[[ $GUEST_KERNEL == 7.x ]] || FAULTS+=(host)

setup_file() {
    new_directory
    has_rocm || return 0
    scene <<END
export HSA_DISABLE_COREDUMP_ON_EXCEPTION=1
start record record --stack --buffer-size 32M -e 'alloc_memory*,free_memory*,*map_memory*,wait_events' -o calls.kfd
start all --all --json all.json
ready record all
launch() { $CLIENTS/bad-dispatch \$1 >\$1.out 2>&1 & echo \$! >\$1.pid; }
for mode in slow hang lost-interrupt; do launch \$mode; done
for mode in ${FAULTS[*]}; do
    launch \$mode
    wait \$! 2>/dev/null || echo \$? >\$mode.status
done
wait "\$(<slow.pid)"
until_true grep -q ^address hang.out
until_true grep -q 'has ended' lost-interrupt.out
stop record all
kfdprof threads -d 500ms --json threads.json >threads.txt
kill "\$(<hang.pid)" "\$(<lost-interrupt.pid)"
chmod a+r calls.kfd
END
}

setup() {
    need_rocm
    cd "$SCENE_DIR" || return
}

# fault_of MODE: writes that run's one fault to fault.json, and its line of the trace to fault.txt.
fault_of() {
    jq ".processes[] | select(.pid == $(<"$1.pid")).faults[]" all.json >fault.json
    "$BUILD/kfdprof" trace -r calls.kfd -p "$(<"$1.pid")" | grep 'Memory exception' >fault.txt
}

@test "each fault has the address and the reason that the runtime printed as it aborted" {
    for mode in "${FAULTS[@]}"; do
        address=$(sed -n 's/^address //p' "$mode.out")
        says "$mode.out" "^Memory access fault by GPU .* on address $address\\. Reason: Page not present"
        same 134 "$(<"$mode.status")"
        fault_of "$mode"
        holds fault.json ".address == \"$address\" and .cause == \"page not present\""
    done
}

@test "a stray address of code or data is reported as near no allocation" {
    for mode in code wild; do
        fault_of $mode
        holds fault.json '.place == "unknown" and .may_be_in == [] and .related == null'
    done
    says all.txt 'near no allocation'
}

@test "a fault past an allocation or in a freed one names the allocation and its caller" {
    fault_of past
    holds fault.json '[.place, .distance, .allocation.kind, .allocation.size] == ["after", "0x0", "vram", 8388608]'
    fault_of freed
    holds fault.json '[.place, .distance, .allocation.size] == ["freed", "0x1000", 8388608]' '.allocation.freed_ns < .time_ns'
    "$BUILD/kfdprof" trace -r calls.kfd -p "$(<freed.pid)" --json - | jq 'select(.type == "fault")' >traced.json
    holds traced.json '.allocation.stack | any(.function // "" | startswith("allocate_on"))'
}

@test "a fault at the host address of registered memory is explained" {
    [[ $GUEST_KERNEL != 7.x ]] || skip "with SVM the runtime registers memory at its own address"
    fault_of host
    holds fault.json '.related | [.relation, .distance, .allocation.kind] == ["host_address", "0x400000", "userptr"]'
    says fault.txt 'This is the host address of registered memory, whose GPU address differs'
}

@test "a kernel of 1.5 s shows as waits that are no longer than the caller measured" {
    waited=$(sed -n 's/^waited //p' slow.out)
    ((waited >= 1500000000))
    "$BUILD/kfdprof" trace -r calls.kfd -p "$(<slow.pid)" --json - >slow.json
    jq -s "map(select(.type == \"call\" and .tid == .pid and .ioctl == \"AMDKFD_IOC_WAIT_EVENTS\").duration_ns) | add" slow.json >sum.json
    holds sum.json ". > 0 and . <= $waited"
}

@test "threads finds the wait for a kernel that hangs or whose interrupt is lost" {
    lacks hang.out 'has ended'
    lacks lost-interrupt.out '^waited'
    for mode in hang lost-interrupt; do
        holds threads.json ".processes[] | select(.pid == $(<$mode.pid)).threads[] | select(.tid == $(<$mode.pid))
            | .activity == \"in_call\" and .call.ioctl == \"AMDKFD_IOC_WAIT_EVENTS\" and .role == \"application\""
    done
}

@test "threads sets the runtime's listeners apart" {
    holds threads.json ".processes[] | select(.pid == $(<hang.pid)) | any(.threads[]; .role == \"runtime\")"
    says threads.txt "^  The runtime's own listeners, which always wait: thread"
}

@test "each fault is the first finding of its process, and includes the abort" {
    for mode in "${FAULTS[@]}"; do
        holds all.json "[.findings[] | select(.pid == $(<"$mode.pid") and .severity != \"note\") | [.rule, .severity, .exit.signal]]
            == [[\"gpu_fault\", \"error\", \"SIGABRT\"]]"
    done
    [[ $(sed -n 3p all.txt) == 'error: GPU fault: bad-dispatch '*' was killed by SIGABRT' ]]
}
