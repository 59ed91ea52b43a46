#!/usr/bin/env bats
# serve --history saves a job's last seconds when the job gets an error.

bats_require_minimum_version 1.5.0
load scene
load json
load ../fleet/tools

JOBS=system.slice/history_slurmstepd.scope

# The memory of job 11 is allocated 10 s before its fault, and the window has 7 s. Job 12 is healthy, and busy all that time.
# A process outside Slurm claims job 11 in its environment.
late_fault() {
    scene <<END
install -d -m 700 /tmp/history
start serve serve --history /tmp/history --history-time 7s
start whole record -o whole.kfd --comm hip-job
ready serve whole
inside $JOBS/job_12 kfdload name=neighbour alloc=2M ready=neighbour.pid wait=100,1000 >/dev/null &
SLURM_JOB_ID=11 inside outside kfdload name=outsider alloc=2M ready=outsider.pid wait=100,1000 >/dev/null &
inside $JOBS/job_11 kfdload name=companion alloc=6M map=0,0 events=3 ready=companion.pid await >/dev/null &
inside $JOBS/job_11 hip-job freed-late >/dev/null 2>&1 || true
scrape_until metrics '^kfdprof_histories_total\{result="saved"\} 1'
kill \$(cat neighbour.pid outsider.pid companion.pid)
stop serve whole
find /tmp/history -mindepth 1 -printf '%m %f\n' >files
cp /tmp/history/* saved.kfd
chmod a+r ./*.kfd
rm -r /tmp/history
END
    for name in saved whole; do "$BUILD/kfdprof" -r $name.kfd --json $name.json -o $name.txt 2>$name.messages; done
}

@test "a fault saves one private file, which is named after the job and the rule" {
    once late_fault
    has files '600 history-[0-9]{8}T[0-9]{6}Z-job-11-gpu_fault.kfd'
    same 1 "$(wc -l <files)"
    says serve.err '^Saved the history of job 11, which has the error gpu_fault, to /tmp/history/history-'
    [ ! -s saved.messages ]
}

@test "the file names memory that was allocated before its window, as a recording of the whole run does" {
    once late_fault
    "$BUILD/kfdprof" trace -r saved.kfd -o saved.trace
    lacks saved.trace 'ALLOC_MEMORY_OF_GPU'
    says saved.trace 'FREE_MEMORY_OF_GPU'
    says saved.txt 'GPU fault: hip-job .* was killed by SIGABRT' 'start of 8(.00)? MiB of VRAM'
    fault='[.processes[].faults[] | del(.time_ns, .allocation.created_ns, .allocation.freed_ns)]'
    same "$(jq -c "$fault" whole.json)" "$(jq -c "$fault" saved.json)"
    holds saved.json "$fault | length == 1"
}

@test "the file has every process of that job with all that it holds, and nothing of another job" {
    once late_fault
    "$BUILD/kfdprof" resources -r saved.kfd --json resources.json -o resources.txt
    holds resources.json '.processes[] | select(.comm == "companion") | [.partial, .memory.vram.bytes.live, .signal_events.live,
        ([.gpus[].mapped_bytes.live] | add)] == [false, 6291456, 3, 6291456]'
    holds resources.json '[.processes[].comm] | sort == ["companion", "hip-job"]'
    unpack saved.kfd >saved.bytes
    lacks saved.bytes 'neighbour|job_12|outside'
}

@test "the oldest files make room, a repeated error is saved once, a full disk is reported, and serve goes on" {
    new_directory
    scene <<'END'
mkdir /tmp/history
mount -t tmpfs -o size=256K,mode=700 tmpfs /tmp/history
for day in 01 02; do head -c 40K /dev/zero >/tmp/history/history-202001${day}T000000Z-job-1-killed.kfd; done
start serve serve --history /tmp/history --history-disk 64K
ready serve
kfdload alloc=100G exit=1 >/dev/null || true
scrape_until saved '^kfdprof_histories_total\{result="saved"\} 1'
sleep 2
kfdload alloc=100G exit=1 >/dev/null || true
scrape_until again '^kfdprof_out_of_memory_total.* 2'
sleep 4
cat /dev/zero >/tmp/history/other || true
inside another kfdload alloc=100G exit=1 >/dev/null || true
scrape_until failed '^kfdprof_histories_total\{result="failed"\} 1'
stop serve
ls -A /tmp/history >files
umount /tmp/history
rmdir /tmp/history
kfdprof serve --history /tmp/history 2>missing.err || true
END
    has serve.status 0
    says files '^history-20200102' 'out_of_memory.kfd$' '^other$'
    has failed 'kfdprof_histories_total\{result="saved"\} 1'
    same 3 "$(wc -l <files)"
    says serve.err 'cannot save the history of .* No space left on device'
    says missing.err 'there is no directory /tmp/history. Create it first'
}

@test "after a flood of failed calls that does not fit, the file has the error, and counts what it lacks" {
    new_directory
    scene <<'END'
install -d -m 700 /tmp/history
start serve serve --history /tmp/history --history-memory 1M -i 60
ready serve
kfdload einval=20000 alloc=100G exit=1 >/dev/null || true
sleep 3
stop serve
cp /tmp/history/* saved.kfd
chmod a+r saved.kfd
rm -r /tmp/history
END
    "$BUILD/kfdprof" -r saved.kfd --json saved.json
    holds saved.json '[.processes[].ioctls[].calls] | add | . > 100 and . < 20000' '.findings | any(.rule == "out_of_memory")' \
        '.lost.calls > 0'
}
