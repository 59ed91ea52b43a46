#!/usr/bin/env bats
# Holds `kfdprof trace` to what the program in decode/ says of its own calls. It runs on the 6.1 and 6.12 guests.

bats_require_minimum_version 1.5.0

# trace_into NAME SUITE...
trace_into() {
    guest "mkdir -p /tmp/$1 && cd /tmp/$1 &&
        kfdprof trace --json trace.json --csv trace.csv -o trace.txt -- decode ${*:2} >expected.json &&
        cp -r /tmp/$1 '$GUEST_SHARE/'"
}

setup_file() {
    MAKEFLAGS='' make -s -C "$BATS_TEST_DIRNAME/../.." BUILD="$BUILD" "$BUILD/guest/decode"
    [[ $GUEST_DRIVER == standin ]] || trace_into decode-real odd
    guest use-driver standin
    trace_into decode-standin ioctls arrays odd
}

teardown_file() {
    guest use-driver "$GUEST_DRIVER"
}

# agrees standin|real LABEL...
agrees() {
    local folder=$GUEST_SHARE/decode-$1 label
    for label in "${@:2}"; do
        run -0 jq -nr --arg case "$label" --slurpfile trace "$folder/trace.json" \
            --slurpfile expected "$folder/expected.json" -f "$BATS_TEST_DIRNAME/decode/compare.jq"
        [[ -z $output ]] || {
            echo "$label: $output"
            return 1
        }
    done
}

ODD=('short struct' 'long struct' 'wrong type' 'unknown number' 'bad pointer' 'not resident' 'huge count'
    ENOTSUPP ERESTARTSYS 'many events')

@test "every field of every ioctl is decoded as the caller's own struct says" {
    agrees standin fields
}

@test "every known ioctl, and every field of each, has such a test" {
    "$BUILD/kfdprof" list --json - >"$BATS_TEST_TMPDIR/list.json"
    # shellcheck disable=SC2016 # these variables are jq's
    run -0 jq -r --slurpfile expected "$GUEST_SHARE/decode-standin/expected.json" '
        if .ioctls | length < 48 then "the list is short" else .ioctls[] end | .ioctl as $ioctl
        | [$expected[] | select(.["label"] == "fields" and .ioctl == $ioctl)] as $tests
        | [.fields | .. | objects | select(has("kind") and .kind != "pad" and .kind != "bytes") | .name] as $fields
        | ($fields - [$tests | .. | objects | keys[]]) as $untested
        | select($tests == [] or $untested != []) | "\($ioctl) \($untested)"' "$BATS_TEST_TMPDIR/list.json"
    [[ -z $output ]]
}

@test "a long array says how much is missing, and an exception in its tail is found" {
    agrees standin tail cut 'past the search'
    grep -q '#700:{event_id=0x40000000 memory_exception_data=->{.* va=0x7e0000000100 .*<829 not captured>' \
        "$GUEST_SHARE/decode-standin/trace.txt"
}

@test "a share handle reaches no output" {
    cd "$GUEST_SHARE/decode-standin"
    [[ $(grep -c 'share_handle' trace.json trace.csv trace.txt | xargs) == 'trace.json:2 trace.csv:2 trace.txt:2' ]]
    # Every byte of it is 0x5e: in hex, as a decimal word, and as text.
    run -1 grep -iE '5e5e5e|1583242846|\^\^\^' trace.json trace.csv trace.txt
}

@test "odd calls come out right on the stand-in driver" {
    agrees standin "${ODD[@]}" 'positive result'
}

@test "odd calls come out right on the real driver" {
    [[ $GUEST_DRIVER != standin ]] || skip "the guest was booted with the stand-in driver"
    agrees real "${ODD[@]}"
}
