#!/usr/bin/env bats
# Tests which features each kernel allows, and that its verifier accepts every BPF program.

bats_require_minimum_version 1.5.0
load scene
load json

setup() {
    new_directory
    modes=(fentry kprobe kprobe-sysexit)
    [[ $GUEST_KERNEL != 5.10 && $GUEST_KERNEL != *-nobtf ]] || modes=(kprobe kprobe-sysexit)
    [[ $GUEST_KERNEL != 7.x ]] || modes=(kprobe-multi "${modes[@]}")
}

@test "check names the attach modes that work, and says why the others do not" {
    guest 'kfdprof check' >check.txt 2>check.err
    [ ! -s check.err ]
    for mode in "${modes[@]}"; do says check.txt "^  yes  $mode( |$)"; done
    says check.txt "^This machine can be traced, with ${modes[0]}\\.$" '^  yes  opens and mappings'
    [ "$GUEST_KERNEL" = 7.x ] || says check.txt '^  no   kprobe-multi +this kernel has no '
    [ "${modes[0]}" != kprobe ] || says check.txt '^  no   fentry +the amdgpu module has no BTF'
    if [ "$GUEST_KERNEL" = 5.10 ]; then says check.txt '^  no   evictions +unavailable: '; else says check.txt '^  yes  evictions'; fi
}

@test "a report says so if evictions cannot be seen, and not otherwise" {
    guest 'kfdprof --json report.json -o report.txt -- kfdload version=1'
    if [ "$GUEST_KERNEL" = 5.10 ]; then
        says report.txt '^Evictions are unavailable'
        holds report.json '.sources[0] | .sees_opens and (.sees_evictions | not)'
    else
        lacks report.txt unavailable
        holds report.json '.sources[0] | .sees_opens and .sees_evictions'
    fi
}

@test "kfdprof chooses the best attach mode that works" {
    run -0 guest 'kfdprof -d 10ms'
    [[ ${lines[0]} == "Tracing KFD ioctls of every process with ${modes[0]}, for 10.0 ms." ]]
    [[ $output == *'No KFD calls in '*'kfdprof threads'* ]]
}

@test "an attach mode that cannot work is refused with the reason" {
    [ "$GUEST_KERNEL" != 7.x ] || skip "every attach mode works on this kernel"
    run -1 guest 'kfdprof --attach kprobe-multi'
    [[ $output == 'kfdprof: cannot attach with kprobe-multi: this kernel has no '* ]]
    [ "${modes[0]}" = kprobe ] || return 0
    run -1 guest 'kfdprof --attach fentry'
    [[ $output == 'kfdprof: cannot attach with fentry: the amdgpu module has no BTF'* ]]
}

@test "every attach mode works with every option that adds code to the probes" {
    [[ $GUEST_KERNEL != *-nobtf ]] || modes=(kprobe)
    scene <<END
for mode in ${modes[*]}; do
    mkfifo /tmp/\$mode.gate
    start \$mode trace --attach \$mode --stack --all-ioctls --comm kfdload,x --cgroup / --slower-than 1ns --json \$mode.json \
        -- sh -c 'read -r _ <\$0; kfdload other; kfdload event-page version=1 poll=1' /tmp/\$mode.gate
done
ready ${modes[*]}
# A tracer that starts or ends can make another lose calls, so the workloads take turns.
for mode in ${modes[*]}; do
    echo >/tmp/\$mode.gate
    ended \$mode
    rm /tmp/\$mode.gate
done
END
    for mode in "${modes[@]}"; do
        says "$mode.txt" ' : ENOTTY = ioctl fd=[0-9]+ dir=R size=8 type=.K. nr=0x01 path=/dev/null$'
        holds "$mode.json" 'select(.ioctl == "AMDKFD_IOC_WAIT_EVENTS") | any(.stack[]; .function == "main")'
    done
}

@test "a low limit on locked memory is raised, or else explained" {
    run -0 guest 'ulimit -S -l 64; kfdprof -- bash -c "ulimit -l"'
    [[ $output == *$'\n64\n'* ]]
    run guest 'ulimit -l 64; setpriv --bounding-set -sys_resource kfdprof -d 10ms'
    if [ "$GUEST_KERNEL" = 5.10 ]; then
        [[ $status == 1 && $output == *'locked memory'*'ulimit -l unlimited'* ]]
    else
        [[ $status == 0 ]]
    fi
}
