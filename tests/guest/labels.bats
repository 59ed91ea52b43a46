#!/usr/bin/env bats
# Process labels, with cgroups laid out as each engine does, and the Slurm example.

bats_require_minimum_version 1.5.0
load scene
load ../fleet/tools

setup() {
    new_directory
}

@test "jobs, containers, pods and units are in text, JSON and CSV, and group the report" {
    scene <<'END'
id() { printf "$1%.0s" {1..64}; }
slurm=system.slice/slurmstepd.scope
start all --json all.json --stats-csv all.csv -o all.text
start grouped --by job,container --json grouped.json
ready all grouped
# These are gone before the tracers look.
signal STOP all
inside $slurm/job_42/step_0/user/task_0 kfdload name=slurm version=10
inside $slurm/job_42/step_1/user/task_0 kfdload name=slurm2 version=5
inside "system.slice/docker-$(id a).scope" kfdload name=docker version=1
inside "kubepods.slice/kubepods-pod1b2c3d4e_0000_4abc_8def_0123456789ab.slice/cri-containerd-$(id b).scope" \
    kfdload name=containerd version=2
inside "machine.slice/libpod-$(id c).scope/container" kfdload name=podman version=3
signal CONT all
SLURM_JOB_ID=88 workload living name=environment version=6 ready await
stop all grouped
finish living
END
    jq -r '.processes[] | "\(.comm) \(.job) \(.container) \(.pod) \(.unit)"' all.json >labels
    has labels 'slurm 42 null null slurmstepd.scope' 'docker null a{64} null docker-a{64}.scope' \
        'containerd null b{64} 1b2c3d4e-0000-4abc-8def-0123456789ab cri-containerd-b{64}.scope' \
        'podman null c{64} null libpod-c{64}.scope' 'environment 88 null null null'
    has all.csv '.*,slurm,AMDKFD_IOC_GET_VERSION,10,.*,42,,,slurmstepd.scope,.*' '.*,podman,.*,,c{64},,libpod-.*'
    has all.text '.*job 42, unit slurmstepd.scope.*' '.*container b{12}, pod 1b2c3d4e-.*'
    jq -r '.processes[] | "\(.job) \(.container) \(.process_count) \([.ioctls[].calls] | add)"' grouped.json >groups
    has groups '42 null 2 15' 'null a{64} 1 1' '88 null 1 6'
}

# short_step JOB COMMAND: runs the shell text in a step of the cgroup JOB while the tracer is stopped, so that kfdload
# has exited before the tracer looks. The step's shell, if the text leaves one, lives on. Leaves report.json.
short_step() {
    scene <<END
start tracer --json report.json
ready tracer
signal STOP tracer
SLURM_JOB_ID=77 inside system.slice/slurmstepd.scope/$1/step_0/user/task_0 bash -c '$2' >load.out &
until_true grep -q total load.out
is_gone() { ! grep -qsx short /proc/[0-9]*/comm; }
until_true is_gone
signal CONT tracer
stop tracer
END
}

job_of_short() {
    jq -r '.processes[] | select(.comm == "short") | .job' report.json
}

@test "the cgroup at the call gives the job of a process that has exited, with no other process to ask" {
    short_step job_43 'exec kfdload name=short version=1'
    same 43 "$(job_of_short)"
}

@test "where the cgroup has an opaque id for the job, the parent's environment gives it" {
    short_step sEKNKTV3WPV500 'kfdload name=short version=1; exec sleep 100'
    same 77 "$(job_of_short)"
}

@test "with an opaque id and no parent in the job, a process that has exited has no job" {
    short_step sEKNKTV3WPV501 'exec kfdload name=short version=1'
    same null "$(job_of_short)"
}

@test "--await-cgroup traces a cgroup from its first call, even after it is made again, and no cgroup with a similar path" {
    scene <<'END'
mkdir -p /sys/fs/cgroup/await
start awaited --cgroup await/job_5/ --await-cgroup --json awaited.json
start never --cgroup /sys/fs/cgroup/await/job_6 --await-cgroup --json never.json
ready awaited never
inside await/job_5/step_0/user kfdload version=100 >/dev/null
rmdir /sys/fs/cgroup/await/job_5{/step_0/user,/step_0,}
inside await/job_5 kfdload version=23 >/dev/null
for other in await await/job_ await/job_55 await/job_7/job_5 elsewhere/job_5; do inside $other kfdload version=1000 >/dev/null; done
stop awaited never
kfdprof --cgroup missing/job_5 --await-cgroup 2>missing.err || true
END
    same 'AMDKFD_IOC_GET_VERSION 123' "$(seen_by_ioctl awaited.json)"
    lacks awaited.err 'never seen'
    says never.err 'the cgroup /sys/fs/cgroup/await/job_6 was never seen'
    says missing.err 'there is no cgroup missing\. '
}
