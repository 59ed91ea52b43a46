#!/usr/bin/env bats
# kfdprof resources, and whose address a GPU fault hit, on the stand-in driver.

bats_require_minimum_version 1.5.0
load json

MIB=1048576

setup_file() {
    [ "$GUEST_DRIVER" = standin ] || guest use-driver standin
}

teardown_file() {
    [ "$GUEST_DRIVER" = standin ] || guest use-driver "$GUEST_DRIVER"
}

setup() {
    cd "$(mktemp -d -p "$GUEST_SHARE")" || return
}

@test "every kind is counted by GPU, through reused ids, a partial map and an exec; a replay agrees" {
    first=0x697d00000000
    run -0 guest "kfdprof resources --json live.json -o live.txt --record run.kfd -- kfdload alloc=1G queue exec \
        alloc=8M free=$first alloc=2M map=$first,0x66a4,7,0x697d free=$first alloc=5000,2 alloc=1M,4,0x66a4 \
        import=0x1000 svm=0x100000,2M svm=0x200000,2M queue=2,0x66a4 queue unqueue=1 events=3 event=8"
    holds live.json '.processes | length == 1' '.processes[0] | .exited and (.partial | not)'
    jq '.processes[0]' live.json >it.json
    holds it.json ".memory.vram.bytes == {live: (2 * $MIB), peak: (1024 * $MIB)}" '.memory.gtt.bytes.live == 8192' \
        ".memory.userptr.bytes.live == $MIB" '.memory.imported | .bytes == null and .count.live == 1' \
        ".memory.svm.bytes.live == 3 * $MIB" '.queues == {live: 1, peak: 2}' \
        '[.signal_events.live, .signal_limit, .other_events.live] == [3, 255, 1]' \
        "[.gpus[] | [.pci, .bytes.live, .mapped_bytes.live, .queues.live]] ==
            [[\"0000:85:00.0\", $MIB, 2 * $MIB, 1], [\"0000:c2:00.0\", 2 * $MIB + 8192, 0, 0]]" \
        ".largest[0].handle == \"$first\"" '[.oldest[].kind] == ["vram", "gtt", "userptr", "imported"]'
    grep -qE '^    VRAM +2.00 MiB +1.00 GiB +in 1 allocation$' live.txt
    guest chmod a+r run.kfd
    "$BUILD/kfdprof" resources -r run.kfd --json replay.json -o replay.txt
    cmp live.json replay.json
    cmp live.txt replay.txt
}

@test "after a late attach the ledger is partial, with the driver's totals beside it" {
    run -0 guest <<'END'
kfdload alloc=64M alloc=1M queue ready=pid await free=0x697d00000001 alloc=2M ready=changed await >/dev/null &
until [ -e pid ]; do sleep 0.1; done
kfdprof resources -p "$(<pid)" --json out.json -o out.txt 2>log &
tracer=$!
until grep -qs ^Tracing log; do sleep 0.1; done
kill -USR1 "$(<pid)"
until [ -e changed ]; do sleep 0.1; done
kill "$tracer"
wait "$tracer"
kill -USR1 "$(<pid)"
END
    holds out.json '.processes[0] | .partial and .gaps == ["late", "unseen"]' ".processes[0].bytes.live == 2 * $MIB" \
        ".processes[0].gpus[] | select(.gpu_id == 27005) | [.driver.vram_bytes, .driver.queues] == [66 * $MIB, 1]"
    grep -qF 'The ledger is partial: tracing (or --from) began after the process did' out.txt
    grep -qF 'The driver counts 66.0 MiB of VRAM and 1 queue.' out.txt
}

@test "calls that found the ring full leave the ledger partial" {
    run -0 guest <<'END'
kfdprof resources --buffer-size 4K --json out.json -- kfdload open ready=pid await churn=500 ready=changed &
until [ -e pid ]; do sleep 0.1; done
kill -STOP $!
kill -USR1 "$(<pid)"
until [ -e changed ]; do sleep 0.1; done
kill -CONT $!
wait $!
END
    holds out.json '.lost.details > 0' '.processes[0].gaps | index("lost")'
}

@test "a leak grows from report to report, and a healthy program's memory does not" {
    run -0 guest "kfdprof resources -i 500ms --json out.json -- sh -c \
        'hip-life 50 && kfdload $(printf 'alloc=1M sleep=40 %.0s' {1..40})'"
    jq -s '[.[].processes[]]' out.json >all.json
    holds all.json 'map(select(.comm == "kfdload").bytes.live) | . == sort and (unique | length) > 1' \
        "map(select(.comm == \"kfdload\" and .exited) | [.bytes.live, .byte_growth.steady]) == [[40 * $MIB, true]]" \
        'map(select(.comm == "hip-life" and .exited) | [.partial, .byte_growth.steady, .memory.vram.bytes.live,
            .queues.live, .signal_limit]) == [[false, false, 0, 0, 4095]]'
}

@test "a fault names the allocation that it ran past, or that was freed, and who made it" {
    run -0 guest 'kfdprof trace --stack --json out.json -- sh -c "bad-dispatch past && bad-dispatch freed"'
    handles=$(awk '$1 == "code" { print $2 }' <<<"$output" | jq -Rsc 'split("\n")[:-1]')
    jq -s 'map(select(.place))' out.json >faults.json
    holds faults.json 'map([.place, .distance]) == [["after", "0x100"], ["freed", "0x100"]]' \
        "map(.allocation.handle) == $handles" '.[1] | .allocation.freed_ns < .time_ns' \
        'all(.allocation.stack | map(.function) | index("gpu_allocate"))'
}
