#!/usr/bin/env bats
# Tests the reading of recordings: filters, time windows, intervals, merging, damaged files and diff.
# shellcheck disable=SC2154,SC2016 # bats sets $stderr; jq has variables of its own

bats_require_minimum_version 1.5.0
load ../replay/common
load refusals

@test "the recording of version 1 still gives its output" {
    kfdprof -r v1.kfd --stats-csv - | cut -d, -f1-16 | diff - "$REPLAY/v1.stats.csv"
    kfdprof trace -r v1.kfd | diff - "$REPLAY/v1.trace.txt"
}

@test "each view gives the same output from a file and from a pipe" {
    for view in "" trace threads resources; do
        kfdprof $view -r v1.kfd >file.txt
        grep -q loader file.txt
        kfdprof $view -r - < <(cat v1.kfd) | cmp - file.txt
    done
}

@test "-p chooses a process" {
    holds '.[0].calls == 283' -r v1.kfd
    holds '.[0].calls == 11 and .[0].in_progress == 1' -r v1.kfd -p 189
    holds '[.[0].processes[].pid] == [188]' resources -r v1.kfd -p 188
}

@test "--follow adds a process's children" {
    holds '.[0].calls == 283' -r v1.kfd -p 187 --follow
}

@test "--comm chooses processes by name" {
    holds '.[0].calls == 272 and .[0].in_progress == 0' -r v1.kfd --comm hip-life
    holds '[.[].pid | numbers] | unique == [189]' trace -r v1.kfd --comm loader
}

@test "--cgroup matches whole parts of the path" {
    forge -g /slurm/job_4711/step_0 <v1.kfd >job.kfd
    holds '.[0].calls == 283' -r job.kfd --cgroup /sys/fs/cgroup/slurm/job_4711/
    holds '.[0].calls == 0' -r job.kfd --cgroup /slurm/job_47
}

@test "--cgroup takes each spelling that a live run takes" {
    forge -g /slurm/job_4711 <v1.kfd >job.kfd
    for prefix in "" 0:: /sys/fs/cgroup /sys/fs/cgroup/unified; do
        holds '.[0].calls == 283' -r job.kfd --cgroup "$prefix/slurm"
        holds '.[0].calls == 0' -r job.kfd --cgroup "$prefix/system.slice"
    done
}

@test "trace -e hides a process's open, but not the line that identifies the process" {
    holds '[.[] | select(.type == "process").pid] == [275]' trace -r "$BATS_TEST_DIRNAME/../expected/recordings/fault.kfd" -e wait_events
}

@test "-e chooses ioctls, and the report names the filter" {
    holds '.[0].calls == 50 and .[0].sources[0].filters == "-e map*"' -r v1.kfd -e 'map*'
}

@test "--failed keeps only the calls that failed" {
    holds '.[0].calls == 3 and .[0].failed == 3' -r v1.kfd --failed
}

@test "--slower-than keeps only the slow calls" {
    holds '.[0].calls == 1' -r v1.kfd --slower-than 1s
}

@test "the report says so if no process passes the filters" {
    run -0 kfdprof -r v1.kfd -p 7
    [[ $output == *"No process in v1.kfd passes"* ]]
}

@test "each call is either before --to or after --from" {
    for moment in 300ms 0.5 1s; do
        before=$(kfdprof -r v1.kfd --to $moment --json - | jq .calls)
        holds ".[0].calls > 0 and .[0].calls == 283 - $before" -r v1.kfd --from $moment
    done
}

@test "--from and --to take a time since the start, or a date" {
    kfdprof -r v1.kfd --from 400ms --to 600ms --json by-time.json >/dev/null
    [ "$(jq -r '.start_time, .end_time' by-time.json | xargs)" = \
        "2026-12-25T06:29:37.183385047Z 2026-12-25T06:29:37.383385047Z" ]
    kfdprof -r v1.kfd --from 2026-12-25T07:29:37.183385047+01:00 --to '2026-12-25 06:29:37.383385047' --json - |
        cmp - by-time.json
}

@test "a date with seconds but no minutes, or with a fraction of a minute, is refused" {
    for date in 2026-12-25:09 2026-12-25.5 2026-12-25T06:29.5; do
        run -2 kfdprof -r v1.kfd --from $date
        [[ $output == "kfdprof: --from takes "*", not '$date'."* ]]
    done
}

