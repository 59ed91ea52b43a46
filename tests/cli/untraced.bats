#!/usr/bin/env bats
# Every output says for how long amdgpu was loaded but not traced.

load ../replay/common

SENTENCE='amdgpu was loaded during the run, and was not traced for up to 1,350 ms. Calls in that time are not counted.'

# In node.kfd, hip-life starts before the gap ends, and loader after it.
setup() {
    cd "$BATS_TEST_TMPDIR" && cp "$ROOT/tests/expected/recordings/node.kfd" . || return
    forge -t $((3 * 10 ** 9)) -u 1350 <node.kfd >gap.kfd
}

@test "every text names the untraced time" {
    for command in '-r' 'trace -r' 'threads -r' 'resources -r' 'diff node.kfd' '--html - -r' '--perfetto - -r'; do
        read -ra words <<<"$command"
        kfdprof "${words[@]}" gap.kfd >out
        grep -F "$SENTENCE" out
    done
    "$BUILD/expected/live_views" top -r gap.kfd -i 5 >out
    grep -F 'not traced for up to 1,350 ms' out
    kfdprof -r gap.kfd --csv - 2>err >/dev/null
    grep -F "$SENTENCE" err
}

@test "JSON and metrics have the untraced time, and no other loss" {
    for view in '' threads resources; do
        holds '.[0].lost | .untraced_ms == 1350 and add == 1350' $view -r gap.kfd
    done
    holds 'map(.lost.untraced_ms) | .[0] == 1350 and add == 1350 and length > 1' -r gap.kfd -i 5
    holds '.[0] | .a.lost.untraced_ms == 0 and .b.lost.untraced_ms == 1350' diff node.kfd gap.kfd
    holds 'map(select(.type == "lost") | [.what, .count]) == [["untraced_ms", 1350]]' trace -r gap.kfd
    kfdprof -r gap.kfd --perfetto - | jq -e '.otherData.lost.untraced_ms == 1350'
    "$BUILD/expected/live_views" serve -r gap.kfd -i 5 >out
    grep -Fx 'kfdprof_lost_total{kind="untraced_ms"} 1350' out
}

@test "CSV has the untraced time in a column of its own" {
    kfdprof -r gap.kfd --csv buckets.csv --stats-csv stats.csv
    for file in buckets.csv stats.csv; do
        [[ $(sqlite3 :memory: ".import --csv $file t" 'select distinct lost_calls, lost_untraced_ms from t') == '0|1350' ]]
    done
    kfdprof trace -r gap.kfd --csv trace.csv
    [[ $(sqlite3 :memory: '.import --csv trace.csv t' "select lost, lost_untraced_ms from t where type = 'lost'") == '|1350' ]]
}

@test "folded stacks end with the untraced time" {
    [ "$(kfdprof -r gap.kfd --folded - | tail -1)" = '[lost];untraced_ms=1350 0' ]
}

@test "only a process that existed during the gap has a partial ledger" {
    local lost='[.[0].processes[] | select(.gaps | index("lost")) | .comm]'
    holds "$lost == []" resources -r node.kfd
    holds "$lost"' | index("hip-life") and (index("loader") | not)' resources -r gap.kfd
}
