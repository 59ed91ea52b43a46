#!/usr/bin/env bats
# Tests the findings on how a process ended, and on memory. The programs use the real runtime where they can.

bats_require_minimum_version 1.5.0
load scene
load json

setup_file() {
    new_directory
    scene <<'END'
workload early name=early open ready await
early=$(<early.pid)
start all --all --json all.json --record all.kfd
ready all
run() { "${@:2}" >"$1.out" 2>&1 & echo $! >"$1.pid"; }
await() { for name; do wait "$(<"$name.pid")" 2>/dev/null || true; done; }
kill -KILL "$early"
echo $$ >shell.pid
run reader train.py read_in_child
run crash train.py crash
run spawner train.py spawn=25
await early reader crash spawner
run leak train.py sleep=8 leak=30
run slow train.py pin=8
await leak slow
# Filling all of VRAM again and again is slow on the emulated GPU. So another process holds most of it.
workload holder alloc=15G ready await
run once train.py cache=1
await once
run often train.py cache=3
await often
run exhaust train.py exhaust
await exhaust
run invalid kfdload einval sleep=100 kill=6
run code kfdload version=1 sleep=100 exit=7
run term kfdload version=1 sleep=100 kill=15
await invalid code term
echo +memory >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/small
echo 16M >/sys/fs/cgroup/small/memory.max
run greedy bash -c 'echo $$ >/sys/fs/cgroup/small/cgroup.procs; exec kfdload alloc=256M,0x80000004'
await greedy
rmdir /sys/fs/cgroup/small
stop all
mode=$(stat -c %a /dev/kfd)
chmod 600 /dev/kfd
kfdprof --json refused.json --user nobody -- kfdload open >refused.txt 2>&1 || true
chmod "$mode" /dev/kfd
kill "$(<holder.pid)"
await holder
chmod a+r all.kfd
END
}

setup() {
    cd "$SCENE_DIR" || return
}

# finding_of NAME FILTER: the process or its child has one warning or error, which passes the filter.
finding_of() {
    jq -c "[.findings[] | select((.parent_pid // .pid) == $(<"$1.pid") and .severity != \"note\")]" all.json >found.json
    holds found.json "length == 1 and (.[0] | $2)"
}

@test "a process has its script's name, and its exit code or signal" {
    holds all.json ".processes[] | select(.pid == $(<reader.pid))
        | .program == \"train.py\" and .comm == \"pt_main_thread\" and .exit == {code: 0, signal: null} and .rank == null"
    holds all.json ".processes[] | select(.pid == $(<code.pid)).exit.code == 7" \
        ".processes[] | select(.pid == $(<term.pid)).exit.signal == \"SIGTERM\""
}

@test "SIGTERM is only a note, and an exit code alone is no finding" {
    holds all.json "[.findings[] | select(.pid == ($(<term.pid), $(<code.pid))) | [.rule, .severity]] == [[\"killed\", \"note\"]]"
}

@test "the death of a process that made no call since tracing began is seen, with the sender" {
    finding_of early ".rule == \"killed\" and .severity == \"error\"
        and .exit == {code: null, signal: \"SIGKILL\", origin: \"process\", sender: {pid: $(<shell.pid), comm: \"bash\"}}"
}

@test "a forked child that reads the parent's GPU host memory is reported, with the address in the parent" {
    address=$(awk '$1 == "address" { print $2 }' reader.out)
    finding_of reader ".severity == \"error\" and .exit.signal == \"SIGSEGV\" and .exit.address == \"$address\"
        and .program == \"train.py\" and (.evidence | test(\"In its parent, that address is .* into .* of USERPTR.*fork\"))"
}

@test "a crash after only expected failures is a crash" {
    finding_of crash '.rule == "killed" and .exit.signal == "SIGSEGV" and .exit.address == "0x8"'
}

@test "a failed call and the abort that follows it are one error" {
    finding_of invalid '.rule == "failed_call" and .severity == "error" and .exit.signal == "SIGABRT" and .call.errno == "EINVAL"'
}

@test "the OOM killer is named" {
    finding_of greedy '.rule == "killed" and .exit.origin == "oom_killer"'
}

@test "running out of memory is an error that includes the exit" {
    held=$(awk '$1 == "MiB" { print $2 }' exhaust.out)
    finding_of exhaust ".rule == \"out_of_memory\" and .severity == \"error\" and .exit.code == 1
        and (.headline | test(\"256 MiB of VRAM\")) and (.evidence | test(\"held $held MiB\"))"
}

@test "a retry that succeeds is a note, and a warning with its cost if it repeats" {
    holds all.json "[.findings[] | select(.pid == $(<once.pid) and .rule != \"runtime_ahead\" and .rule != \"busy_without_calls\")
        | [.rule, .severity]] == [[\"out_of_memory\", \"note\"]]"
    finding_of often '.rule == "out_of_memory" and .severity == "warning" and .cost_ns > 0 and (.headline | test("3 times"))'
}

@test "a steady leak after a long start-up is found" {
    finding_of leak '.rule == "memory_growth" and .severity == "warning"'
}

@test "calls that take most of the run are found, with their size and kind" {
    finding_of slow '.rule == "slow_call" and .ioctl == "AMDKFD_IOC_ALLOC_MEMORY_OF_GPU" and (.evidence | test("64.0 MiB of USERPTR"))'
}

@test "the evictions that starting children causes are not blamed on a lack of memory" {
    [[ $GUEST_KERNEL != 7.x ]] || skip "this driver does not evict when a child closes the render node"
    finding_of spawner '.rule == "eviction_storm" and (.evidence | test("memory") | not) and (.next_step | test("child|fork"))'
}

@test "a refused open is an error" {
    holds refused.json '.findings | length == 1 and (.[0] | .rule == "refused_open" and .severity == "error" and .call.errno == "EACCES")'
}

@test "the recording replays to the same findings" {
    "$BUILD/kfdprof" -r all.kfd --json replayed.json >/dev/null
    cmp all.json replayed.json
}
