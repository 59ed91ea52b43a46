#!/usr/bin/env bats
# Tests where a job hangs: the state of its queues, its threads' kernel stacks, and that kfdprof does not hang with it.

bats_require_minimum_version 1.5.0
load scene
load json

# queues_of JSON NAME: prints the process's queues as `ID TYPE STATE READ WRITE;`.
queues_of() {
    jq -j ".processes[] | select(.pid == $(<"$2.pid")).queues[]
        | \"\(.queue_id) \(.type) \(.state) \(.read_index) \(.write_index);\"" "$1"
}

# findings_of JSON NAME: prints the findings on the process's queues as `SEVERITY RULE`.
findings_of() {
    jq -r "[.findings[] | select(.pid == $(<"$2.pid") and has(\"queues\")) | .severity, .rule] | join(\" \")" "$1"
}

# Two programs on the real runtime wait for ever, and look the same from their calls. They hang before kfdprof starts.
hung_dispatches() {
    scene <<'END'
launch() { bad-dispatch "$1" >"$1.out" 2>&1 & echo $! >"$1.pid"; }
launch hang
launch lost-interrupt
HSA_ENABLE_INTERRUPT=0 bad-dispatch lost-interrupt >polled.out 2>&1
until_true grep -q ^address hang.out
until_true grep -q 'has ended' lost-interrupt.out
switches() { cat "/proc/$(<hang.pid)/status" "/proc/$(<lost-interrupt.pid)/status" | grep ^voluntary; }
switches >before
for name in hang lost-interrupt; do kfdprof threads -p "$(<$name.pid)" --json $name.json -o $name.txt; done
kfdprof -d 3 -o short.txt --json short.json
start long -d 13 --json long.json --record long.kfd --html long.html
start threads threads -d 11 --json threads.json
# This one sees its queue being created, and has no debugfs.
unshare --mount sh -c 'umount /sys/kernel/debug; exec kfdprof --json killed.json -o killed.txt -- \
    timeout 16 bad-dispatch hang' >/dev/null 2>&1 || true
ended long threads
switches >after
kill "$(<hang.pid)" "$(<lost-interrupt.pid)"
chmod a+r long.kfd
END
}

@test "a kernel that hangs is a stuck queue, and no lost interrupt" {
    once hung_dispatches
    head -n 15 hang.txt >top.txt
    says top.txt '^note: Stuck queue: bad-dispatch .* GPU work outstanding'
    says hang.txt 'is stuck, for at least .*: read index 0, write index 1$'
    lacks hang.txt 'interrupt may'
    holds hang.json '[.processes[0].queues[] | select(.state != "idle") | [.type, .state, .read_index, .write_index]]
        == [["compute", "stuck", 0, 1]]'
}

@test "a lost interrupt is a wait with idle queues, is marked as a guess, and the advice ends the hang" {
    once hung_dispatches
    head -n 15 lost-interrupt.txt | xargs -d '\n' | tr -s ' ' >top.txt
    says top.txt '^note: Idle queues: bad-dispatch ' 'An interrupt may have been lost' HSA_ENABLE_INTERRUPT=0
    lacks lost-interrupt.txt '[Ss]tuck'
    holds lost-interrupt.json '.processes[0].queues | all(.state == "idle") and any(.read_index == 1 and .write_index == 1)'
    says polled.out '^waited'
}

