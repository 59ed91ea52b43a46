#!/usr/bin/env bats
# What only the stand-in driver can do, its controls, and the workloads that need it. No tracer is involved.

bats_require_minimum_version 1.5.0
load expect

setup_file() {
    guest use-driver standin
}

teardown_file() {
    guest use-driver "$GUEST_DRIVER"
}

teardown() {
    guest standin reset
}

@test "memory: ids are reused, a map can be partial, and mapped memory cannot be freed" {
    handle=0x697d00000000
    expect "alloc=2M map=$handle,0x697d,7,0x66a4 free=$handle unmap=$handle,0x697d free=$handle map=$handle,0x697d" \
        "alloc 0 $handle .*" 'map -22 1' 'free -16' 'unmap 0 1' 'free 0' 'map -12 0'
    expect "alloc=4K alloc=4K free=$handle import=0x1000 alloc=65G" "import 0 $handle" 'alloc -12 .*'
}

@test "queues: ids start at 0, the doorbells can be mapped, and an unknown type gives ENOTSUPP" {
    expect 'queue queue=2,0x66a4 mmap=0xd9a9000000000000,8K queue=9' \
        'queue 0 0 .*' 'queue 0 1 0xd9a9000000000008' 'mmap 0' 'queue -524 .*'
}

@test "sysfs has two GPUs, and a process's totals for as long as it lives" {
    run -0 guest <<'END'
cd /sys/class/kfd/kfd
cat topology/nodes/*/gpu_id
coproc kfdload alloc=5000 queue=1 ready await
until read -r word pid <&"${COPROC[0]}" && [ "$word" = ready ]; do :; done
standin evict "$pid" 1 10000 3
cat "proc/$pid"/{vram_27005,vram_26276,queues/0/gpuid}
(($(<"proc/$pid/stats_27005/evicted_ms") >= 30)) || exit
kill -USR1 "$pid"
wait
while [ -e "proc/$pid" ]; do sleep 0.1; done
END
    [ "${lines[*]}" = '0 27005 26276 8192 0 27005' ]
}

@test "fail skips, counts and then stops" {
    expect '"standin=fail GET_VERSION EAGAIN 3 2" version=10' '.* EAGAIN 3' '.* OK 7'
}

@test "delay makes a call last at least that long" {
    expect '"standin=delay WAIT_EVENTS 80000 1" wait=0' 'wait .*'
    read -r _ before after _ <<<"${lines[0]}"
    ((after - before >= 80000000))
}

@test "a reply gives any number a result and bytes, once" {
    expect '"standin=reply 0x84 2 1=aabb" ioctl=0xc0044b84,11223344 ioctl=0xc0044b84' 'ioctl 2 11aabb44' 'ioctl -25 0+'
}

@test "a reply writes behind a pointer" {
    expect '"standin=reply WAIT_EVENTS 0 *0+64=00100000000000007d69" wait-on=0,1,2' 'fault 0x697d 0x1000'
}

@test "open can be refused" {
    run -1 guest 'standin refuse-open EINVAL && kfdload open'
    [ "$output" = 'kfdload: /dev/kfd: Invalid argument' ]
}

@test "a wrong command is refused" {
    for command in nonsense 'delay NO_SUCH 1' 'fail 1' 'reply 1 0 0=abc' 'signal 1 1' 'delay 1 1 1 1'; do
        run -1 guest standin "$command"
    done
}

@test "exceptions reach a wait; 6.1 keeps a hardware exception's data to itself" {
    expect 'event=8 "standin=fault self 0x66a4 0x7000" wait-on=0,0x40000000' 'fault 0x66a4 0x7000'
    expect 'event=3 "standin=hw-exception self 0x66a4 0 1" wait-on=0,0x40000000' 'wait-on 0'
    if [ "$GUEST_KERNEL" = 6.1 ]; then
        [[ $output != *hw-exception* ]]
    else
        [ "${lines[2]}" = 'hw-exception 0x66a4 1' ]
    fi
}

@test "an eviction calls each hook once per GPU, from a kernel worker" {
    run -0 guest <<'END'
cd /sys/kernel/tracing
echo 'p:standin/evict kfd_smi_event_queue_eviction victim=$arg2:s32 trigger=$arg3:u32' >>kprobe_events
echo 'p:standin/restore kfd_smi_event_queue_restore victim=$arg2:s32' >>kprobe_events
echo >trace
echo 1 >events/standin/enable
read -r _ pid < <(kfdload open 'standin=evict self 2 1000' ready)
echo 0 >events/standin/enable
grep -c "kworker.* victim=$pid trigger=2$" trace
grep -c "kworker.* victim=$pid$" trace
printf -- '-:standin/evict\n-:standin/restore\n' >>kprobe_events
END
    [ "${lines[*]}" = '2 2' ]
}

@test "hip-life has no failure, and frees what it allocates" {
    run -0 guest hip-life 20
    [ "$(grep -cv ' OK ' <<<"$output")" = 1 ]
    [[ $output == *'WAIT_EVENTS OK 20'*'ALLOC_MEMORY_OF_GPU OK 29'*'FREE_MEMORY_OF_GPU OK 29'* ]]
}

@test "copy-queue completes copies without a wait" {
    run -0 guest copy-queue 1000
    [[ $output =~ copies\ ([0-9]+) && $output != *WAIT_EVENTS* ]]
    ((BASH_REMATCH[1] > 1))
}

@test "bad-dispatch receives the address that it made the GPU fetch" {
    run -0 guest bad-dispatch
    [ "${lines[1]}" = 'fault 0x697d 0xdead0000b000' ]
    run -0 guest bad-dispatch past
    read -r _ _ address size <<<"${lines[0]}"
    [ "${lines[1]}" = "$(printf 'fault 0x697d %#x' $((address + size + 256)))" ]
    run -0 guest bad-dispatch freed
    read -r _ _ address size <<<"${lines[0]}"
    [ "${lines[1]}" = "$(printf 'fault 0x697d %#x' $((address + 256)))" ]
}
