#!/usr/bin/env bats
# The other views agree with the default view on recordings of the real runtime: a healthy HIP program, one with a
# GPU fault, and eight ranks of which one is slow.
# shellcheck disable=SC2016 # jq has variables of its own

bats_require_minimum_version 1.5.0
load ../replay/common

setup() {
    cd "$BATS_TEST_TMPDIR" && cp "$ROOT"/tests/expected/recordings/*.kfd . || return
}

# top_screen ARGUMENT...: the screen at 80 columns, with its escape codes, and a line for each of its lines.
top_screen() {
    TOP_WIDTH=80 "$BUILD/expected/live_views" top -i 1 "$@" | sed 's/\x1b\[[0-9]*;1H\x1b\[K/\n/g'
}

@test "the timeline has the report's errors and warnings, with either view and with intervals" {
    for files in freed.kfd slow-rank.kfd node.kfd 'freed.kfd -r slow-rank.kfd'; do
        read -ra words <<<"$files"
        kfdprof -r "${words[@]}" --json - | jq -c '.findings[] | select(.severity != "note")' | sort >expected
        [ -s expected ]
        kfdprof trace -r "${words[@]}" --perfetto trace.json >/dev/null
        kfdprof -r "${words[@]}" -i 2 --perfetto intervals.json >/dev/null
        for timeline in trace.json intervals.json; do
            diff expected <(jq -c '.traceEvents[] | select(.cat == "finding").args' $timeline | sort)
        done
    done
}

@test "the timeline has a fault's finding at the fault, and the signal at the exit" {
    kfdprof -r freed.kfd --perfetto - | jq -en 'input.traceEvents | def named($name): map(select(.name == $name))[0];
        named("error: GPU fault").ts == named("GPU fault").ts and named("error: GPU fault").pid == named("exit").pid and
        named("exit").args.exit.signal == "SIGABRT"'
}

@test "the timeline names ranks and listeners, and marks nothing in a healthy run" {
    kfdprof -r slow-rank.kfd --perfetto - | jq -en 'input.traceEvents |
        (map(select(.name == "process_name")) | group_by(.pid) | map(last.args.name) | sort) == [range(8) | "train.py rank \(.)"]'
    kfdprof -r healthy.kfd --perfetto - | jq -en 'input.traceEvents | all(.cat != "finding" and .args.expected != false) and
        (map(select(.args.role == "runtime").tid) | unique | length == 2) and
        (map(select(.args.role == "runtime").tid) | unique) ==
            (map(select(.name == "thread_name" and (.args.name | endswith("listener"))).tid) | sort)'
}

@test "the timeline says when it compares too few ranks" {
    run -0 --separate-stderr kfdprof -r slow-rank.kfd --max-processes 5 --perfetto timeline.json
    # shellcheck disable=SC2154 # run sets it
    [[ $stderr == *'the timeline lacks any findings of 3 processes'* ]]
    jq -e '.otherData.processes_past_max_processes == 3' timeline.json
}

@test "diff begins with a new fault, and its status stays 0" {
    run -0 kfdprof diff healthy.kfd freed.kfd
    [[ ${lines[2]} == 'New in B: 1 error.' && ${lines[3]} == 'error: GPU fault: hip-job '*' was killed by SIGABRT' ]]
    holds '.[0] | [.new_findings[] | select(.severity != "note").rule] == ["gpu_fault"] and
        [.new_faults[].place] == ["freed"] and .gone_faults == [] and (.evictions | length > 0 and all(.gone))' diff healthy.kfd freed.kfd
}

@test "diff says that a fault is gone, or that both runs have it" {
    run -0 kfdprof diff freed.kfd healthy.kfd
    [[ $output == *'No error or warning is new in B.'*$'gone in B\n  error: GPU fault'* ]]
    run -0 kfdprof diff freed.kfd freed.kfd
    [[ $output == *$'In B, as in A\n  error: GPU fault'* && $output != *'New in B'* ]]
    holds '.[0] | .new_findings + .gone_findings + .new_faults == [] and .shared_findings[0].rule == "gpu_fault"' \
        diff freed.kfd freed.kfd
}

@test "diff's text names the program and leaves the listeners out, and its JSON keeps both" {
    run -0 kfdprof diff healthy.kfd slow-rank.kfd
    [[ $output == *'Slow rank: train.py rank 5'*"B's train.py"*'Left out: the runtime'* && $output != *pt_main_thread* ]]
    waits=$(kfdprof -r healthy.kfd --json - | jq -c '.processes[0].waits | [.application.total_ns, .runtime.total_ns]')
    holds ".[0].ioctls[] | select(.wait) | [.comm, .program] == [\"pt_main_thread\", \"train.py\"] and
        [.a.total_ns - .a.runtime_total_ns, .a.runtime_total_ns] == $waits" diff healthy.kfd slow-rank.kfd
}

@test "top marks the slow rank alone, and shows every PID at 80 columns" {
    TOP_KEYS=i top_screen -r slow-rank.kfd >screen
    [ "$(grep -cE 'train.py rank [0-7] \([0-9]+\)  ' screen)" = 8 ]
    [ "$(grep -oE '! [a-z.]+ rank [0-7]' screen)" = '! train.py rank 5' ]
}

@test "top never has a mark, a colour or a long wait for a healthy program" {
    for moment in 5 12 22 32 39; do
        top_screen -r healthy.kfd --to $moment >screen
        grep -q "runtime's listeners" screen
        run -1 grep -E '!|\[1;3[13]m|\[31m|[0-9]\.[0-9]+ s' screen
    done
}

@test "top keeps a process that has died, with its signal and its finding" {
    top_screen -r freed.kfd >screen
    grep -qE '! hip-job \([0-9]+\) .* SIGABRT' screen
    grep -q 'error: GPU fault: hip-job .* was killed by SIGABRT' screen
    TOP_KEYS=$'\n' top_screen -r freed.kfd | grep -q 'Next: GPU work probably used the memory after it was freed'
}

@test "threads has a healthy program's listeners on one line, and their calls with --all" {
    run -0 kfdprof threads -r healthy.kfd --to 25
    [[ ${#lines[@]} == 2 && ${lines[1]} =~ ^"  The runtime's own listeners, which always wait: threads "[0-9]+", "[0-9]+$ ]]
    [ "$(kfdprof threads -r healthy.kfd --to 25 --all | grep -c 'a listener of the runtime, has been in this call')" = 2 ]
    holds '[.[0].processes[].threads[] | .activity, .role] == ["in_call", "runtime", "in_call", "runtime"]' \
        threads -r healthy.kfd --to 25
}

@test "serve has only expected failures and no old wait of the application for a healthy program" {
    "$BUILD/expected/live_views" serve -r healthy.kfd -i 1 --to 25 --by program >metrics
    grep -q '^kfdprof_ioctl_expected_failures_total{' metrics
    run -1 grep '^kfdprof_ioctl_unexpected_failures_total{' metrics
    grep -qx 'kfdprof_oldest_wait_seconds{program="hip-job",role="application"} 0.000000000' metrics
    grep -qx 'kfdprof_waits_in_progress{program="hip-job",role="runtime"} 2' metrics
    grep -qx 'kfdprof_ioctl_in_progress{program="hip-job",ioctl="AMDKFD_IOC_WAIT_EVENTS"} 2' metrics
}

@test "folded stacks have the listeners' time under a frame of its own" {
    kfdprof -r fault.kfd --folded out.folded --json out.json -o /dev/null
    listeners=$(awk '/^bad-dispatch;\[runtime_listener\];/ { sum += $NF } END { printf "%.0f", sum }' out.folded)
    jq -e ".processes[0].waits.runtime.total_ns == $listeners" out.json
}
