#!/usr/bin/env bats
# Profiles a real HIP program, and compares the result with strace, the driver's files in sysfs and its SMI events.
# $ROCM is the release of ROCm. HIP starts slowly in a guest, so one run serves every test.

bats_require_minimum_version 1.5.0
load scene
load json
load smi
load strace

ROUNDS=10

setup_file() {
    new_directory
    has_rocm || return 0
    scene <<END
mkfifo /tmp/hip.{go,on}
workload listener smi evict=madvise ready await
strace -f --seccomp-bpf -X raw -e trace=ioctl -o hip.strace sh -c 'echo \$\$ >hip.pid; read -r _ </tmp/hip.go
    exec $CLIENTS/hip-life $ROUNDS pause <>/tmp/hip.on' >hip.out 2>&1 &
job=\$!
until_true test -s hip.pid
pid=\$(<hip.pid)
start one -p \$pid --json one.json --csv one.csv
start all --json all.json --csv all.csv --record all.kfd
ready one all
echo >/tmp/hip.go
has_paused() { kill -0 \$job || { cat hip.out; exit 1; }; [[ \$(<hip.out) == *paused* ]]; }
until_true has_paused
(cd /sys/class/kfd/kfd/proc/\$pid && grep -H . vram_* queues/*/gpuid) >sysfs
date -u +%FT%T.%NZ >paused
sleep 0.1
echo >/tmp/hip.on
wait \$job
ended one
stop all
finish listener
chmod a+r all.kfd
rm /tmp/hip.{go,on}
END
    "$BUILD/kfdprof" resources -r all.kfd --comm hip-life --to "$(<paused)" --json held.json >held.txt
}

setup() {
    need_rocm
    cd "$SCENE_DIR" || return
}

@test "the program ran to its end on that release, and no tracer lost anything" {
    says hip.out "^hip-life: $ROUNDS rounds on HIP ${ROCM:-5}\\."
    same '0 0' "$(cat {one,all}.status | xargs)"
    same 0 "$(jq -s '[.[].lost[]] | add' one.json all.json)"
}

@test "with -p and system-wide, each ioctl's calls and errnos equal strace's" {
    expected=$(strace_calls hip.strace | counted)
    (($(wc -l <<<"$expected") > 12))
    same "$expected" "$(reported one.json hip-life)"
    same "$expected" "$(reported all.json hip-life)"
    echo "# $(strace_calls hip.strace | wc -l) calls" >&3
}

@test "the counts in the histograms of --csv equal strace's" {
    expected=$(strace_calls hip.strace | cut -d' ' -f1 | counted)
    same "$expected" "$(bucketed one.csv hip-life)"
    same "$expected" "$(bucketed all.csv hip-life)"
}

@test "live VRAM and queues equal those of sysfs, on each GPU" {
    holds held.json '.processes[0] | (.partial | not) and .memory.vram.bytes.live > 0 and .queues.live > 0'
    # With SVM, the runtime prefetches its queues' save areas to VRAM, and the driver counts those too.
    "$BUILD/kfdprof" trace -r all.kfd --comm hip-life -e svm --to "$(<paused)" --json svm.json >/dev/null
    # shellcheck disable=SC2016 # jq has variables of its own
    same "$(awk -F '[_:]' '$1 == "vram" && $3 { print $2, $3 }' sysfs | sort)" "$(jq -r --slurpfile svm svm.json '
        .processes[0].gpus[] | .gpu_id as $id
        | [.memory.vram.bytes.live // 0, ($svm[] | select(.ret == 0).in
            | select(any(.attrs[]; .type == "PREFETCH_LOC" and .value == $id)).size)]
        | select(add > 0) | "\($id) \(add)"' held.json | sort)"
    same "$(awk -F : '/^queues/ { print $2 }' sysfs | counted)" \
        "$(jq -r '.processes[0].gpus[] | select(.queues.live > 0) | "\(.queues.live) \(.gpu_id)"' held.json | sort)"
}

@test "the evictions equal the driver's SMI events, and the exit does not count as one" {
    # The listener's own eviction shows that it receives the SMI events.
    same USERPTR "$(smi_events listener.out "$(<listener.pid)" | head -n 1 | cut -d' ' -f2)"
    # ROCm 5 exits with memory registered, and the driver reports that.
    [[ ${ROCM:-5} != 5 ]] || same USERPTR "$(smi_events listener.out "$(<hip.pid)" | tail -n 1 | cut -d' ' -f2)"
    for file in one.json all.json; do
        same "$(smi_counts listener.out "$(<hip.pid)")" "$(reported_counts $file "$(<hip.pid)")"
        holds $file '.processes[] | select(.comm == "hip-life") | .still_evicted == false and .faults == []'
    done
}

@test "the recording replays to the same report" {
    "$BUILD/kfdprof" -r all.kfd --json replayed.json --csv replayed.csv >/dev/null
    cmp all.json replayed.json
    cmp all.csv replayed.csv
}

@test "the recording's trace and timeline have the calls that strace saw" {
    "$BUILD/kfdprof" -r all.kfd --perfetto timeline.json >/dev/null
    expected=$(strace_calls hip.strace | cut -d' ' -f1 | counted)
    same "$expected" "$("$BUILD/kfdprof" trace -r all.kfd --comm hip-life --json - | jq 'select(.type == "call").cmd % 256' | counted)"
    holds timeline.json "[.traceEvents[] | select(.pid == $(<hip.pid) and (.name | startswith(\"AMDKFD\")))]
        | length == $(strace_calls hip.strace | wc -l)"
}

@test "the HTML page names the GPU and the program" {
    "$BUILD/kfdprof" -r all.kfd --html page.html >/dev/null
    says page.html 'gfx90a' "hip-life \\($(<hip.pid)\\)"
}

@test "the text report has the allocations with their kinds, and the listeners' waits apart" {
    says one.txt '^  ALLOC_MEMORY_OF_GPU +[0-9]+ ' '^  WAIT_EVENTS +[0-9]+ ' "^  the runtime's own listeners" ' MiB of (USERPTR|VRAM|GTT|SVM) '
}

@test "the report counts the bytes that the program freed" {
    # Ten scratch buffers, of 4, 8, 16 and 32 MiB in turn.
    holds one.json '.processes[0].ioctls[] | select(.ioctl == "AMDKFD_IOC_FREE_MEMORY_OF_GPU") | .bytes >= 132 * 1048576'
}

@test "the healthy program has no warning or error, and only expected failures" {
    holds one.json 'all(.findings[]; .severity == "note")' '.failed == .expected_failures'
}

@test "--by gpu has the same calls, and a section for each GPU" {
    "$BUILD/kfdprof" -r all.kfd --comm hip-life --by gpu --json gpus.json >gpus.txt
    same "$(seen_by_ioctl one.json)" "$(seen_by_ioctl gpus.json)"
    same "$GUEST_GPUS" "$(grep -cE '^GPU 0x[0-9a-f]+ \(gfx90a at 0000:00:0[0-9]\.0\), 1 process: ' gpus.txt)"
}

@test "the trace shows the mapping of the runtime's doorbells" {
    "$BUILD/kfdprof" trace -r all.kfd --comm hip-life >trace.txt
    says trace.txt ' : 0 = mmap address=0x[0-9a-f]+ size=8192 offset=0x[0-9a-f]+\(DOORBELL,gpu=0x'
}

@test "the trace shows a wait with no time limit as INFINITE" {
    "$BUILD/kfdprof" trace -r all.kfd --comm hip-life >trace.txt
    says trace.txt 'timeout=INFINITE'
    lacks trace.txt 'timeout=429496729'
}