@test "an output never replaces a recording that is being read" {
    cp v1.kfd run.kfd
    refuses 2 <<'END'
$ kfdprof -r run.kfd -o run.kfd
kfdprof: run.kfd is named twice, and one use would destroy the other. Choose another name.
$ kfdprof -r - -o run.kfd <run.kfd
kfdprof: run.kfd is named twice, and one use would destroy the other. Choose another name.
$ kfdprof diff v1.kfd run.kfd --csv run.kfd
kfdprof: run.kfd is named twice, and one use would destroy the other. Choose another name.
$ kfdprof -r v1.kfd --html run.kfd
kfdprof: run.kfd is a recording, and this output would destroy it. Choose another name, or read it with -r.
$ kfdprof report run.kfd
kfdprof: there is no view 'report'. The report is the default, so leave that word out.
END
    cmp v1.kfd run.kfd
}

@test "a call that spans --to is in progress there, whether or not a tick saw it" {
    for moment in 500ms 1.5s; do
        holds '[.[0].processes[].in_progress[] | select(.pid == 189) | .in.timeout] == [1200]' -r v1.kfd --to $moment
    done
    run -0 kfdprof threads -r v1.kfd --to 1.5s
    [[ $output == *loader*WAIT_EVENTS* ]]
}

@test "a time window with nothing in it is refused, and an earlier output stays" {
    echo earlier >out.csv
    refuses 1 <<'END'
$ kfdprof -r v1.kfd --from 1h --csv out.csv
kfdprof: nothing was recorded between --from and --to. The capture of v1.kfd began at 2026-12-25T06:29:36.783385047Z; `kfdprof -r FILE` shows how long it is.
$ kfdprof -r v1.kfd --to 2001-01-01 --csv out.csv
kfdprof: nothing was recorded between --from and --to. The capture of v1.kfd began at 2026-12-25T06:29:36.783385047Z; `kfdprof -r FILE` shows how long it is.
END
    [ "$(cat out.csv)" = earlier ]
}

@test "a time window that ends before it begins is refused" {
    refuses 2 <<'END'
$ kfdprof -r v1.kfd --from 2s --to 1s
kfdprof: --from must be earlier than --to.
END
}

@test "a time that is not valid is refused" {
    for moment in yesterday 2026-02-30 2026-12-25T25:00 2026-12-25T06:00X; do
        run -2 kfdprof -r v1.kfd --from $moment
        [[ $output == *"--from takes a time"* ]]
    done
}

@test "intervals of any length leave no gap, and their calls add up" {
    holds 'length == 18 and (map(.calls) | add == 283) and .[1:][0].start_time == .[0].end_time' -r v1.kfd -i 100ms
    holds 'length == 1' -r v1.kfd -i 1h
    holds 'length == 4' -r v1.kfd -i 100ms --from 0.3 --to 0.7
}

@test "a call is in progress only in the intervals before it returns" {
    holds '.[150].in_progress == 1 and .[168].in_progress == 0' -r v1.kfd -i 10ms
}

@test "merged recordings have all the calls, and a finding names the slow host" {
    forge -H node2 -l 200000000 <v1.kfd >2.kfd
    forge -H node3 -e 0x18 -s 100 <v1.kfd >3.kfd
    holds '.[0] | .calls == 849 and .in_progress == 3 and (.processes | length == 6) and
        [.findings[] | select(.rule | startswith("slow_")) | .rule, .host] == ["slow_host", "node3"]' -r v1.kfd -r 2.kfd -r 3.kfd
    holds 'all(.[0].findings[]; .rule | startswith("slow_") | not)' -r v1.kfd -r 2.kfd
    holds 'map(.calls) | add == 849' -r v1.kfd -r 2.kfd -r 3.kfd -i 70ms
}

@test "a merged trace is in the order of time" {
    forge -H node2 -l 200000000 <v1.kfd >2.kfd
    holds '(map(select(.type == "start") | {(.host): (.start_time[17:-1] | tonumber * 1e9)}) | add) as $start |
        map(select(.type == "call" and .pid == 188) | $start[.host] + .time_ns + .duration_ns) | length == 544 and . == sort' \
        trace -r 2.kfd -r v1.kfd
}

