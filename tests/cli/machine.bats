#!/usr/bin/env bats
# Recordings in which the wall clock was stepped, or the GPUs changed.
# node.kfd runs from 07:28:08.85 to 07:28:29.13. The processes waiter and hip-life start before the change, which comes
# about 10 s into the recording, and loader starts after it.

bats_require_minimum_version 1.5.0
load ../replay/common

DAY=2026-12-26
SECONDS_OF='def seconds: (.[:19] + "Z" | fromdate) + (.[19:-1] | "0" + . | tonumber);'

setup() {
    cd "$BATS_TEST_TMPDIR" && cp "$ROOT/tests/expected/recordings/node.kfd" . || return
    change -j $((3600 * 10 ** 9)) >ahead.kfd
    change -j -$((3600 * 10 ** 9)) >behind.kfd
}

change() {
    forge -t $((9500 * 10 ** 6)) "$@" <node.kfd
}

# Prints the output of kfdprof without its lines for steps, and with the hour of each date as 07.
unstepped() {
    kfdprof "$@" | grep -v 'clock_step\|was stepped' | sed -E "s/${DAY}T0[68]/${DAY}T07/g"
}

# calls ARGUMENT...: prints the start times of the calls in a trace.
calls() {
    kfdprof trace "$@" --json - | jq -r 'select(.type == "call") | .time_ns'
}

@test "a step changes nothing but dates" {
    for command in '' '-i 2' '-i 5 --json -' '-i 2 --csv -' '--html -' '--perfetto -' '--clock unix --perfetto -' \
        'trace' 'trace --wall-clock' 'trace --json -' 'trace --csv -' 'resources -i 5' 'threads' '--from 12 --to 20'; do
        read -ra words <<<"$command"
        kfdprof "${words[@]}" -r node.kfd >expected
        for file in ahead.kfd behind.kfd; do
            unstepped "${words[@]}" -r $file | diff expected -
        done
    done
    for file in ahead.kfd behind.kfd; do
        diff <("$BUILD/expected/live_views" top -r node.kfd -i 5) <("$BUILD/expected/live_views" top -r $file -i 5)
    done
}

@test "intervals follow the step, and the difference of their dates is still their length" {
    for case in ahead:08 behind:06; do
        holds "$SECONDS_OF"'(map(.start_time[11:13]) | .[0] == "07" and .[-1] == "'"${case#*:}"'") and
            all(.[:-1][]; (.end_time | seconds) - (.start_time | seconds) - 2 | fabs < 0.001)' -r "${case%:*}.kfd" -i 2
    done
}

@test "every output has dates by the stepped clock" {
    holds '.[0].end_time[11:19] == "08:28:29"' resources -r ahead.kfd
    holds '.[0].b.end_time[11:19] == "08:28:29"' diff node.kfd ahead.kfd
    holds '.[0].start_time[11:19] == "07:28:08" and .[-1].end_time[11:19] == "08:28:29"' trace -r ahead.kfd
    kfdprof -r ahead.kfd -i 5 | grep "^== ${DAY}T08.* to ${DAY}T08:28:29"
    kfdprof -r ahead.kfd --stats-csv - | grep "^${DAY}T08:28:08[^,]*,${DAY}T08:28:29"
    kfdprof -r ahead.kfd --html - | grep "20.3 s from ${DAY}T08:28:08"
    kfdprof trace -r ahead.kfd --wall-clock >out
    grep "^${DAY}T07.* hip-life " out
    grep "^${DAY}T08.* loader " out
    "$BUILD/expected/live_views" serve -r behind.kfd -i 5 |
        grep "^kfdprof_last_update_timestamp_seconds $(date +%s -d "${DAY}T06:28:29Z")\."
}

@test "a trace has a line for the step" {
    holds 'map(select(.type == "clock_step") | [.old_time[11:16], .new_time[11:16]]) == [["07:28", "06:28"]]' trace -r behind.kfd
    kfdprof trace -r behind.kfd | grep -E -- "-- the clock of guest was stepped from ${DAY}T07.* to ${DAY}T06"
    kfdprof trace -r behind.kfd --csv - | grep ',clock_step,'
    holds 'all(.type != "clock_step")' trace -r behind.kfd --from 15
}

@test "a process has one start date in every format, interval and window" {
    local starts='.. | objects | select(.process_start) | "\(.pid) \(.process_start)"'
    {
        kfdprof -r ahead.kfd -i 2 --json - | jq -r "$starts"
        kfdprof -r ahead.kfd --from "${DAY}T08:28:20Z" --json - | jq -r "$starts"
        kfdprof trace -r ahead.kfd --json - | jq -r "$starts"
        kfdprof resources -r ahead.kfd -i 2 --json - | jq -r "$starts"
        kfdprof threads -r ahead.kfd --json - | jq -r "$starts"
        kfdprof -r ahead.kfd -i 2 --stats-csv - | awk -F, 'NR > 1 { print $4, $5 }'
        "$BUILD/expected/live_views" serve -r ahead.kfd -i 5 | awk -F'"' '/process_start/ { print $2, $4 }'
    } | sort -u | diff - <(printf "%s ${DAY}T%s\n" 240 07:28:06.111321745Z 252 07:28:09.074304734Z 262 08:28:27.577861855Z)
}

