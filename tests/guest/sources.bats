#!/usr/bin/env bats
# Tests which processes are traced, and how a command is launched.

bats_require_minimum_version 1.5.0
load scene
load json

setup_file() {
    guest <<'END'
groupadd -f gpu-users
id alice >/dev/null 2>&1 || useradd -m -G gpu-users alice
id bob >/dev/null 2>&1 || useradd -m bob
echo 'alice ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/alice
END
}

setup() {
    new_directory
}

# A test that changes the owner or the mode of /dev/kfd sets changes_device.
teardown() {
    [[ -z ${changes_device:-} ]] || guest 'chown 0:0 /dev/kfd; chmod 666 /dev/kfd'
}

@test "under sudo, the command has its user, groups and environment, and the files are theirs" {
    changes_device=1
    scene <<'END'
chgrp gpu-users /dev/kfd
chmod 660 /dev/kfd
venv=/home/alice/venv
mkdir -p $venv/bin /tmp/roots
printf '#!/bin/sh\nid -un; id -Gn; env; grep THP /proc/self/status; exec %s version=4 exit=7\n' "$BUILD/guest/kfdload" >$venv/bin/python
chmod +x $venv/bin/python
here=$PWD
cd /home/alice
status=0
env -i HOME=/home/alice PATH=$venv/bin:/usr/bin LD_LIBRARY_PATH=/opt/rocm/lib HIP_VISIBLE_DEVICES=1 A=caller B=caller \
    setpriv --reuid alice --regid alice --init-groups \
    sudo A=sudo "$BUILD/kfdprof" --env B=option --json mine.json --csv /tmp/roots/also.csv -- python train.py >"$here/out" 2>&1 || status=$?
cd "$here"
echo $status >status
stat -c %U:%G /home/alice/mine.json /tmp/roots/also.csv | uniq >owners
cp /home/alice/mine.json .
END
    same 7 "$(<status)"
    same alice:alice "$(<owners)"
    tr -d '\r' <out >seen
    says seen '^alice$' '^alice gpu-users$' '^PATH=/home/alice/venv/bin:/usr/bin$' '^LD_LIBRARY_PATH=/opt/rocm/lib$' \
        '^HIP_VISIBLE_DEVICES=1$' '^HOME=/home/alice$' '^USER=alice$' '^A=sudo$' '^B=option$' '^THP_enabled:.1$'
    lacks seen '^SUDO_'
    holds mine.json '.calls == 4'
}

@test "--user changes the user, and an open that permissions refuse is explained" {
    changes_device=1
    scene <<'END'
chmod 600 /dev/kfd
for mode in fentry kprobe kprobe-sysexit; do
    start $mode --attach $mode --user bob --json $mode.json -- sh -c 'id -un; cat /etc/shadow; kfdload open'
done
ended fentry kprobe kprobe-sysexit
END
    for mode in fentry kprobe kprobe-sysexit; do
        says $mode.txt '^bob$' '^    1 x open  EACCES  path=/dev/kfd access=O_RDWR refused_by=file_system$' 'group'
        holds $mode.json '[.processes[].failures[]] | length == 1'
    done
}

@test "a command's descendants are followed, its status is passed on, and - takes its standard output" {
    scene <<'END'
workload other open ready storm=version
start run --json - -- sh -c 'kfdload name=child version=2; (kfdload name=grandchild version=3 &) | cat; kill -USR2 $$'
ended run
finish other
END
    same 140 "$(<run.status)"
    holds run.txt '[.processes[] | [.comm, .calls]] | sort == [["child", 2], ["grandchild", 3]]'
    says run.err '^total 3$'
}

