#!/usr/bin/env bats
# --rank, --job, --gpu and --errno on recordings. tests/guest/filters.bats has them live.
# node.kfd has the GPUs 0x39b6 and 0x99ba, and no ranks. ranks.kfd is the same with ranks:
#   waiter (240)    rank 0, only a wait in progress
#   hip-life (252)  rank 1, job 4711
#   loader (262)    rank 2

bats_require_minimum_version 1.5.0
load ../replay/common

setup() {
    cd "$BATS_TEST_TMPDIR" && cp "$ROOT"/tests/expected/recordings/*.kfd . || return
    forge -r 0 <node.kfd >ranks.kfd
}

# counts ARGUMENT...: prints the name, ioctl, calls, failed calls and total time of each row.
counts() {
    kfdprof "$@" --stats-csv - 2>err | tail -n +2 | cut -d, -f6-10 | sort
}

# notes ARGUMENT...: standard error must be exactly standard input.
notes() {
    diff - <(kfdprof "$@" -o /dev/null 2>&1)
}

@test "--rank and --job select whole processes, however they are typed" {
    counts ranks.kfd --comm hip-life,loader >expected
    for ranks in 1,2 1-2 1..2 '1, 2' '2 1' '[1-2]' 'rank 1,rank2' $'1\n2'; do
        counts ranks.kfd --rank "$ranks" | diff - expected
    done
    counts ranks.kfd --rank 1, 2 | diff - expected
    counts ranks.kfd --rank 1 --rank 2 | diff - expected
    for job in 4711 job_4711 4700-4799; do
        counts ranks.kfd --job "$job" | diff - <(grep ^hip-life expected)
    done
    holds '.[0].calls == 0' ranks.kfd --job 4711 --rank 2
}

@test "--rank selects in every view of a recording, and the ledger stays complete" {
    for view in trace threads resources; do
        for pair in 0:waiter 2:loader; do
            kfdprof "$view" ranks.kfd --rank "${pair%:*}" | diff - <(kfdprof "$view" ranks.kfd --comm "${pair#*:}")
        done
    done
    holds '[.[0].processes[] | [.comm, .gaps]] == [["loader", []]]' resources ranks.kfd --rank 2
    [ "$(kfdprof diff ranks.kfd ranks.kfd --job 4711 --csv - | grep -c hip-life)" -gt 10 ]
    run -1 grep loader <(kfdprof diff ranks.kfd ranks.kfd --job 4711 --csv -)
}

@test "a rank or a job that matches nothing gets a list of those that there are" {
    forge -r 8 -H node2 <node.kfd >more.kfd
    notes ranks.kfd more.kfd --rank 1,5-6 <<<'--rank 5-6 matches no process. These ranks were seen: 0-2, 8-10.'
    notes ranks.kfd --job 47 --rank 1 <<<'--job 47 matches no process. These jobs were seen: 4711.'
    notes ranks.kfd --job 4711 --rank 2 <<<'--rank 2 matches no process that passes --job. These ranks were seen: 1.'
    notes ranks.kfd --rank 0-7 </dev/null
}

@test "a process whose label could not be read is named, unless another filter rules it out" {
    calls=$(kfdprof node.kfd --json - | jq .calls)
    run -0 kfdprof trace node.kfd --rank 0
    [[ $output == *"Left out 3 processes whose rank could not be read, with $calls calls: waiter (240), hip-life (252), loader (262)."* ]]
    run -0 kfdprof node.kfd --rank 0 --job 4711 --errno ENOMEM,EPERM
    [[ $output == *'Left out 1 process whose rank could not be read, with 1 call: hip-life (252).'* ]]
    notes ranks.kfd --job 4711 </dev/null
    forge -U <ranks.kfd >unread.kfd
    run -0 kfdprof unread.kfd --job 4711 --rank 1-2
    [[ $output == *'Left out 1 process whose job could not be read, with 21 calls: loader rank 2 (262).'* ]]
}

@test "--gpu selects the calls of that GPU's rows in --by gpu, however it is typed" {
    kfdprof node.kfd --by process,gpu --stats-csv - | grep ',39354,' | cut -d, -f6-10 | sort >expected
    [ "$(wc -l <expected)" = 6 ]
    for gpu in 1 gpu1 0x99ba 0X99BA 99ba 39354 'GPU 0x99ba' 0000:00:06.0 00:06.0 0:6; do
        counts node.kfd --gpu "$gpu" | diff - expected
    done
    counts node.kfd --gpu 0-1 | diff - <(counts node.kfd --gpu 0x39b6, 00:06)
}

@test "--gpu selects tallied calls too" {
    local allocations='[.[0].processes[].ioctls[] | select(.ioctl | endswith("ALLOC_MEMORY_OF_GPU")).calls]'
    # The ring was full at the second allocation.
    [ "$(kfdprof trace overflow.kfd --gpu 0 | grep -c ALLOC_MEMORY)" = 1 ]
    holds "$allocations == [2]" overflow.kfd --gpu 0
    holds "$allocations == []" overflow.kfd --gpu 1
}

@test "--gpu keeps the GPU's fault, which still names its allocation" {
    kfdprof trace fault.kfd --gpu 0 >out
    grep -q 'Memory exception at .* of VRAM at .* which was freed' out
    [ "$(grep -c WAIT_EVENTS out)" = 1 ]
    run -1 grep -E 'WAIT_EVENTS|exception' <(kfdprof trace fault.kfd --gpu 1)
}

@test "an index is explained, and an unknown GPU gets a list of the GPUs" {
    notes node.kfd --gpu 1 <<<'--gpu 1 is GPU 0x99ba (gfx90a at 0000:00:06.0).'
    notes node.kfd --gpu 0,2,0x1234,c2:00 <<'END'
--gpu 2, 0x1234, 0000:c2:00 matches no GPU. Give the index, id or PCI address of one on guest:
  0  GPU 0x39b6 (gfx90a at 0000:00:05.0)
  1  GPU 0x99ba (gfx90a at 0000:00:06.0)
END
}

@test "a GPU that appears later is known, and a small gpu_id is not taken for an index" {
    forge -G 1 <node.kfd >changed.kfd
    notes changed.kfd --gpu 1 <<<'--gpu 1 is GPU 0x1 (gfx950 at 0000:c2:00.1).'
    holds '.[0].calls == 0' changed.kfd --gpu 1
    notes changed.kfd --gpu C2:00.1 </dev/null
}

@test "--errno selects the calls with that errno, however it is typed, and keeps the calls in progress" {
    for errno in ENOMEM enomem NOMEM 12 -12 -ENOMEM; do
        holds '[.[] | select(.type == "call") | .errno] == ["ENOMEM"]' trace node.kfd --errno "$errno"
    done
    kfdprof trace node.kfd --errno ENOMEM | grep -q 'waiter .* ? = AMDKFD_IOC_WAIT_EVENTS'
    wanted=$(kfdprof node.kfd --json - | jq '[.processes[].failures[] | select(.errno == "EINVAL" or .errno == "ENOMEM").count] | add')
    holds ".[0] | .calls == $wanted and .failed == $wanted and .calls > 3" node.kfd --errno 12, -22
    holds '.[0].calls == 5' overflow.kfd --errno EINVAL
    holds '.[0].calls == 0' overflow.kfd --errno ENOMEM
}

@test "--errno finds interrupted calls, which --failed leaves out" {
    forge -e 0x0c -f 512 <node.kfd >restarted.kfd
    holds '.[0].calls == 12 and .[0].failed == 0' restarted.kfd --errno ERESTARTSYS
}

@test "errnos are completed" {
    [ "$(kfdprof --complete --errno EINVAL,enome)" = $'words\nEINVAL,enomem\t\nEINVAL,enomedium\t' ]
}
