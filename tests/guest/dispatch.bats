#!/usr/bin/env bats
# Holds the stand-in driver to the real one: these tests, which involve no tracer, must pass on both.

bats_require_minimum_version 1.5.0
load expect

VERSION_1='01000000'

@test "the version is that of the kernel's own header" {
    case $GUEST_KERNEL in
    6.1) minor=0b ;;
    6.12*) minor=11 ;;
    *) skip "the stand-in driver is built for 6.1 and 6.12" ;;
    esac
    expect ioctl=0x80084b01 "ioctl 0 $VERSION_1${minor}000000"
}

@test "only the number selects the handler: type and direction are ignored" {
    expect ioctl=0x80085a01 "ioctl 0 $VERSION_1.{8}"
    expect ioctl=0x00084b01 "ioctl 0 $VERSION_1.{8}"
}

@test "a short struct is written only up to the caller's size" {
    expect ioctl=0x80044b01,aaaaaaaabbbbbbbb "ioctl 0 ${VERSION_1}bbbbbbbb"
}

@test "a short struct is read as if zero-extended" {
    # The event type lies past the 8 bytes given, so it is 0, a signal, whose page offset is 1 << 63.
    expect ioctl=0xc0084b08,0000000000000000ffffffff08000000 'ioctl 0 0000000000000080ffffffff08000000'
}

@test "a long struct is accepted, and the tail of a read-only one is zeroed" {
    expect ioctl=0x80104b01,aaaaaaaaaaaaaaaabbbbbbbbbbbbbbbb "ioctl 0 $VERSION_1.{8}0{16}"
}

@test "an unknown number gives ENOTTY and leaves the struct alone" {
    expect ioctl=0xc0044b9f,12345678 'ioctl -25 12345678'
    expect 'ioctl=0xc0284b82 ioctl=0x4b00' 'calls UNKNOWN_0x82 ENOTTY 1' 'calls UNKNOWN_0x00 ENOTTY 1'
}

@test "the struct is copied back even when the call fails" {
    # A wait whose events are at address 8 fails with EFAULT, and sets wait_result to 2.
    expect ioctl=0xc0184b0c,080000000000000001 'ioctl -14 080{14}010{22}02000000'
}

@test "a bad pointer gives EFAULT, on the way in and on the way out" {
    expect 'bad-pointer=0x40084b09 bad-pointer=0x80084b01' \
        'calls AMDKFD_IOC_DESTROY_EVENT EFAULT 1' 'calls AMDKFD_IOC_GET_VERSION EFAULT 1'
}

@test "a forked child gets EBADF until it opens the device itself" {
    expect 'ebadf=2 spawn=3' 'calls AMDKFD_IOC_GET_VERSION EBADF 2' 'calls AMDKFD_IOC_GET_VERSION OK 3'
}

@test "signal ids start at 1, others at 0x40000000, and a freed id is reused at once" {
    expect 'event event=8 churn=5 event' 'event 0x1' 'event 0x40000000' 'event 0x2'
}

@test "255 signal events fit before the event page is mapped, and 4,095 after" {
    expect exhaust 'calls AMDKFD_IOC_CREATE_EVENT OK 255' 'calls AMDKFD_IOC_CREATE_EVENT ENOSPC 1'
    expect 'event mmap=0x8000000000000000,32K exhaust' 'mmap 0' 'calls AMDKFD_IOC_CREATE_EVENT OK 4095'
}

@test "mmap is refused for an event page that does not exist and for an unknown GPU's doorbells" {
    expect 'mmap=0x8000000000000000,32K mmap=0xc000400000000000,8K' 'mmap -22' 'mmap -19'
}

@test "state outlives close, but not exec" {
    expect 'event close event' 'event 0x2'
    expect 'event event=8 thread-exec event=8 exec wait-on=0,1' 'wait-on -22'
    [ "$(grep -c '^event 0x40000000$' <<<"$output")" = 2 ]
}

@test "a timeout is a success with wait_result 1, and lasts as long as asked" {
    expect 'event wait-on=0,1 wait=50' 'wait-on 1' 'calls AMDKFD_IOC_WAIT_EVENTS OK 2'
    read -r _ before after _ < <(grep '^wait ' <<<"$output")
    ((after - before >= 50000000))
}

@test "only an auto-reset event is consumed by a wait" {
    expect 'event=0,1 set=1 wait-on=0,1 wait-on=0,1' 'wait-on 0' 'wait-on 1'
    expect spin=20 'calls AMDKFD_IOC_WAIT_EVENTS OK 20'
}

@test "setting an event wakes every sleeper, and destroying it gives them EIO" {
    expect 'sleepers=8 release sleepers=3 abandon' \
        'calls AMDKFD_IOC_WAIT_EVENTS OK 8' 'calls AMDKFD_IOC_WAIT_EVENTS EIO 3'
}

@test "a signal ends a wait with ERESTARTSYS, and the workload counts as strace does" {
    run -0 guest <<'END'
strace -f -qq -e trace=ioctl -e signal=none -o /tmp/dispatch.strace kfdload restart=2 eintr || exit
echo "strace $(grep -c ERESTARTSYS /tmp/dispatch.strace) $(grep -c 'ioctl(.*AMDKFD_IOC' /tmp/dispatch.strace)"
END
    [[ $output == *'WAIT_EVENTS OK 1'*'WAIT_EVENTS EINTR 1'*'WAIT_EVENTS ERESTARTSYS 2'*$'total 10\nstrace 3 10' ]]
}

@test "an unknown GPU, queue or event gives EINVAL" {
    expect 'alloc=4K,1,7 map=0x700000000,7 free=0x700000000 unqueue=5 einval' \
        'alloc -22 .*' 'map -22 0' 'free -22' 'unqueue -22' 'calls AMDKFD_IOC_DESTROY_EVENT EINVAL 1'
}

@test "the deprecated debug calls give EPERM" {
    expect ioctl=0x40084b0d 'ioctl -1 0{16}'
}

@test "a process has a folder in sysfs, and node 0 is the CPU" {
    run -0 guest 'cd /sys/class/kfd/kfd; exec 3</dev/kfd; test -d proc/$$/queues && cat topology/nodes/0/gpu_id'
    [ "$output" = 0 ]
}

@test "a tracer finds kfd_ioctl, kfd_open, kfd_mmap and the eviction hooks in a module named amdgpu" {
    run -0 guest "grep -cE ' (kfd_(ioctl|open|mmap)|kfd_smi_event_queue_(eviction|restore))\s\[amdgpu\]' /proc/kallsyms"
    [ "$output" = 5 ]
}
