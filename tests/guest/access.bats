#!/usr/bin/env bats
# The real runtime is denied a GPU in each of the usual ways. It needs two GPUs. $ATTACH, if set, is the attach mode.

bats_require_minimum_version 1.5.0
load scene
load json
load causes

CONTAINER=4f1d8c0b7a2e4f1d8c0b7a2e4f1d8c0b7a2e4f1d8c0b7a2e4f1d8c0b7a2e4f1d

setup_file() {
    new_directory
    scene <<END
pod=/sys/fs/cgroup/kubepods.slice/kubepods-pod0a1b2c3d_0000_4000_8000_0123456789ab.slice/cri-containerd-$CONTAINER.scope
job=/sys/fs/cgroup/system.slice/slurmstepd.scope/job_640
mkdir -p \$pod \$job/none \$job/one \$job/no-kfd
kfdload deny=\$job/none,/dev/dri/renderD128 deny=\$job/none,/dev/dri/renderD129 deny=\$job/one,/dev/dri/renderD129 \
    deny=\$job/no-kfd,/dev/kfd >/dev/null
# inside NAME CGROUP COMMAND...
inside() { (echo \$BASHPID >"\$1.pid" && echo 0 >"\$2/cgroup.procs" && exec "\${@:3}") >"\$1.out" 2>&1 || true; }
as_nobody=(setpriv --reuid=nobody --regid=nogroup)
start all --json all.json --record all.kfd
ready all
chgrp video /dev/dri/renderD*
chmod 660 /dev/dri/renderD*
inside pod \$pod "\${as_nobody[@]}" --clear-groups bad-dispatch slow
inside member \$pod "\${as_nobody[@]}" --groups video kfdload queue
traced user -- "\${as_nobody[@]}" --clear-groups bad-dispatch slow
chmod 666 /dev/dri/renderD*
inside missing \$pod unshare --mount sh -c 'mount -t tmpfs none /dev/dri && exec bad-dispatch slow'
inside none \$job/none bad-dispatch slow
inside one \$job/one rocminfo
inside no-kfd \$job/no-kfd bad-dispatch slow
stop all
noexec=(unshare --mount sh -c 'mount -o remount,bind,noexec /dev && exec "\$@"' -)
traced noexec -- "\${noexec[@]}" kfdload map-executable
traced no-code -- "\${noexec[@]}" kfdload queue exit=1
rmdir \$job/*/ \$job \$pod
chmod a+r all.kfd
END
}

setup() {
    cd "$SCENE_DIR" || return
}

# about NAME: writes NAME.txt, the report on that process alone.
about() {
    "$BUILD/kfdprof" -r all.kfd -p "$(<"$1.pid")" --json "$1.json" -o "$1.txt"
}

@test "a refused render node is named with the user, the group and the remedy" {
    leads user.txt 'error: No access: bad-dispatch .* was refused the render node of GPU 0x[0-9a-f]+ and exited with code 1' \
        'Opening /dev/dri/renderD128 failed with EACCES' 'mode 0660 and group video \(44\), and the process is not in that group' \
        'runs as user nobody \(65534\)' 'usermod -aG video nobody'
    replays user
}

@test "a run on the whole machine finds it too, and in a pod the remedy is the pod's" {
    about pod
    leads pod.txt 'error: No access' "in container ${CONTAINER::12}, pod 0a1b2c3d" 'Add 44 to supplementalGroups'
    "$BUILD/kfdprof" trace -r all.kfd --json trace.json >/dev/null
    holds trace.json "select(.type == \"refusal\" and .pid == $(<pod.pid) and .path == \"/dev/dri/renderD128\")
        | .errno == \"EACCES\" and .reason == \"permissions\" and .user == \"nobody\""
}

@test "a member of the group is not refused" {
    about member
    says member.out '^queue 0'
    same none "$(problems member.json)"
}

@test "a missing render node is named" {
    about missing
    leads missing.txt 'error: No access: .* of every GPU' 'ENOENT: the process has no such file' 'Request amd.com/gpu'
    never_says missing.txt 'cgroup|supplementalGroups'
}

@test "a device cgroup that denies every GPU is named, with the job" {
    about none
    leads none.txt 'error: No access: .* of every GPU' 'Its device cgroup denies /dev/dri/renderD12[89]' 'in job 640' --gres=gpu
}

@test "a job that is given one of two GPUs gets only a note" {
    about one
    says one.out gfx90a
    same none "$(problems one.json)"
    holds one.json 'any(.findings[]; .rule == "gpu_access" and (.headline | test("1 of the 2 GPUs")))'
}

@test "a device cgroup that denies /dev/kfd is named" {
    about no-kfd
    leads no-kfd.txt 'error: Refused open' 'Its device cgroup denies /dev/kfd' --gres=gpu
    same refused_open "$(problems no-kfd.json)"
}

@test "a noexec /dev is named when it refuses a mapping, and not when a program fails for another reason" {
    leads noexec.txt 'error: No access: .* could not map GPU memory as executable' '/dev is mounted with noexec' remount,exec
    never_says no-code.txt noexec
}