# Four tracers each choose different processes. Each process makes its own number of calls, so a sum shows which
# processes were traced.
choose_processes() {
    scene <<'END'
mkdir -p /sys/fs/cgroup/chosen/inner
workload a name=first ready await version=1
workload b name=second ready await version=2 ebadf=100
workload c name=moved version=1 ready await version=4
bash -c 'kfdload name=present ready=present.pid await version=8; kfdload name=future version=16' >/dev/null &
shell=$!
until_true test -e present.pid
start pids -p "$(<a.pid),$(<b.pid)" --json pids.json
start follow -p $shell --follow --json follow.json
start comm --comm wanted --comm a-name-longer-than-15 --json comm.json
start cgroup --cgroup /chosen --json cgroup.json
ready pids follow comm cgroup
kfdload version=100 name=wanted version=32 name=unwanted version=100 >/dev/null
kfdload name=a-name-longer-than-15 version=64 >/dev/null
workload d name=moving version=100 ready await version=128
for name in c d; do cat $name.pid >/sys/fs/cgroup/chosen/inner/cgroup.procs; done
# When a tracer detaches, the others can lose a call in progress.
signal STOP pids
finish a b c d
signal CONT pids
ended pids
kill -USR1 "$(<present.pid)"
ended follow
stop comm cgroup
END
}

@test "-p takes several PIDs" {
    once choose_processes
    holds pids.json '.calls == 1 + 2'
}

@test "--follow traces the descendants that exist already and those that start later" {
    once choose_processes
    holds follow.json '.calls == 8 + 16'
}

@test "--comm traces a process only while it has the name" {
    once choose_processes
    holds comm.json '.calls == 32 + 64'
}

@test "--cgroup traces a process after it moves into the cgroup" {
    once choose_processes
    holds cgroup.json '.calls == 4 + 128'
}

choose_calls() {
    scene <<'END'
start some -e 'get_*,!get_version' -e destroy_event --json some.json
start failed --failed --json failed.json
start slow trace --slower-than 150ms --json slow.json
ready some failed slow
kfdload version=5 clock=6 einval=2 wait=200 restart >/dev/null
stop some failed slow
END
}

@test "-e chooses ioctls" {
    once choose_calls
    same $'AMDKFD_IOC_DESTROY_EVENT 4\nAMDKFD_IOC_GET_CLOCK_COUNTERS 6' "$(seen_by_ioctl some.json)"
}

@test "--failed keeps only the calls that failed" {
    once choose_calls
    same 'AMDKFD_IOC_DESTROY_EVENT 2' "$(seen_by_ioctl failed.json)"
}

@test "--slower-than keeps only the slow calls" {
    once choose_calls
    jq -es 'map(select(.type == "call")) | all(.duration_ns > 150e6) and any(.in.timeout == 200)' slow.json
}

@test "a reused PID is a new process, and -p does not trace it" {
    scene <<'END'
workload old name=twin ready await version=1
workload keeper ready await
start all --json all.json
start old -p "$(<old.pid),$(<keeper.pid)" --json old.json
ready all old
finish old
pid=$(<old.pid)
until [[ ${new:-} == "$pid" ]]; do
    echo $((pid - 1)) >/proc/sys/kernel/ns_last_pid
    kfdload name=twin await version=2 >/dev/null &
    new=$!
    until_true grep -q twin /proc/$new/comm
    if [[ $new == "$pid" ]]; then kill -USR1 $new; else kill -KILL $new; fi
    wait $new || true
done
finish keeper
ended old
stop all
END
    holds all.json "[.processes[] | [.pid, .calls]] | sort == [[$(<old.pid), 1], [$(<old.pid), 2]]" \
        '[.processes[].process_start] | unique | length == 2'
    holds old.json '.calls == 1'
}

@test "-p works inside a PID namespace and from outside, and both PIDs are shown" {
    scene <<'END'
unshare --pid --fork --mount-proc bash -c 'kfdload name=inner sleepers=1 ready=inner.pid await=go version=3 release >/dev/null &
    until [ -e inner.pid ]; do sleep 0.1; done
    kfdprof -p $! --json inside.json >inside.txt 2>inside.err' &
namespace=$!
until_true test -e inner.pid
pgrep -x inner >outer.pid
start outside -p "$(<outer.pid)" --json outside.json
ready outside
until_true grep -qs ^Tracing inside.err
kfdload version=100 >/dev/null
touch go
ended outside
wait $namespace
unshare --pid --fork kfdprof -p 1 2>foreign.err || true
END
    holds inside.json ".processes[] | [.pid, .host_pid, .calls] == [$(<inner.pid), $(<outer.pid), 5]" \
        '.processes[].in_progress_at_start | length == 1'
    holds outside.json ".processes[] | [.pid, .ns_pid, .calls] == [$(<outer.pid), $(<inner.pid), 5]"
    says inside.txt "^kfdload \\($(<inner.pid), $(<outer.pid) on the host\\)"
    says outside.txt "^kfdload \\($(<outer.pid), $(<inner.pid) in its namespace\\)"
    says foreign.err 'another PID namespace.*--mount-proc'
}

