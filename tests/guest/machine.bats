#!/usr/bin/env bats
# Steps the guest's clock under running tracers.

bats_require_minimum_version 1.5.0
load scene
load ../fleet/tools

SECONDS_OF='def seconds: (.[:19] + "Z" | fromdate) + (.[19:-1] | "0" + . | tonumber);'

# Steps the clock an hour forward and then two hours back, and starts a process under each of the three clocks,
# without waiting for the tracers. The file PHASE.clock has the guest's Unix time before that process started,
# and after serve had counted it.
step_the_clock() {
    scene <<'END'
start serve serve --by process
start report -i 1 --json report.json --csv report.csv --record run.kfd
start trace trace --wall-clock --record trace.kfd
ready serve report trace
phase() {
    date +%s >"$1.clock"
    workload "$1" version=3 ready await
    scrape_until "$1.prom" "kfdprof_ioctl_duration_seconds_count.pid=\"$(<"$1.pid")\""
    date +%s >>"$1.clock"
}
phase first
until_true grep -q "\"pid\":$(<first.pid)," report.json
date -s '+1 hour' >/dev/null
phase ahead
until_true grep -q "\"pid\":$(<ahead.pid)," report.json
date -s '-2 hours' >/dev/null
phase behind
finish first ahead behind
stop serve report trace
date -s '+1 hour' >/dev/null
END
}

# within PHASE SECONDS: the Unix time is in that phase, give or take a quarter of an hour.
within() {
    local low high
    { read -r low && read -r high; } <"$1.clock"
    ((${2%.*} > low - 900 && ${2%.*} < high + 900))
}

@test "serve's time of update follows the clock both ways, without root" {
    once step_the_clock
    for phase in first ahead behind; do
        within $phase "$(awk '/^kfdprof_last_update/ { print $2 }' $phase.prom)"
    done
}

@test "a process has one start date, from the clock under which it started" {
    once step_the_clock
    for phase in first ahead behind; do
        pid=$(<$phase.pid)
        in_metrics=$(grep -ho "pid=\"$pid\",process_start=\"[^\"]*" ./*.prom | cut -d'"' -f4 | sort -u)
        in_reports=$(jq -r ".processes[] | select(.pid == $pid) | .process_start" report.json | sort -u)
        same '1 1' "$(wc -l <<<"$in_metrics") $(wc -l <<<"$in_reports")"
        within $phase "$(date -d "$in_metrics" +%s)"
        within $phase "$(date -d "$in_reports" +%s)"
    done
    says behind.prom "pid=\"$(<first.pid)\""
}

@test "intervals keep their lengths, and their dates jump twice" {
    once step_the_clock
    jq -se "$SECONDS_OF"'map([.start_time, .end_time] | map(seconds)) | all(.[1] - .[0] | . >= 0 and . < 900) and
        ([range(1; length) as $i | (.[$i][0] - .[$i - 1][1]) / 3600 | round | select(. != 0)] == [1, -2])' report.json
}

@test "recordings with steps replay to the live output" {
    once step_the_clock
    "$BUILD/kfdprof" -r run.kfd -i 1 --json replayed.json --csv replayed.csv >replayed.txt
    for format in txt json csv; do cmp report.$format replayed.$format; done
    "$BUILD/kfdprof" trace -r trace.kfd --wall-clock | cmp - trace.txt
}