@test "threads shows where in the kernel a wait sleeps, with no address, and wakes no thread" {
    once hung_dispatches
    says hang.txt '^    sleeps in .*kfd_wait_on_events < .*kfd_ioctl$'
    holds hang.json ".processes[0].threads[] | select(.tid == $(<hang.pid)).kernel_stack
        | any(.function == \"kfd_wait_on_events\" and .module == \"amdgpu\")"
    cat hang.txt hang.json >both
    lacks both 'ffff[0-9a-f]{12}'
    same "$(<before)" "$(<after)"
}

@test "both are notes at first, which the report mentions, and warnings after ten seconds" {
    once hung_dispatches
    same 'note stuck_queue' "$(findings_of short.json hang)"
    same 'note idle_wait' "$(findings_of short.json lost-interrupt)"
    says short.txt '^Too short to call a hang: bad-dispatch '
    for file in long.json threads.json; do
        same 'warning stuck_queue' "$(findings_of $file hang)"
        same 'warning idle_wait' "$(findings_of $file lost-interrupt)"
    done
    says long.html 'Stuck queue' 'Idle queues'
}

@test "a recording replays to the same findings, and has the queues of each moment" {
    once hung_dispatches
    "$BUILD/kfdprof" -r long.kfd --json replayed.json >/dev/null
    cmp long.json replayed.json
    "$BUILD/kfdprof" threads -r long.kfd --to 6 --json early.json >/dev/null
    same 'note stuck_queue' "$(findings_of early.json hang)"
    holds early.json '[.processes[].queues[].duration_ns // 0] | max < 6e9'
}

@test "a command that is killed while its queue is stuck has that finding, even without debugfs" {
    once hung_dispatches
    holds killed.json '.findings[0] | .rule == "stuck_queue" and .severity == "warning" and (.headline | test("when it ended"))'
}

# Queues of every format, whose indices tell them apart. Id 0 is reused, so the ids are not in the order of creation.
# The PM4 queues are paused, or the GPU would run them up to what an earlier process left in their doorbells.
raw_queues() {
    scene <<'END'
workload mixed queue=2 queue=1 indices=64,64 queue=2 indices=7,9 unqueue=0 queue=1 indices=128,128 \
    queue=0 pause indices=0,1024 queue=0 pause indices=0,5 queue=2 indices=3,3 ready await
workload odd queue=1 indices=64,0 queue=1 pause ready await
copy-queue 600000 >copy.out &
echo $! >copy.pid
until_true test -e "/sys/class/kfd/kfd/proc/$!/queues/0"
kfdprof threads --all --json all.json -o all.txt
kill "$(<copy.pid)"
unshare --mount sh -c "umount /sys/kernel/debug; kfdprof threads -p $(<mixed.pid) --json unmounted.json -o unmounted.txt"
unshare --pid --fork --mount-proc sh -c 'kfdload queue ready=inner.pid await >/dev/null &
    until [ -e inner.pid ]; do sleep 0.1; done; kfdprof threads --json inner.json -o inner.txt'
finish mixed odd
for rank in 0 1 2 3; do
    RANK=$rank MASTER_PORT=29500 workload rank$rank queue=2 "indices=5,$((rank == 2 ? 5 : 6))" ready await
done
kfdprof threads -o ranks.txt
finish rank{0,1,2,3}
END
}

@test "each earlier queue has its own indices, in every format" {
    once raw_queues
    same "$(printf '%s;' '0 sdma idle 128 128' '1 sdma idle 64 64' '2 compute stuck 7 9' '3 compute idle 0 1024' \
        '4 compute stuck 0 5' '5 compute idle 3 3')" "$(queues_of all.json mixed)"
    holds all.json ".processes[] | select(.pid == $(<copy.pid)).queues | map(.state) == [\"advancing\"]"
    holds all.json "all(.findings[]; .pid == $(<mixed.pid))"
}

@test "a queue that cannot be judged is unknown, with the reason" {
    once raw_queues
    same '0 sdma unknown null null;1 sdma unknown null null;' "$(queues_of all.json odd)"
    says all.txt 'queue 0 .* is unknown: its read index is ahead' 'queue 1 .* is unknown: only the GPU.s run list'
    holds unmounted.json '.findings == [] and (.processes[0].queues | length == 6 and all(.reason | test("mount -t debugfs")))'
    says unmounted.txt '^  6 queues unknown: there is no /sys/kernel/debug/kfd/mqds'
    says inner.txt '^  Its queues are unknown: .*PID namespace'
}

@test "when most ranks are stuck, the one that is not is named" {
    once raw_queues
    head -n 15 ranks.txt | xargs -d '\n' | tr -s ' ' >top.txt
    says top.txt "3 ranks here have a stuck queue, and may be waiting for kfdload rank 2 \\($(<rank2.pid)\\)"
}

# A cgroup over its memory.high stalls a registration of memory, which holds the process's mutex in the driver and its
# mmap lock. A child that shares the memory then blocks in exec.
stuck_in_driver() {
    scene <<'END'
echo +memory >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/tight
start early --json early.json --record early.kfd
ready early
workload bystander queue=2 ready await
workload stuck queue=2 exec-child mapper ready await alloc=1G,0x80000004
stuck=$(<stuck.pid)
awk '$1 == "exec-child" { print $2 }' stuck.out >child.pid
echo 4M >/sys/fs/cgroup/tight/memory.high
echo "$stuck" >/sys/fs/cgroup/tight/cgroup.procs
kill -USR1 "$stuck"
until_true grep -q over_high "/proc/$stuck/stack"
blocks() { ! timeout -s KILL 1 cat "$1" >/dev/null; }
until_true blocks "/proc/$stuck/environ" 2>/dev/null
kill -USR1 "$(<child.pid)"
until_true blocks "/proc/$(<child.pid)/stat" 2>/dev/null
kfdprof threads -d 3 --json threads.json -o threads.txt
kfdprof --follow -p "$stuck" -d 2 --stack --record late.kfd --html late.html -o late.txt
kfdprof -- kfdload version=1 >launched.txt
stop early
finish bystander
blocks "/proc/$stuck/environ" 2>/dev/null
kill -KILL "$stuck" "$(<child.pid)"
wait "$stuck" 2>/dev/null || true
until_true rmdir /sys/fs/cgroup/tight 2>/dev/null
chmod a+r early.kfd
END
}

@test "threads shows where a call that is stuck in the driver sleeps, and the thread that it blocks" {
    once stuck_in_driver
    holds threads.json ".processes[] | select(.pid == $(<stuck.pid)).threads
        | (.[0] | .call.ioctl == \"AMDKFD_IOC_ALLOC_MEMORY_OF_GPU\" and any(.kernel_stack[].function; test(\"over_high\")))
            and (.[1] | .name == \"mapper\" and .activity == \"blocked\" and any(.kernel_stack[].function; test(\"mmap|munmap\")))"
    says threads.txt '^    sleeps in .*mem_cgroup_handle_over_high' 'is blocked in the kernel, in no KFD ioctl$'
}

@test "debugfs is not read while a process is stuck in the driver, so others can still exit" {
    once stuck_in_driver
    holds threads.json "[.processes[].queues[].reason] | length == 2 and all(test(\"^process $(<stuck.pid) is blocked in the driver\"))"
    says bystander.out '^total'
}

@test "every view ends although a process holds its mmap lock and another is stuck in exec" {
    once stuck_in_driver
    says late.txt ALLOC_MEMORY_OF_GPU
    says launched.txt GET_VERSION
    says early.err "warning: process $(<child.pid) may be missing"
    "$BUILD/kfdprof" threads -r early.kfd --json replayed.json >/dev/null
    holds replayed.json ".processes[] | select(.pid == $(<stuck.pid)).queues | map(.reason | test(\"mmap lock\")) == [true]"
}

@test "the finding on a stuck call says where the thread sleeps" {
    once stuck_in_driver
    holds early.json '.findings[0] | .rule == "stuck_call" and (.evidence | test("sleeps in .*over_high.* < kfd_ioctl[.]"))
        and any(.kernel_stack[]; .function == "kfd_ioctl")'
}
