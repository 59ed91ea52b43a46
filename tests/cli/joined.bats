#!/usr/bin/env bats
# Tests files that have several recordings, or bytes that are not part of any.
# shellcheck disable=SC2154,SC2016 # bats sets $stderr; jq has variables of its own

bats_require_minimum_version 1.5.0
load ../replay/common
load refusals

# every_format_lacks_a_block FILE
every_format_lacks_a_block() {
    local view
    for view in "" trace threads resources; do
        kfdprof $view -r "$1" 2>&1 | grep "lacks 1 block"
    done
    for view in "" threads resources; do
        holds '.[0].lost.blocks == 1' $view -r "$1"
    done
    holds 'map(select(.type == "lost") | [.what, .count]) == [["blocks", 1]]' trace -r "$1"
    holds '.[0].b.lost.blocks == 1' diff hip.kfd "$1"
    kfdprof -r "$1" --html page.html --perfetto timeline.json --csv buckets.csv --stats-csv stats.csv >/dev/null
    grep -q "lacks 1 block" page.html
    jq -en 'input | .otherData.lost.blocks == 1 and any(.traceEvents[]; .name == "lost")' timeline.json
    [ "$(kfdprof -r "$1" --folded - | tail -1)" = '[lost];blocks=1 0' ]
    kfdprof trace -r "$1" --csv trace.csv >/dev/null
    kfdprof diff hip.kfd "$1" --csv diff.csv >/dev/null
    [ "$(sqlite3 :memory: '.import --csv buckets.csv b' '.import --csv stats.csv s' '.import --csv trace.csv t' \
        '.import --csv diff.csv d' "select distinct b.lost_blocks, s.lost_blocks, t.lost, a_lost_blocks, b_lost_blocks
        from b, s, t, d where t.type = 'lost'")" = '1|1|1|0|1' ]
}

@test "a file of joined recordings gives the same output as the separate files" {
    forge -H node2 -l 200000000 <v1.kfd >later.kfd
    cat later.kfd v1.kfd hip.kfd >joined.kfd
    holds '.[0] | .calls == 6658 and (.sources | length) == 3 and ([.lost[]] | add) == 0' -r joined.kfd
    for arguments in "" trace threads resources "-i 1s --json -" "--from 0.3 --to 1.5" "--html -" "--perfetto -"; do
        # shellcheck disable=SC2086 # the arguments are several words
        cmp <(kfdprof $arguments -r joined.kfd 2>&1) <(kfdprof $arguments -r later.kfd -r v1.kfd -r hip.kfd 2>&1)
    done
    holds '.[0] | .a.calls == 283 and .b.calls == 6658' diff v1.kfd joined.kfd
}

@test "joined recordings give the same report from standard input, whether it is a file or a pipe" {
    forge -H node2 -l 200000000 <v1.kfd >later.kfd
    cat later.kfd v1.kfd hip.kfd >joined.kfd
    holds '.[0].calls == 6658' -r - < <(cat joined.kfd)
    for view in "" threads resources; do
        kfdprof $view -r joined.kfd >file.txt
        kfdprof $view -r - <joined.kfd | cmp - file.txt
        kfdprof $view -r - < <(cat joined.kfd) | cmp - file.txt
    done
}

@test "recordings that follow each other in a pipe have the intervals of separate files" {
    forge -H node2 -l $((3500 * 10 ** 6)) <v1.kfd >later.kfd
    run -0 --separate-stderr kfdprof -r - -i 700ms < <(cat v1.kfd later.kfd)
    [ -z "$stderr" ]
    cmp <(kfdprof -r - -i 700ms --json - < <(cat v1.kfd later.kfd)) <(kfdprof -r v1.kfd -r later.kfd -i 700ms --json -)
}

@test "a recording's own intervals end with it if another follows in the pipe" {
    cp "$ROOT/tests/expected/recordings/node.kfd" .
    forge -H node2 -l $((3600 * 10 ** 9)) <node.kfd >later.kfd
    kfdprof -r node.kfd -i 5 --stats-csv alone.csv >/dev/null
    kfdprof -r - -i 5 --stats-csv both.csv < <(cat node.kfd later.kfd) >/dev/null
    grep -v ,node2, both.csv | cmp - alone.csv
    [ "$(grep ,node2, both.csv | cut -d, -f2 | sort -u | wc -l)" -gt 3 ]
}

@test "recordings that overlap in a pipe keep all their calls, with a warning if the order matters" {
    forge -H node2 -l 200000000 <v1.kfd >later.kfd
    holds 'map(.calls) | add == 566' -r - -i 300ms < <(cat later.kfd v1.kfd)
    holds 'map(select(.type == "call")) | length == 566 and last.host == "node1"' trace -r - < <(cat later.kfd v1.kfd)
    run -0 --separate-stderr kfdprof trace -r - < <(cat later.kfd v1.kfd)
    [[ $stderr == *"standard input (recording 2) began before"*"Save it to a file first."* ]]
}

