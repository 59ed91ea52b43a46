#!/usr/bin/env bats
# Tests jobs of several ranks on the real runtime. Open MPI starts two. For the others, a script sets torchrun's variables.

bats_require_minimum_version 1.5.0
load scene
load json

setup_file() {
    new_directory
    scene <<'END'
profile() { kfdprof --json "$1.json" --record "$1.kfd" -o "$1.txt" -- "${@:2}" >"$1.out" 2>&1 || true; }
profile healthy launch-ranks 8 train.py barrier=8 work=20
profile slow launch-ranks 8 train.py barrier=8 work=10 5:pin=6 barrier=8
profile crash mpirun --allow-run-as-root --oversubscribe -n 4 --wdir "$(mktemp -d)" train.py barrier=4 2:crash sleep=600
profile code mpirun --allow-run-as-root --oversubscribe -n 2 --wdir "$(mktemp -d)" train.py barrier=2 1:exit=3 sleep=600
for rank in 0 1 2; do
    RANK=$rank unshare --uts sh -c "hostname node$rank; kfdprof record -o node$rank.kfd -- train.py work=5 2:pin=4" 2>/dev/null &
done
wait

for rank in 0 1 2; do
    RANK=$rank workload rank$rank alloc=8M ready await "$([[ $rank == 1 ]] && echo stall=0 || echo wait=600000)"
    start host$rank record -o host$rank.kfd -p "$(<rank$rank.pid)"
done
start stuck --json stuck.json
ready stuck host{0,1,2}
kill -USR1 $(cat rank?.pid)
sleep 6
stop stuck host{0,1,2}
chmod a+r ./*.kfd
END
}

setup() {
    cd "$SCENE_DIR" || return
}

# is_short FILE: it has at most 150 lines.
is_short() {
    cat "$1"
    (($(wc -l <"$1") <= 150))
}

@test "each rank has its program and both ranks, from the innermost launcher" {
    holds healthy.json '[.processes[] | [.program, .rank, .local_rank]] | sort == [range(8) | ["train.py", ., . % 4]]'
    holds crash.json '[.processes[] | select(.program == "train.py") | [.rank, .local_rank]] | sort == [range(4) | [., .]]'
}

@test "eight healthy ranks have no warning, and a short report with a table of the ranks" {
    is_short healthy.txt
    (($(LC_ALL=C.UTF-8 wc -L <healthy.txt) <= 100))
    holds healthy.json 'all(.findings[]; .severity == "note")'
    same 8 "$(grep -cE '^  train.py rank [0-7] \([0-9]+\) ' healthy.txt)"
}

@test "the slow rank is the only problem, and comes first" {
    is_short slow.txt
    holds slow.json '[.findings[] | select(.severity != "note") | [.rule, .rank]] == [["slow_process", 5]]'
    [[ $(sed -n 3p slow.txt) == 'warning: Slow rank: train.py rank 5 '* ]]
    [[ $(grep -m 1 -A 1 '^  process ' slow.txt | tail -n 1) == '! train.py rank 5 '* ]]
}

@test "--by rank has a group for each rank" {
    "$BUILD/kfdprof" -r slow.kfd --by rank --json by-rank.json >/dev/null
    holds by-rank.json '[.processes[].rank] | .[0] == 5 and sort == [range(8)]'
}

@test "the ranks that the launcher ends after a crash are part of the crash's finding" {
    cat crash.out crash.txt
    holds crash.json '[.findings[] | select(.severity != "note" or .rule == "killed")] | length == 1
        and (.[0] | .rank == 2 and .exit.signal == "SIGSEGV" and ([.also_ended[].rank] | sort) == [0, 1, 3]
            and (.evidence | test("3 other ranks were ended .* by mpirun")))'
}

@test "a rank that exits with a code, after which the launcher ends the others, is an error" {
    holds code.json '[.findings[] | select(.severity != "note") | [.rule, .rank, .exit.code, .also_ended[].rank]] == [["rank_failed", 1, 3, 0]]'
}

@test "in merged recordings, the slow rank and its host come first" {
    "$BUILD/kfdprof" -r node0.kfd -r node1.kfd -r node2.kfd --json nodes.json >/dev/null
    holds nodes.json '.findings[0] | [.rule, .severity, .host, .rank] == ["slow_host", "warning", "node2", 2]'
}

@test "the stuck rank is the only problem, live and in merged recordings, though its peers wait as long" {
    "$BUILD/kfdprof" -r host0.kfd -r host1.kfd -r host2.kfd --json merged.json >/dev/null
    for file in stuck.json merged.json; do
        holds $file '[.findings[] | select(.severity != "note") | [.rule, .title, .rank, .ioctl]]
            == [["stuck_call", "Stuck rank", 1, "AMDKFD_IOC_MAP_MEMORY_TO_GPU"]]'
    done
}