@test "a merged trace with a filter has the same lines as one without, in the same order" {
    forge -H node2 -l 100000 <v1.kfd >2.kfd
    kfdprof trace -r 2.kfd -r v1.kfd --csv - | grep ',AMDKFD_IOC_MAP_.*,call,' >all.csv
    [ "$(wc -l <all.csv)" = 100 ]
    kfdprof trace -r 2.kfd -r v1.kfd -e 'map*' --csv - | grep ,call, | cmp - all.csv
}

@test "a merge reads its pipes side by side, so that no writer is blocked" {
    forge -n 100000 <hip.kfd >long.kfd
    mkfifo a b
    timeout 60 tee a <long.kfd >b 3>&- &
    timeout 60 "$BUILD/kfdprof" -r <(cat a) -r <(cat b) --json out.json >/dev/null
    [ "$(jq -c '[.calls, .lost.blocks]' out.json)" = '[200000,0]' ]
}

@test "naming one recording twice gives a warning" {
    run -0 kfdprof -r v1.kfd -r ./v1.kfd
    [[ $output == *"are the same recording"* ]]
}

@test "the time between recordings that are days apart is not reported interval by interval" {
    forge -H node2 -l $((3 * 86400 * 10 ** 9)) <v1.kfd >2.kfd
    holds 'map(.calls) == [278, 5, 0, 0, 278, 5] and map(.end_time)[:-1] == map(.start_time)[1:]' -r v1.kfd -r 2.kfd -i 1
}

@test "an interval has only the recordings that ran in it, and the page has them all" {
    forge -H node2 -l $((3500 * 10 ** 6)) <v1.kfd >2.kfd
    holds 'map([.sources[].host, .in_progress]) == [["node1", 0], ["node1", 1], [0], ["node2", 0], ["node2", 1], ["node2", 1]]' \
        -r v1.kfd -r 2.kfd -i 1 --html page.html
    grep -q 'of 2 recordings' page.html
    grep -q ' 566 calls in ' page.html
    holds '.[-1].processes | map(.host) | unique == ["node2"]' resources -r v1.kfd -r 2.kfd -i 1
    kfdprof -r v1.kfd -r 2.kfd -i 1 | grep -q '^loader (189) on node2'
}

@test "a damaged recording gives its other blocks, and says where the damage is" {
    cp hip.kfd damaged.kfd
    printf XXXX | dd of=damaged.kfd bs=1 seek=40000 conv=notrunc status=none
    run -0 --separate-stderr kfdprof -r damaged.kfd --csv -
    [[ $stderr == *"damaged.kfd is damaged from byte 3"*" to byte 4"* ]]
    holds '.[0] | .calls > 5500 and .calls < 6092 and .lost.blocks == 1' -r damaged.kfd
}

@test "a file that is not a recording is refused by name, before any output" {
    : >empty
    mkdir directory
    printf '\x89KFDPROF\x02\0\0\0\0\0\0\0' >newer
    for file in empty directory missing newer /dev/zero "$ROOT/LICENSE"; do
        run -1 --separate-stderr kfdprof -r v1.kfd -r "$file"
        [[ $stderr == *"$file"* && -z $output ]]
        run -1 kfdprof diff v1.kfd "$file"
    done
}