@test "--from and --to take dates by the clock as it was at that moment" {
    calls -r node.kfd --from "${DAY}T07:28:27.7Z" --to "${DAY}T07:28:29Z" >late
    calls -r node.kfd --from "${DAY}T07:28:10.2Z" --to "${DAY}T07:28:12Z" >early
    calls -r node.kfd --from 1.35 --to "${DAY}T07:28:29Z" >across
    [[ -s late && -s early ]]
    for case in ahead:08 behind:06; do
        file=${case%:*}.kfd hour=${case#*:}
        calls -r "$file" --from "${DAY}T$hour:28:27.7Z" --to "${DAY}T$hour:28:29Z" | diff late -
        calls -r "$file" --from "${DAY}T07:28:10.2Z" --to "${DAY}T07:28:12Z" | diff early -
        calls -r "$file" --from 1.35 --to "${DAY}T$hour:28:29Z" | diff across -
        holds "map(.start_time[11:19]) == [\"$hour:28:20\", \"$hour:28:22\", \"$hour:28:24\"]" \
            -r "$file" -i 2 --from "${DAY}T$hour:28:20Z" --to "${DAY}T$hour:28:26Z"
        holds ".[0].start_time[11:19] == \"$hour:28:23\"" trace -r "$file" --from 15
    done
    calls -r ahead.kfd --from "${DAY}T07:28:10.2Z" --to "${DAY}T08:28:29Z" | diff across -
}

@test "a date that the clock skipped stands for the moment of the step" {
    calls -r ahead.kfd --to "${DAY}T08:00Z" >before
    calls -r ahead.kfd --from "${DAY}T08:00Z" >after
    [[ -s before && -s after ]]
    calls -r node.kfd | diff - <(cat before after)
    holds 'length < 7 and .[0].start_time[11:16] == "08:28"' -r ahead.kfd --from "${DAY}T08:00Z" -i 2
    run -1 kfdprof -r ahead.kfd --from "${DAY}T07:40Z" --to "${DAY}T07:50Z"
    [[ $output == *"nothing was recorded between --from and --to"*"began at ${DAY}T07:28:08"* ]]
    calls -r behind.kfd --from "${DAY}T06:00Z" --to "${DAY}T07:00Z" | diff after -
}

@test "a date that the clock showed twice is the first such moment in --from, and the last in --to" {
    change -j -$((18 * 10 ** 9)) >twice.kfd
    calls -r node.kfd --from "${DAY}T07:28:10.2Z" --to "${DAY}T07:28:29Z" >expected
    calls -r twice.kfd --from "${DAY}T07:28:10.2Z" --to "${DAY}T07:28:11Z" | diff expected -
}

@test "a merge uses each clock as it was at --from, and warns of a later step" {
    # This host's clock is an hour slow until the step.
    change -H late -l -$((3600 * 10 ** 9)) -j $((3600 * 10 ** 9)) >late.kfd
    forge -H late <node.kfd >right.kfd
    run -0 --separate-stderr kfdprof -r node.kfd -r late.kfd
    # shellcheck disable=SC2154 # run sets it
    [[ $stderr == *"the clock of late.kfd was stepped to ${DAY}T07:28:1"*"give --from a later date"* ]]
    kfdprof trace -r node.kfd -r right.kfd --from "${DAY}T07:28:20Z" >expected
    grep -q loader expected
    kfdprof trace -r node.kfd -r late.kfd --from "${DAY}T07:28:20Z" 2>err | diff expected -
    run -1 grep stepped err
}

@test "a timeline in Unix time uses the clock as it was at --from" {
    for from in 15 "${DAY}T08:28:23Z"; do
        kfdprof -r ahead.kfd --from "$from" --clock unix --perfetto - |
            jq -e '[.traceEvents[] | select(.name == "AMDKFD_IOC_GET_VERSION") | .ts / 1e6 | todate[11:16]] | unique == ["08:28"]'
    done
}

@test "a pipe cannot be searched for steps, and --from says so" {
    kfdprof -r - --from "${DAY}T07:28:10Z" < <(cat ahead.kfd) >out 2>err
    grep 'the clock of standard input was stepped to .* Save it to a file first' err
    kfdprof -r - --from "${DAY}T07:28:10Z" <ahead.kfd >out 2>err
    run -1 grep stepped err
    kfdprof -r - --from 15 < <(cat ahead.kfd) >out 2>err
    run -1 grep stepped err
    kfdprof -r ahead.kfd --from 15 | diff - out
}

@test "a GPU has its name from the moment at which it appears, and keeps it when it is gone" {
    id=$(kfdprof -r node.kfd --by gpu --json - | jq '[.processes[].gpu_id | values][0]')
    change -G "$id" >replaced.kfd
    kfdprof trace -r replaced.kfd -e 'alloc*,acquire_vm' >out
    grep "hip-life.*ACQUIRE_VM.*gpu_id=$(printf %#x "$id")(gfx90a," out
    grep "loader.*gpu_id=$(printf %#x "$id")(gfx950,0000:c2:00.1)" out
    grep 'loader.*(gfx90a,' out
}
