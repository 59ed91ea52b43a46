#!/usr/bin/env bats
# --rank, --job, --gpu and --errno in a live run. tests/cli/filters.bats has them on recordings.

bats_require_minimum_version 1.5.0
load scene
load json

# Several tracers watch the same processes. Only `second` has memory on GPU 1.
ranks() {
    scene <<'END'
start all record -o all.kfd
start rank --rank 1-2, 9 --json rank.json
start gpu --gpu 1 --json gpu.json
start errno trace --errno nomem --json errno.json
start both --gpu 1 --job 70 --record both.kfd --json both.json
start job record --job 71 -o job.kfd
start metrics serve --rank 2 --by rank --textfile -
tracers=(all rank gpu errno both job metrics)
ready "${tracers[@]}"
vram=0x90000001
# GET_CLOCK_COUNTERS is tallied. Its gpu_id is at offset 32.
id=$(</sys/class/kfd/kfd/topology/nodes/2/gpu_id)
printf -v clock 'ioctl=0xc0284b05,%064d%02x%02x,200' 0 $((id & 255)) $((id >> 8))
RANK=0 SLURM_JOB_ID=70 workload first name=first clock=300 alloc=1M einval=2 ready await
RANK=1 SLURM_JOB_ID=70 workload second name=second version=500 alloc=4M alloc=2M,$vram,1 alloc=1024G,$vram,1 \
    einval=3 "$clock" ready await
RANK=2 SLURM_JOB_ID=71 workload third name=third version=40 alloc=8M ready await
kfdprof resources -p $(pgrep 'second|third') 0.3 2 >late.txt
# This one moves into job 71 after its first allocation. Its sleep lets the tracers read every process's labels.
mkdir -p /sys/fs/cgroup/system.slice/slurmstepd.scope/job_71
workload adopted name=adopted alloc=16M sleep=1500 ready await alloc=32M
cat adopted.pid >/sys/fs/cgroup/system.slice/slurmstepd.scope/job_71/cgroup.procs
finish first second third adopted
# This one is gone before the tracer looks.
signal STOP rank
RANK=1 kfdload name=brief version=7 >brief.out
signal CONT rank
stop "${tracers[@]}"
kfdprof --gpu 2 -- touch started 2>unknown.err || echo $? >unknown.status
chmod a+r ./*.kfd
END
}

calls() {
    jq -c '[.processes[] | select(.comm != "brief") | {comm, ioctls: [.ioctls[] | [.ioctl, .calls, .failed]] | sort}] | sort' "$@"
}

replayed() {
    "$BUILD/kfdprof" "$@" --json -
}

@test "--rank counts exactly the calls of those ranks, as a replay does" {
    once ranks
    same "$(made_by_ioctl second.out third.out)" "$(seen_by_ioctl rank.json)"
    same "$(replayed all.kfd --rank 1,2 | calls)" "$(calls rank.json)"
    same 2 "$(grep 'ioctl=' metrics.txt | grep -oP '\brank="\K[^"]*' | sort -u)"
}

@test "a rank that nobody has, and a process whose rank could not be read, are named" {
    once ranks
    says rank.err '^--rank 9 matches no process\. These ranks were seen: 0-2\.$' \
        "^Left out 1 process whose rank could not be read, with $(made brief.out) calls: brief \\("
    lacks rank.err 'older kfdprof'
}

@test "--gpu counts the sent and the tallied calls of that GPU, as a replay and --by gpu do" {
    once ranks
    holds gpu.json '[.processes[].ioctls[] | select(.ioctl == "AMDKFD_IOC_GET_CLOCK_COUNTERS").calls] == [200]'
    same "$(replayed all.kfd --gpu 1 | calls)" "$(calls gpu.json)"
    id=$(grep -oP '^--gpu 1 is GPU \K0x[0-9a-f]+' gpu.err)
    same "$(replayed all.kfd --by process,gpu | jq ".processes |= map(select(.gpu_id == $((id))))" | calls)" "$(calls gpu.json)"
}

@test "an unknown GPU is refused before the command starts, with a list of the GPUs" {
    once ranks
    same 1 "$(<unknown.status)"
    says unknown.err '^kfdprof: --gpu 2 matches no GPU' '^  0  GPU 0x' '^  1  GPU 0x'
    [ ! -e started ]
}

@test "--errno shows only the calls with that errno, as a replay does" {
    once ranks
    failures() { jq -c 'select(.type == "call") | [.comm, .ioctl, .errno]' "$@"; }
    same '["second","AMDKFD_IOC_ALLOC_MEMORY_OF_GPU","ENOMEM"]' "$(failures errno.json)"
    same "$(replayed trace all.kfd --errno 12 | failures)" "$(failures errno.json)"
}

@test "a recording holds only what passed, says so, and replays to the live report" {
    once ranks
    same "$(calls both.json)" "$(replayed both.kfd 2>both.replay.err | calls)"
    says both.replay.err 'was recorded with .--gpu 1 --job 70.'
    same "$(jq -c 'del(.sources)' both.json)" "$(replayed both.kfd --gpu 1 --job 70 | jq -c 'del(.sources)')"
    same 'first second' "$(replayed trace both.kfd | jq -rs 'map(.comm // empty) | unique | join(" ")')"
    same 'adopted third' "$(replayed trace job.kfd | jq -rs 'map(.comm // empty) | unique | join(" ")')"
}

@test "in a filtered recording, a ledger is partial only if it lacks calls" {
    once ranks
    gaps() { replayed resources "$1" | jq -c '[.processes[] | [.comm, .gaps]] | sort'; }
    same '[["adopted",["filtered"]],["third",[]]]' "$(gaps job.kfd)"
    [[ $(gaps both.kfd) == *'["second",["filtered"]]'* ]]
}

@test "-p takes pgrep's words, a count ends the run, and a late ledger leads with the driver's figure" {
    once ranks
    same 2 "$(grep -c '^--- ' late.txt)"
    says late.txt "rank 1 \([0-9]+\): 6.00 MiB of VRAM by the driver's count; 0 B live" \
        "rank 2 \([0-9]+\): 8.00 MiB of VRAM by the driver's count; 0 B live"
    lacks late.txt 'rank 0'
}
