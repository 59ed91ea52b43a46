#!/usr/bin/env bats
# Tests the making of recordings. The tests that only read a recording are in tests/cli.

bats_require_minimum_version 1.5.0

setup() {
    cd "$GUEST_SHARE" && mkdir -p "recording/$BATS_TEST_NUMBER" && cd "recording/$BATS_TEST_NUMBER" || return
}

replay() {
    "$BUILD/kfdprof" "$@"
}

# same_live_and_replayed 'VIEW AND OPTIONS' WRITER...
same_live_and_replayed() {
    local writer live=() replayed=()
    for writer in "${@:2}"; do
        live+=("--$writer" "live.$writer")
        replayed+=("--$writer" "replayed.$writer")
    done
    guest "LC_ALL=C kfdprof $1 ${live[*]} --record a.kfd -- kfdload clock=30,2 alloc=2M alloc=65G name=renamed \
        evict=madvise wait=250 fork einval=2 sleepers=2 kill || :"
    # shellcheck disable=SC2086
    LC_ALL=C replay $1 "${replayed[@]}" -r a.kfd
    for writer in "${@:2}"; do
        [ -s "live.$writer" ]
        cmp "live.$writer" "replayed.$writer"
    done
}

@test "the default view is the same live and replayed, byte for byte, with intervals and in every format" {
    same_live_and_replayed '-i 100ms' output csv stats-csv json html perfetto
    [ "$(wc -l <live.json)" -gt 2 ]
    jq -se 'map(.calls) | add > 30' live.json
}

@test "trace is the same live and replayed" {
    same_live_and_replayed 'trace --stack' output csv json folded
}

@test "resources is the same live and replayed" {
    same_live_and_replayed resources output json
}

@test "a recording of many calls is private, complete and at most 24 bytes a call, and needs no root to read" {
    run -0 --separate-stderr guest <<'END'
set -e
kfdprof record -o /tmp/hip.kfd -- kfdload queue churn=500 clock=500 poll=500,2 wait=1,100 | sed -n 's/^total //p'
stat -c '%a %s' /tmp/hip.kfd
chown nobody /tmp/hip.kfd
setpriv --reuid nobody --clear-groups --regid nogroup kfdprof -r /tmp/hip.kfd --json - | jq .calls
END
    read -r mode size <<<"${lines[1]}"
    [ "$mode" = 600 ]
    [ "${lines[2]}" = "${lines[0]}" ]
    [ "$size" -le $((24 * lines[0])) ]
}

@test "a recording remembers its filters, and shows its progress on a terminal" {
    run -3 guest "TERM=xterm script -qec 'kfdprof record -o a.kfd --failed -- kfdload version=5 einval=2 sleep=700 exit=3' /dev/null"
    [[ $output == *$'\r\033[K  2 calls in '* ]]
    [[ $output == *"Recorded 2 calls in "* ]]
    run -0 replay -r a.kfd
    [[ $output == *"a.kfd was recorded with \`--failed\`"*"2 calls in "* ]]
}

@test "a killed recorder has written out its calls, even if they do not fill a block" {
    guest <<'END'
set -e
rm -f /tmp/killed.*
kfdload await version=1000 ready=/tmp/killed.ready await >/dev/null &
load=$!
kfdprof record -o a.kfd -p $load 2>/tmp/killed.log &
recorder=$!
until grep -qs ^Tracing /tmp/killed.log; do sleep 0.05; done
kill -USR1 $load
until [ -e /tmp/killed.ready ]; do sleep 0.05; done
until kfdprof -r a.kfd -e GET_VERSION --json - 2>/dev/null | grep -q '"calls":1000'; do sleep 0.2; done
kill -KILL $recorder $load
END
    run -0 --separate-stderr replay -r a.kfd --json -
    # shellcheck disable=SC2154 # bats sets $stderr
    [[ $stderr == *"a.kfd is cut short at byte "* ]]
    jq -en 'input | .calls == 1000 and .lost.blocks == 1' <<<"$output"
}

@test "--max-size keeps the newest calls, with their process and GPUs" {
    guest 'kfdprof record -o /tmp/ring.kfd --max-size 64K --buffer-size 16M -- kfdload name=flight clock=15000 alloc=65G && cp /tmp/ring.kfd .'
    [ "$(stat -c %s ring.kfd)" -le 65536 ]
    run -0 replay -r ring.kfd --json report.json
    [[ $output == *"ring.kfd reached its --max-size"*"size=65GiB gpu_id=0x"*"(gfx90a"* ]]
    jq -en 'input | .calls > 1000 and .calls < 15000 and .lost.blocks > 0 and .processes[0].comm == "flight"' report.json
}

@test "a full disk ends the recording with an error, and what was written can be read" {
    run -1 guest <<'END'
mkdir -p /tmp/full && mount -t tmpfs -o size=64k none /tmp/full
kfdprof record -o /tmp/full/a.kfd -- kfdload version=9 sleep=1100 clock=20000
status=$?
cp /tmp/full/a.kfd . && umount /tmp/full && exit $status
END
    [[ $output == *"cannot write /tmp/full/a.kfd: No space left on device"* ]]
    replay -r a.kfd -e GET_VERSION --json - | jq -en 'input | .calls == 9'
}

@test "on each clock, a wait on the timeline lies between the program's own readings" {
    run -0 --separate-stderr guest 'kfdprof record -o a.kfd -- kfdload wait=50'
    read -r _ boot_before boot_after unix_before unix_after < <(grep '^wait ' <<<"$output")
    period=$((7889238 * 10 ** 9))
    base=$((unix_before / period * period))
    for readings in "rocprofv3 $boot_before $boot_after" "unix $unix_before $unix_after" \
        "pytorch $((unix_before - base)) $((unix_after - base))"; do
        read -r clock before after <<<"$readings"
        replay -r a.kfd --clock "$clock" --perfetto - >"$clock.json"
        read -r start duration < <(sed -nE 's/.*WAIT_EVENTS.*"ts":([0-9]+)\.([0-9]+),"dur":([0-9]+)\.([0-9]+).*/\1\2 \3\4/p' "$clock.json")
        # The two clocks cannot be read at the same instant, so the wall clock can be off by some microseconds.
        slack=$([ "$clock" = rocprofv3 ] && echo 0 || echo 100000)
        ((before - slack <= start && duration >= 49000000 && start + duration <= after + slack))
    done
    grep -q "\"baseTimeNanoseconds\":$base," pytorch.json
}
