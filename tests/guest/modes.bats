#!/usr/bin/env bats
# Tests counts, histograms and CSV on the real driver. $ATTACH is the attach mode. Four tracers watch one scene.

bats_require_minimum_version 1.5.0
load scene
load json
load strace

setup_file() {
    new_directory
    scene <<'END'
workload one open ready await clock=3000,3 einval=7 version=11
workload two open ready await poll=2000,2 restart=2 churn=5
start all --json all.json --csv all.csv --stats-csv stats.csv
start sent --no-tally -i 1 --json sent.json --csv sent.csv
start only -p "$(<one.pid)" --json only.json
start trace trace --comm rocminfo --json trace.json
ready all sent only trace
# When a tracer detaches, the others can lose a call in progress. So this one must not end before both workloads have.
signal STOP only
finish one two
signal CONT only
ended only
strace -f -X raw -e trace=ioctl -o rocminfo.strace rocminfo >/dev/null
strace -f -X raw -e trace=ioctl -o thunk.strace thunk-client 20 >/dev/null
kfdload name=waiter wait=50 >waiter.out
kfdload name=sleepers sleepers=1000 release >sleepers.out
signal TERM sent
stop all trace
ended sent
END
}

setup() {
    cd "$SCENE_DIR" || return
}

@test "every tracer names the attach mode, ends with status 0 and loses nothing" {
    for name in all sent only trace; do
        says $name.err "^Tracing KFD ioctls of .* with $ATTACH\\."
        same 0 "$(<$name.status)"
    done
    same 0 "$(jq -s '[.[].lost[]] | add' all.json sent.json only.json)"
}

@test "rocminfo's counts and errnos equal strace's" {
    same "$(strace_calls rocminfo.strace | counted)" "$(reported all.json rocminfo)"
}

@test "a libhsakmt program's counts and errnos equal strace's" {
    same "$(strace_calls thunk.strace | counted)" "$(reported all.json thunk-client)"
}

@test "rocminfo's trace has the order and the errnos that strace saw" {
    same "$(strace_calls rocminfo.strace)" "$(jq -r 'select(.type == "call") | "\(.cmd % 256) \(.errno // "OK")"' trace.json)"
}

@test "the trace names rocminfo's open, and its ioctl 0x82 that this driver lacks" {
    says trace.txt 'rocminfo [0-9]+/[0-9]+ : E(NOTTY|INVAL) = AMDKFD_IOC_DBG_TRAP_DEPRECATED ' ' : 0 = open path=/dev/kfd'
}

@test "a wait of 50 ms is reported as at least 50 ms, and at most what its caller measured" {
    read -r _ before after _ < <(grep '^wait ' waiter.out)
    holds all.json ".processes[] | select(.comm == \"waiter\") | .ioctls[] | select(.wait)
        | .calls == 1 and .min_ns >= 50000000 and .max_ns <= $((after - before)) and .total_ns == .max_ns"
}

@test "1,000 threads that wait at the same time are all counted" {
    says sleepers.out '^calls AMDKFD_IOC_WAIT_EVENTS OK 1000$'
    same "$(made_by_ioctl sleepers.out)" "$(seen_by_ioctl all.json '.comm == "sleepers"')"
    holds all.json '.in_progress == 0'
}

@test "-p shows one of two busy processes, and ends when it exits" {
    holds only.json "[.processes[].pid] == [$(<one.pid)]" '.failed == 7'
    same "$(made_by_ioctl one.out)" "$(seen_by_ioctl only.json)"
}

@test "system-wide tracing shows each process, with the same counts under --no-tally" {
    for name in one two; do
        same "$(made_by_ioctl $name.out)" "$(seen_by_ioctl all.json ".pid == $(<$name.pid)")"
    done
    same "$(seen_by_ioctl all.json)" "$(seen_by_ioctl sent.json)"
}

@test "a restarted wait is not a failure" {
    holds all.json ".processes[] | select(.pid == $(<two.pid))
        | .failed == 0 and (.ioctls[] | select(.wait) | .interrupted == 2)"
}

@test "the CSVs load in SQLite, and their counts sum to the calls made, with -i too" {
    calls=$(($(made one.out two.out waiter.out sleepers.out) + $(strace_calls rocminfo.strace | wc -l) + $(strace_calls thunk.strace | wc -l)))
    same "$calls" "$(sqlite3 -bail :memory: '.import --csv all.csv t' 'select sum(count) from t' 2>&1)"
    same "$calls" "$(sqlite3 -bail :memory: '.import --csv stats.csv t' 'select sum(calls) from t' 2>&1)"
    same "$calls|1" "$(sqlite3 -bail :memory: '.import --csv sent.csv t' \
        'select sum(count), count(distinct start_time) > 2 from t' 2>&1)"
}

@test "the CSV files begin with the documented columns" {
    says all.csv '^start_time,end_time,host,pid,process_start,comm,ioctl,low_ns,high_ns,count,'
    says stats.csv '^start_time,end_time,host,pid,process_start,comm,ioctl,calls,failed,total_ns,min_ns,p50_ns,p90_ns,p99_ns,p999_ns,max_ns,'
}

@test "the text has the table, the histograms and the decoded failure" {
    says only.txt "^kfdload \\($(<one.pid)\\): 3,018 calls, 7 failed$" '^  ioctl +calls +failed +total +p50 +p99 +max$' \
        '^  GET_CLOCK_COUNTERS +3,000 +0 ' ' \.\. .* (#|█){40}$' '^    7 x DESTROY_EVENT  EINVAL  event_id=9999$'
}
