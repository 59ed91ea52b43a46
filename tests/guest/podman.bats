#!/usr/bin/env bats
# A HIP job in a container of real Podman, and kfdprof in one of its own.

bats_require_minimum_version 1.5.0
load ../install/install
load scene
load json
load strace
load ../fleet/tools

# The base has only busybox. The job's image adds a program at a path where the host has another one.
setup_file() {
    make_here static
    new_directory
    mkdir -p base/{bin,tmp,usr/bin} context
    cp "$(command -v busybox)" base/bin
    ln -s usr/lib usr/lib64 base
    cp "$BUILD/guest/hip-life" base/usr/bin/env
    cp "$(command -v strace)" base/bin
    cp "$BUILD/kfdprof-static" context
    "$BATS_TEST_DIRNAME/../fleet/podman-options.py" "$PACKAGING/container/daemonset.yaml" >"$GUEST_SHARE/daemonset.options"
    scene <<END
mkdir -p /etc/containers /var/lib/containers
mount -t tmpfs none /var/lib/containers
echo '{"default": [{"type": "insecureAcceptAnything"}]}' >/etc/containers/policy.json
printf '%s\n' '[containers]' 'netns = "host"' 'default_ulimits = []' '[engine]' 'events_logger = "none"' >/etc/containers/containers.conf
tar -C base -c . | podman import - localhost/base
podman build --pull=never --network host --build-arg BASE=localhost/base -t kfdprof -f $PACKAGING/container/Containerfile context
END
}

# The host's libraries take the place of a ROCm image's.
run_job() {
    podman run --rm --cidfile "$1.id" --device /dev/kfd --device /dev/dri -v /usr/lib:/usr/lib:ro -v /usr/lib64:/usr/lib64:ro \
        -v /usr/share:/usr/share:ro -v "$PWD:/out" --cap-add SYS_PTRACE localhost/base "${@:2}"
}
GUEST_FUNCTIONS+=$'\n'$(declare -f run_job)

contained_job() {
    scene <<'END'
start live --stack --record run.kfd --json live.json --perfetto live.timeline --namespace-pids
ready live
run_job job /bin/strace -f --seccomp-bpf -X raw -e trace=ioctl -o /out/inside.strace /usr/bin/env 2 >job.out
stop live
chmod a+r run.kfd
END
}

@test "a HIP job in a container has its container's label, and every call that strace saw in there" {
    once contained_job
    holds live.json ".processes | map([.comm, .container]) == [[\"env\", \"$(<job.id)\"]]"
    same "$(strace_calls inside.strace | counted)" "$(reported live.json env)"
}

@test "its stacks are named from the container's program, and not from the host's at that path" {
    once contained_job
    "$BUILD/kfdprof" trace -r run.kfd --stack -e alloc_memory_of_gpu -o trace.txt
    says trace.txt '^ *hipMalloc ' '^ *main .*hip-life\.hip:[0-9]+'
}

# threads_of TIMELINE: prints "COUNT PID TID" for the ioctls.
threads_of() {
    jq -r '.traceEvents[] | select(.ph == "X" and (.name | test("^(open|mmap)") | not)) | "\(.pid) \(.tid)"' "$1" | counted
}

@test "with --namespace-pids, each call is on the thread that the container sees, live and from a recording" {
    once contained_job
    pid=$(awk 'NR == 1 { print $1 }' inside.strace)
    expected=$(awk -v pid="$pid" '/ioctl\([0-9]+, 0x....4b/ { print pid, $1 }' inside.strace | counted)
    (($(wc -l <<<"$expected") > 1))
    same "$expected" "$(threads_of live.timeline)"
    "$BUILD/kfdprof" -r run.kfd -o /dev/null --perfetto replayed.timeline --namespace-pids
    cmp live.timeline replayed.timeline
    "$BUILD/kfdprof" -r run.kfd -o /dev/null --perfetto host.timeline
    threads_of host.timeline >host.threads
    lacks host.threads " $pid "
}

own_container() {
    scene <<'END'
mapfile -t options <"$GUEST_SHARE/daemonset.options"
podman run --rm --name hidden "${options[@]}" 2>hidden.err &
echo $! >/tmp/hidden.tracer
ready hidden
grep -H -E '^(Uid|CapEff)' /proc/$(podman inspect -f '{{.State.Pid}}' hidden)/status >rights
run_job job /usr/bin/env 2 >job.out
scrape_until hidden.prom "^kfdprof_processes\{container_id=\"$(<job.id)\"\} 0"
podman stop hidden >/dev/null
ended hidden
unset 'options[-1]' 'options[-1]'
podman run --rm --device /dev/dri "${options[@]}" -d 0.1 --textfile - 2>shown.err >shown.prom
END
}

@test "with the DaemonSet's rights, the Containerfile's image serves another container's metrics" {
    once own_container
    has hidden.status 0
    has hidden.prom "kfdprof_ioctl_duration_seconds_count\\{container_id=\"$(<job.id)\",ioctl=\"AMDKFD_IOC_ACQUIRE_VM\"\\} 2" \
        'kfdprof_build_info.*sees_evictions="true".*' 'kfdprof_gpu_resets_total 0'
    says rights 'Uid:.65534' 'CapEff:.0000000000080004'
}

@test "it says that the container hides the GPUs, unless it is given their devices" {
    once own_container
    says hidden.err 'a device cgroup hides 2 GPUs from kfdprof'
    has hidden.prom 'kfdprof_hidden_gpus 2'
    has shown.prom 'kfdprof_hidden_gpus 0'
    lacks shown.err 'warning'
}

@test "the manual's commands build the image with no base, and serve from it" {
    new_directory
    mkdir build
    cp "$BUILD/kfdprof-static" build
    ln -s "$PACKAGING" packaging
    sed -n '/^    sudo podman build/,/^$/p' "$PACKAGING/../docs/deploy.md" | sed 's/sudo //' >commands
    scene <<'END'
podman rmi kfdprof
bash -e commands 2>manual.err &
echo $! >/tmp/manual.tracer
ready manual
kfdload version=7 >/dev/null
scrape_until metrics '_count.*GET_VERSION.* 7$'
podman stop --all >/dev/null
ended manual
END
    has manual.status 0
    has metrics 'kfdprof_hidden_gpus 0'
    lacks manual.err 'kfdprof: warning'
}