@test "CAP_BPF and CAP_PERFMON can replace root, if the kernel's settings allow that" {
    scene <<'END'
capable() {
    setpriv --reuid bob --regid bob --init-groups --inh-caps +bpf,+perfmon --ambient-caps +bpf,+perfmon "$@"
}
paranoia=$(</proc/sys/kernel/perf_event_paranoid)
echo 3 >/proc/sys/kernel/perf_event_paranoid
capable kfdprof -d 10ms >/dev/null 2>strict.err || true
echo 2 >/proc/sys/kernel/perf_event_paranoid
capable kfdprof --json - -- kfdload version=5 >capable.json 2>capable.err || true
echo "$paranoia" >/proc/sys/kernel/perf_event_paranoid
END
    says strict.err '^Tracing|perf_event_paranoid'
    says capable.err '^Tracing .* with kprobe'
    holds capable.json '.calls == 5'
}

# Runs threads and trace on processes that already wait, spin or make calls.
inspect_threads() {
    scene <<'END'
workload hung name=hung sleepers=6,600000 ready burn
workload caller name=caller open ready storm=version
# This one sleeps in an ioctl on a terminal, with /dev/kfd open.
python3 -c '
import fcntl, os
os.open("/dev/kfd", os.O_RDWR)
console = os.open("/dev/tty0", os.O_RDWR | os.O_NOCTTY)
fcntl.ioctl(console, 0x5607, 60)' &
other=$!
until_true grep -qs '^16 .* 0x5607 ' /proc/$other/syscall
echo $other >other.pid
cat /proc/"$(<hung.pid)"/task/*/status | grep ^voluntary >before
sleep 1
kfdprof threads -d 1 --json threads.json >threads.txt
cat /proc/"$(<hung.pid)"/task/*/status | grep ^voluntary >after
start trace trace -p "$(<hung.pid)" -d 10ms
ended trace
END
    jq ".processes[] | select(.comm == \"hung\")" threads.json >hung.json
}

@test "threads finds the waits that began before it started, with their arguments" {
    once inspect_threads
    # The kernel does not always say when a thread last ran. Its call then counts from the start of tracing.
    holds hung.json '[.threads[] | select(.activity == "in_call") | .call | select(.began_before_tracing
        and .in.timeout == 600000 and (.in.events | length) == 1) | .duration_ns] | length == 6 and min > 0.9e9 and max > 1.9e9'
    says threads.txt 'has been in this call for at least [0-9.]+ s:$' 'AMDKFD_IOC_WAIT_EVENTS .*events=\[\{event_id=1'
}

@test "threads tells a thread that spins from one that makes calls" {
    once inspect_threads
    holds hung.json '[.threads[] | select(.activity == "spinning")] | length == 1'
    holds threads.json '.processes[] | select(.comm == "caller") | any(.threads[]; .activity == "calling")'
    says threads.txt 'makes no KFD calls'
}

@test "threads does not show another device's ioctl as a KFD call" {
    once inspect_threads
    holds threads.json ".processes[] | select(.pid == $(<other.pid)) | .threads | length > 0 and all(.call == null)"
}

@test "threads wakes no thread" {
    once inspect_threads
    same "$(<before)" "$(<after)"
}

@test "trace shows the calls that were in progress before it started" {
    once inspect_threads
    same 12 "$(grep -c ' : ? = AMDKFD_IOC_WAIT_EVENTS .*(in progress since before tracing)$' trace.txt)"
}