@test "--to does not hide the later recordings of a pipe" {
    forge -H node2 -l 200000000 <v1.kfd >later.kfd
    forge -H node3 -l $((60 * 10 ** 9)) <v1.kfd >outside.kfd
    calls=$(kfdprof -r v1.kfd -r later.kfd --to 2026-12-25T06:29:37.5 --json - | jq .calls)
    holds ".[0] | .calls == $calls and (.sources | length) == 2" -r - --to 2026-12-25T06:29:37.5 \
        < <(cat outside.kfd v1.kfd outside.kfd later.kfd)
}

@test "--to ends the reading of a live recording whose pipe stays open" {
    forge -l $((($(date +%s) + 3600 - $(date +%s -d 2026-12-25T06:29:37Z)) * 10 ** 9)) <v1.kfd >live.kfd
    mkfifo pipe
    exec {writer}<>pipe
    cat live.kfd >&"$writer"
    timeout 60 "$BUILD/kfdprof" -r pipe --to 500ms | grep hip-life
}

@test "a later recording that cannot be read fails the run, and an earlier output stays" {
    echo earlier >out.csv
    { cat v1.kfd && printf '\x89KFDPROF\x02\0\0\0\0\0\0\0' && tail -c +17 hip.kfd; } >newer.kfd
    { cat v1.kfd && printf '\x89KFDPROF\x01\0\0\0\x01\0\0\0' && tail -c +17 hip.kfd; } >wrapped.kfd
    refuses 1 <<'END'
$ kfdprof -r newer.kfd --csv out.csv
kfdprof: newer.kfd (recording 2) is a recording of version 2.0, and this kfdprof reads version 1. Use a newer kfdprof.
$ kfdprof -r - --csv out.csv < <(cat wrapped.kfd)
kfdprof: standard input (recording 2) was recorded with --max-size, so it cannot be read from a pipe. Save it to a file first.
END
    [ "$(cat out.csv)" = earlier ]
}

@test "a recording without its file header is read after another" {
    { cat v1.kfd && tail -c +17 hip.kfd; } >joined.kfd
    holds '.[0] | .calls == 6375 and .lost.blocks == 0' -r joined.kfd
    holds '.[0] | .calls == 6375 and .lost.blocks == 0' -r - < <(cat joined.kfd)
}

@test "every format says that a recording was cut short" {
    head -c 40000 hip.kfd >cut.kfd
    run -0 --separate-stderr kfdprof -r cut.kfd
    [[ $stderr == *"cut.kfd is cut short at byte 3"* ]]
    every_format_lacks_a_block cut.kfd
}

@test "the recording after one that is cut short is read, and every format has the loss" {
    head -c 40000 hip.kfd >cut.kfd
    cat cut.kfd v1.kfd >joined.kfd
    calls=$(kfdprof -r cut.kfd --json - | jq .calls)
    holds ".[0].calls == $calls + 283" -r joined.kfd
    holds ".[0] | .calls == $calls + 283 and .lost.blocks == 1" -r - < <(cat joined.kfd)
    every_format_lacks_a_block joined.kfd
}

@test "a recording that is cut short before --from still counts as a loss, but earlier damage does not" {
    head -c 40000 hip.kfd >cut.kfd
    cp hip.kfd damaged.kfd
    printf XXXX | dd of=damaged.kfd bs=1 seek=20000 conv=notrunc status=none
    from=$(kfdprof -r <(head -c 60000 hip.kfd) --json - | jq -r .end_time)
    holds '.[0] | .calls > 0 and .lost.blocks == 1' -r cut.kfd -r hip.kfd --from "$from"
    holds '.[0] | .calls > 0 and .lost.blocks == 0' -r damaged.kfd --from "$from"
}

@test "every format says that bytes after the end were not read" {
    { cat v1.kfd && echo junk; } >junk.kfd
    run -0 --separate-stderr kfdprof -r junk.kfd
    size=$(stat -c %s v1.kfd)
    [[ $stderr == *"junk.kfd goes on past the recording's end, from byte $size to byte $((size + 5))."* ]]
    every_format_lacks_a_block junk.kfd
    holds '.[0] | .calls == 283 and .lost.blocks == 1' -r - < <(cat junk.kfd)
    holds '.[0] | .calls == 6375 and .lost.blocks == 1' -r - < <(cat junk.kfd hip.kfd)
    holds '.[0] | .calls == 283 and .lost.blocks == 1' -r - < <(cat v1.kfd && head -c 60 hip.kfd)
}
