#!/usr/bin/env bats
# Tests the symptoms that docs/troubleshooting.md describes. The GPU fault and the hang are tested in dispatches.bats,
# and the leak in resources.bats.

bats_require_minimum_version 1.5.0
load scene
load json

setup_file() {
    new_directory
    scene <<'END'
start all --all --json all.json
ready all
kfdload name=start-up queue=1,0,3000 alloc=65G ioctl=0xc0204b80 event-page exhaust >/dev/null
kfdload name=eventful event-page exhaust exhaust >/dev/null
# EAGAIN comes from a race, and the finding needs many in a row. So this repeats until there are enough.
retried() { kfdload name=retrier ready=retrier.pid contend=16M,2000 >retrier.out && grep -qE 'EAGAIN [0-9]{3}' retrier.out; }
[[ $(uname -r) == 6.1.* ]] || until_true retried
kfdload name=slow alloc=4K alloc=128M,0x80000004 map=1,0 >slow.out
stop all
start loader --json loader.json -- kfdload queue evict=madvise,60
ended loader
start spin --json spin.json -- kfdload event-page spin=40000
ended spin
start copy --json copy.json -- copy-queue 4500
ended copy
END
}

setup() {
    cd "$SCENE_DIR" || return
}

# finds JSON COMM 'RULE...': the findings about that process are exactly these. On a slow host any workload can
# use half a CPU for a second between two calls, so busy_without_calls counts only where it is asked for.
finds() {
    same "$3" "$(jq -r --arg wanted "$3" ".findings[] | select(.comm == \"$2\").rule
        | select(. != \"busy_without_calls\" or . == \$wanted)" "$1" | xargs)"
}

@test "a failure at start-up is shown with its errno, its arguments and their meaning" {
    says all.txt '1 x CREATE_QUEUE  EINVAL  .*ring_size=3000B ' '1 x ALLOC_MEMORY_OF_GPU  ENOMEM .*size=65GiB' \
        '1 x IPC_IMPORT_HANDLE  ENOTTY' HSA_ENABLE_IPC_MODE_LEGACY=0 'ring_size is not a power of two' '1 x CREATE_EVENT  ENOSPC'
    holds all.json '.processes[] | select(.comm == "start-up") | .failures | map(.meaning) | unique | length == 4'
    finds all.json start-up 'out_of_memory failed_call runtime_ahead event_slots'
}

@test "the retries of a call that fails with EAGAIN form one group" {
    [[ $GUEST_KERNEL != 6.1 ]] || skip "this driver fails with EBUSY instead, which the runtime does not retry"
    tries=$(awk '$3 == "EAGAIN" { print $4 }' retrier.out)
    holds all.json ".processes[] | select(.pid == $(<retrier.pid)) | .failures[0]
        | .errno == \"EAGAIN\" and .count == $tries and .retries.calls == 1"
    says all.txt 'Another thread may be'
    holds all.json 'any(.findings[]; .comm == "retrier" and .rule == "retry_storm")'
}

@test "a process that runs out of events again and again gets a warning" {
    holds all.json '[.findings[] | select(.comm == "eventful") | [.rule, .severity]] == [["event_slots", "warning"]]'
}

@test "a slow allocation is shown with its bytes, its arguments and its time" {
    took=$(awk '$1 == "alloc" { ns = $5 } END { print ns }' slow.out)
    holds all.json '.processes[] | select(.comm == "slow").ioctls[] | select(.ioctl == "AMDKFD_IOC_ALLOC_MEMORY_OF_GPU")
        | .bytes == 128 * 1048576 + 4096' \
        ".processes[] | select(.comm == \"slow\").slowest[] | select(.in.size == 128 * 1048576)
        | .duration_ns <= $took and (.in.flags | index(\"USERPTR\"))"
}

@test "many evictions give the finding eviction_storm, with advice" {
    finds loader.json kfdload eviction_storm
    says loader.txt '^warning: Eviction storm: ' '^    USERPTR +[0-9]+ +[0-9.]+ [mnu]?s ' 'Next: Do not discard pages'
}

@test "a thread that spins in waits gives the finding wait_spin" {
    finds spin.json kfdload wait_spin
    says spin.txt '^    thread [0-9]+: WAIT_EVENTS ' 'events=\[\{event_id='
}

@test "a copy queue that runs without ioctls gives the finding busy_without_calls" {
    says copy.txt '^timestamps [0-9]{2,}'
    same "$(made_by_ioctl copy.txt)" "$(seen_by_ioctl copy.json)"
    finds copy.json copy-queue busy_without_calls
}
