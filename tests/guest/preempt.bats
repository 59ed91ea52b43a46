#!/usr/bin/env bats
# With no option, kfdprof must lose no call, whether or not the kernel preempts system calls. These tests change that
# setting, and restore it. skipped-hooks.bats tests the attach modes that do lose calls.

bats_require_minimum_version 1.5.0
load scene
load json
load preempt
load ../fleet/tools

# compete SETTING: 16 callers and 4 CPU hogs share two CPUs while 200 calls sleep. Four views watch them.
compete() {
    local page=
    [[ $GUEST_KERNEL != 7.x ]] || page=event-page
    new_directory
    scene <<END
set_preemption $1
start report -i 100ms --json report.json
start recorder record --buffer-size 64K -o run.kfd
start serve serve
ready report recorder serve
start_hogs
kfdload $page sleepers=200 clock=$(size 60000 2000000),16 release >load.out
stop_hogs
stop report recorder
# An update can have the last call, which is sent, and still lack tallies that come with the next one.
scrape_until first '_count.*DESTROY_EVENT'
is_newer() {
    scrape_until metrics kfdprof_build_info
    [[ \$(grep ^kfdprof_last_update metrics) != "\$(grep ^kfdprof_last_update first)" ]]
}
until_true is_newer
stop serve
END
    "$BUILD/kfdprof" -r run.kfd --json recorded.json -o /dev/null
    for file in report.json recorded.json; do
        same "$(made_by_ioctl load.out)" "$(seen_by_ioctl $file)"
        same 0 "$(jq -s 'map(.lost.calls + .lost.owners) | add' $file)"
    done
    same "$(made load.out)" "$(awk '/^kfdprof_ioctl_duration_seconds_count/ { sum += $2 } END { print sum }' metrics)"
    has metrics 'kfdprof_lost_total\{kind="calls"} 0'
    echo "# $(made load.out) calls, with $(grep -ohP 'with \K[a-z-]+' report.err serve.err | xargs)" >&3
}

@test "no view loses a call on a kernel that preempts" {
    compete full
    mode=kprobe-sysexit
    [[ $GUEST_KERNEL != 7.x ]] || mode=kprobe-multi
    says report.err "with $mode\\."
    says serve.err 'with kprobe-sysexit\.'
}

@test "no view loses a call with the kernel's other setting" {
    if [[ $GUEST_KERNEL == 7.x ]]; then
        compete lazy
        says report.err 'with kprobe-multi\.'
    else
        compete voluntary
        says report.err "with $(guest '[ -e /sys/kernel/btf/amdgpu ] && echo fentry || echo kprobe')\\."
        says serve.err 'with kprobe\.'
    fi
}

@test "a kernel whose setting cannot be read is taken to preempt" {
    run -0 guest 'unshare --mount sh -c "umount -l /sys/kernel/debug; kfdprof -d 10ms"'
    [[ ${lines[0]} =~ with\ kprobe-(sysexit|multi), ]]
}
