#!/usr/bin/env bats
# Makes the real driver evict a process in each way, and migrate SVM ranges. $ATTACH, if set, is the attach mode.

bats_require_minimum_version 1.5.0
load scene
load json
load causes

by_itself() {
    scene <<'END'
start all --json all.json --record all.kfd
ready all
for cause in madvise mprotect munmap fork; do
    kfdload name=$cause ready=$cause.pid queue evict=$cause sleep=300 >/dev/null
done
stop all
traced storm -- kfdload queue evict=mprotect,40
chmod a+r all.kfd
END
    "$BUILD/kfdprof" trace -r all.kfd --json trace.json -o trace.txt
}

by_others() {
    scene <<'END'
start all --json all.json --record all.kfd
ready all
victim() { workload "$1" name="$1" queue smi "${@:2}" ready evicted; }
over() { wait "$(<"$1.pid")"; }

echo +memory >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/reclaimed
echo $$ >/sys/fs/cgroup/reclaimed/cgroup.procs
victim reclaimed register=8M,reclaimable
echo $$ >/sys/fs/cgroup/cgroup.procs
echo 64M 2>/dev/null >/sys/fs/cgroup/reclaimed/memory.reclaim || true
over reclaimed
rmdir /sys/fs/cgroup/reclaimed

pause=/sys/kernel/mm/transparent_hugepage/khugepaged/scan_sleep_millisecs
before=$(<$pause)
victim joined register=8M,huge
echo 10 >$pause
over joined
echo "$before" >$pause

echo 1 >/proc/sys/kernel/numa_balancing
victim balanced register=8M
over balanced
echo 0 >/proc/sys/kernel/numa_balancing

until_true vram_is_free
victim squeezed alloc=64M map=0,0
device=/sys/class/drm/renderD128/device
kfdload name=game ready=game.pid graphics=64M,$((($(<$device/mem_info_vram_total) - $(<$device/mem_info_vram_used) >> 26) + 1)) >/dev/null
over squeezed
until_true vram_is_free
stop all
chmod a+r all.kfd
END
}

# caused NAME TRIGGER CAUSE [JQ-TEST]: that process's evictions with this trigger include the cause.
caused() {
    holds all.json ".processes[] | select(.pid == $(<"$1.pid")).eviction_causes
        | any(.trigger == \"$2\" and .cause == \"$3\" and .count >= 1 and ${4:-true})"
}

@test "madvise, mprotect, munmap and fork are told apart, with the task and the allocation" {
    once by_itself
    for cause in madvise mprotect munmap fork; do
        pid=$(<$cause.pid)
        caused $cause USERPTR $cause ".caused_by == {pid: $pid, comm: \"$cause\"} and .allocation_bytes == 1048576"
        holds all.json ".processes[] | select(.pid == $pid).evictions[] | select(.trigger == \"USERPTR\").cause == \"$cause\""
        says trace.txt " $pid -- queues evicted by USERPTR: $cause in $cause \\($pid\\), on 1.00 MiB of USERPTR at 0x"
    done
    holds trace.json "select(.type == \"eviction\" and .pid == $(<madvise.pid))
        | .cause == \"madvise\" and .address == .allocation.address and .caused_by.pid == .pid"
}

@test "a child that closes the render node is the cause of a TTM eviction" {
    [[ $GUEST_KERNEL != 7.x ]] || skip "this driver does not evict when a child closes the render node"
    once by_itself
    caused fork TTM closed_render_node ".caused_by.comm == \"fork\" and .caused_by.pid != $(<fork.pid)"
}

@test "the advice on a storm follows its cause" {
    once by_itself
    leads storm.txt 'warning: Eviction storm: .*, all by mprotect' "Set the memory's protection before"
    never_says storm.txt 'NUMA|DONTFORK'
    replays storm
    says storm.html 'Causes of the evictions'
    says storm.timeline '"cause":"mprotect","caused_by":'
}

@test "memory pressure, huge pages and NUMA balancing are told apart" {
    once by_others
    caused reclaimed USERPTR memory_pressure '.caused_by.comm == "bash" and .allocation_bytes == 8388608'
    caused joined USERPTR huge_pages '.caused_by.comm == "khugepaged"'
    caused balanced USERPTR numa_balancing ".caused_by.pid == $(<balanced.pid)"
}

@test "another process's allocation that does not fit is named" {
    once by_others
    caused squeezed TTM gpu_memory_pressure ".caused_by == {pid: $(<game.pid), comm: \"game\"}"
    says all.err '^The recording may name tasks that were not traced'
}

@test "no output has a kernel address" {
    once by_others
    unpack all.kfd | od -An -tx8 -v | grep -oE '\bffffffff[89abc][0-9a-f]{7}\b' >addresses || true
    [ ! -s addresses ]
    lacks all.json 'ffff[0-9a-f]{12}'
}

@test "SVM migrations and unmaps have their bytes, time, direction and trigger" {
    [[ $GUEST_KERNEL == 7.x ]] || skip "only Debian's 7.x is built with SVM"
    new_directory
    scene <<'END'
traced svm -- kfdload queue svm=4M,0,1 evict=touch unsvm=1M sleep=100
END
    # shellcheck disable=SC2016 # it is jq's variable
    holds svm.json '.processes[0] | .svm_events as $rows | ($rows[] | select(.trigger == "PREFETCH").to_gpu_id) as $gpu
        | any($rows[]; .trigger == "PREFETCH" and .bytes == 4194304 and .from_gpu_id == null and .total_ns > 0)
        and any($rows[]; .trigger == "PAGEFAULT_CPU" and .from_gpu_id == $gpu and .to_gpu_id == null and .bytes >= 4096)
        and any($rows[]; .event == "unmap" and .trigger == "UNMAP_FROM_CPU" and .bytes == 1048576)
        and any(.eviction_causes[]; .trigger == "SVM" and .cause == "svm_migration")'
    says svm.txt '^    migration +PREFETCH +host +0x[0-9a-f]+ +[0-9]+ +4.00 MiB'
    replays svm
    says svm.timeline '"ph":"b","cat":"svm","name":"SVM migration"' '"name":"SVM unmap"'
    "$BUILD/kfdprof" trace -r svm.kfd -o trace.txt
    says trace.txt ' -- SVM migration of [0-9.]+ MiB at 0x[0-9a-f]+ from the host to GPU 0x[0-9a-f]+ \(PREFETCH\), in '
}
