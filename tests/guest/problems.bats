#!/usr/bin/env bats
# Each symptom of docs/troubleshooting.md, with its command, on the stand-in driver.

bats_require_minimum_version 1.5.0
load scene
load json

setup_file() {
    new_folder
    scene <<'END'
start all --all --json all.json
start gpus --by gpu --comm hip-life --json gpus.json
ready all gpus
hip-life 300 >healthy.out
standin fail CREATE_QUEUE 22 1
standin fail SVM 11 500
kfdload name=start-up queue ioctl=0xc0204b85 exhaust >/dev/null
kfdload name=retrier ioctl=0xc0184b20,00000000007f000000002000000000000000000000000000,501 >/dev/null
standin reset
standin delay MAP_MEMORY_TO_GPU 60000 4
handle=0x697d00000000
kfdload name=slow alloc=4K map=$handle,0x697d map=$handle,0x66a4 unmap=$handle,0x697d map=$handle,0x697d >/dev/null
standin reset
bad-dispatch freed >/dev/null
workload loader name=loader queue ready await
standin evict "$(<loader.pid)" 1 10000 150 1000
finish loader
stop all gpus
start spin --json spin.json -- kfdload spin=40000
ended spin
start copy --json copy.json -- copy-queue 4500
ended copy
END
}

setup() {
    cd "$FOLDER" || return
}

finds() {
    same "$3" "$(jq -r ".findings[] | select(.comm == \"$2\") | .rule" "$1" | xargs)"
}

@test "the healthy HIP program has no finding, no failure, and bytes that add up" {
    holds all.json '[.findings[] | select(.comm == "hip-life")] == []' \
        '.processes[] | select(.comm == "hip-life") | .failed == 0 and
            ([.ioctls[] | select(.ioctl | test("(ALLOC|FREE)_MEMORY")) | .bytes] | .[0] > 0 and .[0] == .[1])'
    same "$(made_by_ioctl healthy.out)" "$(seen_by_ioctl all.json '.comm == "hip-life"')"
}

@test "--by gpu names each GPU, and keeps every call" {
    says gpus.txt '^GPU 0x697d \(gfx942 at 0000:c2:00.0\), 1 process: ' '^GPU 0x66a4 ' '^no particular GPU'
    same "$(made_by_ioctl healthy.out)" "$(seen_by_ioctl gpus.json)"
}

@test "a crash at start-up: the errno, the arguments and what they mean" {
    says all.txt '1 x CREATE_QUEUE  EINVAL  .*queue_type=' '1 x PC_SAMPLE  ENOTTY' '1 x CREATE_EVENT  ENOSPC'
    holds all.json '.processes[] | select(.comm == "start-up") | .failures | map(.meaning) | unique | length == 3'
    finds all.json start-up 'event_slots runtime_ahead'
}

@test "a call that is retried on EAGAIN is one group" {
    holds all.json '.processes[] | select(.comm == "retrier") | .failures[0] | .count == 500 and .retries.calls == 1'
    finds all.json retrier retry_storm
}

@test "a slow allocation: time, bytes and the slowest calls" {
    holds all.json '.processes[] | select(.comm == "slow") | .ioctls[0] | .ioctl == "AMDKFD_IOC_MAP_MEMORY_TO_GPU"
        and .min_ns >= 60e6 and .bytes == 3 * 4096' \
        '.processes[] | select(.comm == "slow") | .slowest[:3] | all(.in.device_ids | length == 1)'
}

@test "a memory access fault: whose address it was" {
    holds all.json '.processes[] | select(.comm == "bad-dispatch") | .faults | map(.place) == ["freed"]'
    says all.txt '^    Memory exception at 0x[0-9a-f]+ on GPU 0x697d '
}

@test "a model that loads slowly, with no message: evictions" {
    finds all.json loader eviction_storm
}

@test "a thread that spins in waits" {
    finds spin.json kfdload wait_spin
    says spin.txt '^    thread [0-9]+  WAIT_EVENTS .*events=\[\{event_id='
}

@test "a copy queue that is driven without ioctls" {
    finds copy.json copy-queue busy_without_calls
}
