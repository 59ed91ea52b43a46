# shellcheck shell=bash
# A scene is a script that runs kfdprof and workloads together in the guest. It leaves files in a shared directory,
# and tests check those files on the host. A tracer is one running kfdprof, and a workload is a program that it traces.

# The following functions run in the guest.

# start NAME ARGUMENT...: starts a tracer, with the attach mode in $ATTACH if that is set. The tracer writes NAME.txt
# and NAME.err. `ready` waits until it traces. `ended` waits until it exits, and writes NAME.status.
start() {
    local name=$1
    shift
    [[ -z $ATTACH ]] || set -- --attach "$ATTACH" "$@"
    kfdprof "$@" >"$name.txt" 2>"$name.err" &
    echo $! >"/tmp/$name.tracer"
}

until_true() {
    # This waits with `read`, because starting `sleep` is slow in an emulated guest.
    until "$@"; do read -rt 0.2 <>/tmp/silence || true; done
}

is_ready() {
    local lives=true
    kill -0 "$(<"/tmp/$1.tracer")" 2>/dev/null || lives=false
    [[ ! -e $1.err || $(<"$1.err") != *Tracing* ]] || return 0
    ! $lives || return 1
    cat "$1.err" >&2
    exit 1
}

ready() {
    local name
    for name; do until_true is_ready "$name"; done
}

signal() {
    kill "-$1" "$(<"/tmp/$2.tracer")" || {
        echo "the tracer $2 has ended. Its messages and the kernel's follow."
        cat "$2.err"
        dmesg | grep -E 'Out of memory|segfault|traps:' | tail -n 5
        return 1
    } >&2
}

ended() {
    local name status
    for name; do
        status=0
        wait "$(<"/tmp/$name.tracer")" || status=$?
        echo $status >"$name.status"
    done
}

stop() {
    local name
    for name; do signal INT "$name"; done
    ended "$@"
}

# workload NAME STEP...: starts kfdload, and returns when it reaches its step `ready`. It writes its PID to NAME.pid,
# and its own counts of calls to NAME.out.
workload() {
    local name=$1 step steps=()
    for step in "${@:2}"; do
        [[ $step != ready ]] || step=ready=$PWD/$name.pid
        steps+=("$step")
    done
    kfdload "${steps[@]}" >"$name.out" &
    until_true is_there "$name.pid" $!
}

# is_there FILE PID: tests whether the file exists. It ends the scene if the process exited without making it.
is_there() {
    local lives=true
    kill -0 "$2" 2>/dev/null || lives=false
    [[ ! -e $1 ]] || return 0
    ! $lives || return 1
    echo "process $2 ended before it made $1" >&2
    exit 1
}

# Lets each workload continue from its step `await`, and waits for it to exit.
finish() {
    local name
    for name; do kill -USR1 "$(<"$name.pid")"; done
    for name; do wait "$(<"$name.pid")" || true; done
}

# The following functions run on the host.

# Runs standard input in the guest, in the current directory, with the functions above and `set -e`.
scene() {
    {
        echo "set -e; ATTACH=${ATTACH:-}; SOAK=${SOAK:-}"
        # shellcheck disable=SC2016 # the guest expands it
        echo 'trap '\''jobs -p | xargs -r kill -KILL 2>/dev/null || true'\'' EXIT'
        echo '[[ -p /tmp/silence ]] || mkfifo /tmp/silence'
        echo "$GUEST_FUNCTIONS"
        cat
    } | guest
}
GUEST_FUNCTIONS=$(declare -f start until_true is_ready ready signal ended stop workload is_there finish)

# Makes and enters a directory that the host and the guest share. $SCENE_DIR is its path.
new_directory() {
    SCENE_DIR=$(mktemp -d -p "$GUEST_SHARE")
    export SCENE_DIR
    chmod 777 "$SCENE_DIR"
    cd "$SCENE_DIR" || return
}

# once FUNCTION: lets several tests of a file check one scene. The first test to ask runs the function in a new
# directory, and the later ones only enter that directory. They all fail if the function did.
once() {
    local link=$BATS_FILE_TMPDIR/$1
    if [[ ! -e $link ]]; then
        new_directory
        ln -s "$PWD" "$link"
        "$1"
        touch "$link.finished"
    fi
    cd -P "$link" && [[ -e $link.finished ]]
}

# Sets CLIENTS to the directory of the programs for the release of ROCm in $ROCM: 5, the default, or 6.
has_rocm() {
    CLIENTS=$BUILD/guest
    [[ ${ROCM:-5} == 5 ]] || CLIENTS+=/rocm6
    [[ -x $CLIENTS/hip-life ]]
}

need_rocm() {
    has_rocm || skip "ROCm 6 cannot be downloaded"
}

# size SMALL FULL: prints FULL under `make soak`, and SMALL otherwise.
size() {
    if [[ ${SOAK:-} == 1 ]]; then echo "$2"; else echo "$1"; fi
}

# same EXPECTED ACTUAL: the two are equal, and not empty.
same() {
    [[ -n $1 && $1 == "$2" ]] || {
        printf 'expected:\n%s\nactual:\n%s\n' "$1" "$2"
        return 1
    }
}

# says FILE PATTERN...: each extended regular expression matches a line.
says() {
    local pattern
    for pattern in "${@:2}"; do
        grep -qE -- "$pattern" "$1" || {
            printf '%s does not say: %s\n' "$1" "$pattern"
            head -c 6000 "$1"
            return 1
        }
    done
}

# lacks FILE PATTERN: no line matches. It also fails if the file is missing or empty, or if the pattern is wrong.
lacks() {
    local status=0
    [[ -s $1 ]] || {
        echo "$1 is missing or empty"
        return 1
    }
    grep -aE -- "$2" "$1" || status=$?
    ((status == 1))
}

# unpack RECORDING: prints the contents of its blocks. Each follows a header of 32 bytes, with its size in the second word.
unpack() {
    local at=16 size
    while size=$(od -An -tu4 -j $((at + 4)) -N4 "$1" 2>/dev/null) && [ -n "$size" ]; do
        tail -c +$((at + 33)) "$1" | head -c $((size)) | zstd -dc
        at=$((at + 32 + size))
    done
}

# made FILE...: prints the total of the calls that workloads counted themselves.
made() {
    awk '$1 == "total" { sum += $2 } END { print sum }' "$@"
}

# made_by_ioctl FILE...: prints "IOCTL CALLS" lines from the workloads' own counts.
made_by_ioctl() {
    awk '$1 == "calls" { sum[$2] += $4 } END { for (name in sum) print name, sum[name] }' "$@" | sort
}

# seen_by_ioctl JSON [JQ-TEST]: prints the same lines from a report, for the processes that pass the test.
seen_by_ioctl() {
    # A call that is in progress in one report is counted in a later one, so only the last report's are added.
    jq -rs "(.[:-1][].processes[].ioctls[].in_progress = 0) | [.[].processes[] | select(${2:-true}) | .ioctls[]] | group_by(.ioctl)[]
        | \"\(.[0].ioctl) \(map(.calls + .in_progress) | add)\"" "$1" | sort
}
