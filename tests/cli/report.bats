#!/usr/bin/env bats
# The default view's text on recordings of real programs: the answer comes first, and a healthy job is short and quiet.

load ../replay/common

setup() {
    cd "$BATS_TEST_TMPDIR" && cp "$ROOT"/tests/expected/recordings/*.kfd . || return
    export LC_ALL=C.UTF-8
    out=$BATS_TEST_TMPDIR/out
}

@test "a healthy HIP program takes at most 80 lines of 100 columns, and eight ranks at most 150" {
    kfdprof -r healthy.kfd >"$out"
    (($(wc -l <"$out") <= 80 && $(wc -L <"$out") <= 100))
    kfdprof -r slow-rank.kfd >"$out"
    (($(wc -l <"$out") <= 150 && $(wc -L <"$out") <= 100))
}

@test "on a terminal a fault is red, and nothing in a healthy run is red or yellow" {
    TERM=xterm NO_COLOR='' script -qec "$BUILD/kfdprof -r freed.kfd" /dev/null >"$out"
    grep -qF $'\e[31m' "$out"
    TERM=xterm NO_COLOR='' script -qec "$BUILD/kfdprof -r healthy.kfd --all" /dev/null >"$out"
    [[ $(grep -c $'\e\\[3[13]m' "$out") == 0 ]]
}

@test "--summary has the findings and the tables but no histogram, and --all has a histogram for every row" {
    kfdprof -r freed.kfd --summary >"$out"
    grep -q '^error: GPU fault' "$out"
    grep -qE '^  ALLOC_MEMORY_OF_GPU +33 ' "$out"
    [[ $(grep -c 's \.\. \|Slowest' "$out") == 0 ]]
    kfdprof -r freed.kfd --all >"$out"
    [[ $(grep -cE '^  [A-Z_]+ +[0-9,]+ +[0-9]+ ' "$out") == $(grep -cE "^  [A-Z_]+( of the runtime's own listeners)?$" "$out") ]]
}

@test "--summary and --all change neither CSV nor JSON" {
    for format in --json --csv --stats-csv; do
        kfdprof -r slow-rank.kfd $format - >"$out"
        kfdprof -r slow-rank.kfd $format - --summary | cmp - "$out"
        kfdprof -r slow-rank.kfd $format - --all | cmp - "$out"
    done
}

@test "the listeners' part of the waits is the same in every format" {
    calls=$(kfdprof -r healthy.kfd --json - | jq '.processes[0].waits.runtime.calls')
    ((calls > 200))
    kfdprof -r healthy.kfd --csv "$out.buckets" --stats-csv "$out.stats" >/dev/null
    [[ $(sqlite3 :memory: ".import --csv $out.buckets t" 'select sum(runtime_count) from t') == "$calls" ]]
    [[ $(sqlite3 :memory: ".import --csv $out.stats t" 'select sum(runtime_calls) from t') == "$calls" ]]
    holds "map(select(.role == \"runtime\")) | length == $calls" trace -r healthy.kfd
    # ROCm 6.4 has two listeners, and in this program only the main thread waits otherwise.
    holds 'map(select(.ioctl == "AMDKFD_IOC_WAIT_EVENTS")) | all((.tid == .pid) == (.role == null))
        and (map(.tid) | unique | length) == 3' trace -r healthy.kfd
}

@test "the slow rank is named first if the ranks are in separate recordings" {
    for host in a b; do forge -H $host <slow-rank.kfd >"$out.$host"; done
    holds '.[0].findings | map(select(.severity != "note") | [.rule, .rank]) == [["slow_process", 5], ["slow_process", 5]]' \
        -r "$out.a" -r "$out.b"
}

@test "a report does not say that all is well if filters may hide a problem" {
    for format in -o --html; do
        kfdprof -r slow-rank.kfd --rank 5 $format - >"$out"
        grep -qF 'No problems in what passes the filters.' "$out"
    done
    kfdprof -r freed.kfd --failed >"$out"
    grep -q 'Look again without the filters' "$out"
}

@test "a released recording has no program, rank or exit" {
    holds '.[0].processes | length > 0 and all(.program == null and .rank == null and .exit == null)' -r "$ROOT/tests/expected/released/1.0/node.kfd"
}

# example FILE FIRST-LINE: prints the lines of the indented example that begins with this pattern.
example() {
    sed -n "/^    $2/,/^[^ ]/s/^    //p" "$1" | grep -vx ' *\.\.\.'
}

@test "the examples in the README and in findings.md are real output" {
    example "$ROOT/README.md" '1 process, ' >"$out.readme"
    example "$ROOT/docs/findings.md" '8 processes, ' >"$out.findings"
    (($(wc -l <"$out.readme") > 20 && $(wc -l <"$out.findings") > 5))
    diff "$out.readme" <(grep -xFf <(kfdprof -r freed.kfd) "$out.readme")
    diff "$out.findings" <(grep -xFf <(kfdprof -r slow-rank.kfd) "$out.findings")
}