@test "a compressed recording is refused with a command that decompresses it" {
    for tool in gzip zstd xz bzip2 lz4; do
        $tool -c <v1.kfd >FILE
        run -1 kfdprof -r FILE
        [[ $output =~ ^"kfdprof: FILE is compressed with $tool. Decompress it first: "\`(.*)\`\.$ ]]
        bash -c "${BASH_REMATCH[1]}"
        cmp decompressed.kfd v1.kfd
    done
}

@test "an archive is refused as one, from a pipe too" {
    tar -cf all.tar v1.kfd
    python3 -m zipfile -c all.zip v1.kfd
    refuses 1 <<'END'
$ kfdprof -r all.zip
kfdprof: all.zip is a zip archive. Extract the recordings first: `unzip FILE`.
$ kfdprof -r - < <(cat all.tar)
kfdprof: standard input is a tar archive. Extract the recordings first: `tar -xf FILE`.
END
}

@test "kfdprof's own CSV, JSON and HTML are refused as reports" {
    kfdprof -r v1.kfd --csv 1.CSV --stats-csv 2.CSV --json 1.JSON --perfetto 2.JSON --html 1.HTML
    kfdprof trace -r v1.kfd --csv 3.CSV --json 3.JSON
    kfdprof diff v1.kfd v1.kfd --csv 4.CSV --json 4.JSON
    kfdprof threads -r v1.kfd --json 5.JSON
    kfdprof resources -r v1.kfd --json 6.JSON
    for file in *.CSV *.JSON *.HTML; do
        run -1 kfdprof -r "$file"
        [[ $output == "kfdprof: $file is "*"${file#*.}"*"cannot read its own reports"*"--record FILE"* ]]
    done
}

@test "a closed pipe ends a replay quietly" {
    run -0 --separate-stderr bash -c '"$BUILD/kfdprof" trace -r hip.kfd | head -1; exit ${PIPESTATUS[0]}'
    [ -z "$stderr" ]
}

@test "record refuses a --max-size that it cannot meet, before it traces" {
    refuses 2 <<'END'
$ kfdprof record -o a.kfd --max-size 1K
kfdprof: --max-size takes 64K or more.
$ kfdprof record -o - --max-size 1M
kfdprof: --max-size overwrites the oldest data, so it needs a file, not a pipe or a device.
END
    [ ! -e a.kfd ]
}

@test "diff matches processes by name, puts the largest effect first and shows new failures" {
    forge -p 1000 -e 0x18 -s 100 <v1.kfd >slow.kfd
    forge -e 0x19 -f 12 <slow.kfd >b.kfd
    holds '.[0] | (.ioctls[0] | .comm == "hip-life" and .ioctl == "AMDKFD_IOC_MAP_MEMORY_TO_GPU" and
        .change.calls == 0 and .b.total_ns == 100 * .a.total_ns and .change.total_ns == 99 * .a.total_ns) and
        [.new_failures[] | .errno, .count] == ["ENOMEM", 49]' diff v1.kfd b.kfd
    run -0 kfdprof diff v1.kfd b.kfd --csv diff.csv
    [[ $output == *"MAP_MEMORY_TO_GPU"*"x100"*"new in B"*"49 x UNMAP_MEMORY_FROM_GPU  ENOMEM"* ]]
    python3 - <<'END'
import csv
rows = list(csv.DictReader(open("diff.csv")))
assert int(rows[0]["b_total_ns"]) == 100 * int(rows[0]["a_total_ns"])
assert [(r["change_failed"], r["b_bytes"]) for r in rows if r["new_errnos"] == "ENOMEM"] == [("49", "0")]
assert all(None not in row and None not in row.values() for row in rows)
END
}

@test "diff of a recording with itself says that nothing differs" {
    run -0 kfdprof diff v1.kfd v1.kfd
    [[ $output == *"Nothing differs"* ]]
}

@test "--fail-above gives status 3 only above its threshold" {
    forge -e 0x18 -s 3 <v1.kfd >b.kfd
    run -3 kfdprof diff v1.kfd b.kfd --fail-above 199.9
    run -3 kfdprof diff v1.kfd b.kfd --fail-above 10% --json -
    run -0 kfdprof diff v1.kfd b.kfd --fail-above 200
    run -0 kfdprof diff v1.kfd b.kfd --fail-above 10 -e '!MAP*'
    run -0 kfdprof diff b.kfd v1.kfd --fail-above 0
}

@test "--fail-above takes only a plain percentage" {
    for percent in -1 ten 1e3 nan; do
        run -2 kfdprof diff v1.kfd v1.kfd --fail-above $percent
    done
}

@test "--fail-above fails if a recording has no calls or is cut short" {
    head -c 40000 hip.kfd >half.kfd
    kfdprof diff hip.kfd hip.kfd --fail-above 5
    refuses 1 <<'END'
$ kfdprof diff v1.kfd hip.kfd --fail-above 5 --comm typo -o /dev/null
No process in v1.kfd passes -p, --comm and --cgroup. `kfdprof --all -r FILE` shows the processes that it has.
No process in hip.kfd passes -p, --comm and --cgroup. `kfdprof --all -r FILE` shows the processes that it has.
kfdprof: --fail-above cannot compare: v1.kfd has no calls. Record it again, or check the filters.
END
    run -1 kfdprof diff hip.kfd half.kfd --fail-above 5
    [[ $output == *'half.kfd is incomplete'* ]]
}
