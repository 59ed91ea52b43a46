#!/usr/bin/env bats
# Stacks of the real ROCm runtime, and the ledger's events, on the real driver.

bats_require_minimum_version 1.5.0
load json

setup() {
    cd "$(mktemp -d -p "$GUEST_SHARE")" || return
}

@test "rocminfo's first ioctl passes through libhsakmt and reaches hsa_init" {
    run -0 guest 'kfdprof trace --stack --json out.json -o out.txt -- rocminfo >/dev/null'
    jq -s 'map(select(.type == "call"))' out.json >calls.json
    holds calls.json 'all(.stack_truncated | not)' \
        '.[0].stack | map("\(.function) in \(.module)") | join(" < ") | test("libhsakmt.* < .*hsa_init")'
}

@test "the ledger's limit on signal events is where the driver refuses the next" {
    run -0 guest 'kfdprof resources --json out.json -- kfdload churn=20 exhaust'
    created=$(awk '$2 ~ /CREATE_EVENT/ && $3 == "OK" { print $4 - 20 }' <<<"$output")
    holds out.json ".processes[0] | [.signal_events.peak, .signal_limit, .partial] == [$created, $created, false]"
}
