#!/usr/bin/env bats
# Healthy programs get no warning and no error, and a short report. $ROCM is the release of ROCm.

bats_require_minimum_version 1.5.0
load scene
load json

# docs/testing.md says what was seen.
quick_waits_can_hang() {
    [[ ${ROCM:-5} == 6 && $GUEST_KERNEL == 6.1 ]]
}

setup_file() {
    local modes=(short idle gpu-bound workers streams)
    quick_waits_can_hang || modes+=(quick-waits)
    new_directory
    has_rocm || return 0
    # They run one after another, because a tracer that starts or stops makes another lose a sleeping call.
    scene <<END
profile() { kfdprof --json "\$1.json" -o "\$1.txt" -- "\${@:2}" >"\$1.out" 2>&1 || echo \$? >"\$1.status"; }
for mode in ${modes[*]}; do profile \$mode $CLIENTS/hip-job \$mode; done
profile rocminfo rocminfo
END
}

setup() {
    need_rocm
    cd "$SCENE_DIR" || return
}

# is_quiet NAME
is_quiet() {
    cat "$1.out" "$1.txt"
    [[ ! -e $1.status ]]
    holds "$1.json" '.calls > 10 and .failed == .expected_failures' 'all(.findings[]; .severity == "note")' \
        '.processes[0].exit == {code: 0, signal: null}' 'all(.processes[].failures[]; .expected)'
    [[ $(head -n 1 "$1.txt") == '1 process, '*' No problems found.'* ]]
    says "$1.txt" '^ +[0-9.]+ [mnu]?s \.\. '
    (($(wc -l <"$1.txt") <= 80 && $(LC_ALL=C.UTF-8 wc -L <"$1.txt") <= 100))
}

@test "rocminfo is healthy" {
    is_quiet rocminfo
}

@test "a short program is healthy" {
    is_quiet short
}

@test "an idle program is healthy, and only the runtime's listeners wait for long" {
    is_quiet idle
    holds idle.json '.processes[0].waits | .runtime.total_ns > 3e9 and (.application.total_ns // 0) < .runtime.total_ns / 2'
}

@test "a GPU-bound program is healthy" {
    is_quiet gpu-bound
}

@test "a program that forks workers and ends them is healthy" {
    is_quiet workers
    holds workers.json 'any(.findings[]; .rule == "killed" and .exit.signal == "SIGTERM" and .program == "hip-job"
        and .parent_pid == .exit.sender.pid and (.evidence | test("ended 3 more")))'
}

@test "a program with many streams is healthy" {
    is_quiet streams
}

@test "a program with many short waits is healthy, and the waits of both roles add up" {
    ! quick_waits_can_hang || skip "with ROCm 6 on 6.1, it can hang without kfdprof too"
    is_quiet quick-waits
    holds quick-waits.json '.processes[0] | .waits.application.calls > 0 and .waits.runtime.calls > 0
        and ([.waits[].calls] | add) == (.ioctls[] | select(.ioctl == "AMDKFD_IOC_WAIT_EVENTS").calls)'
}
