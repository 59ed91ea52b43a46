# shellcheck shell=bash disable=SC2034 # the prolog and the epilog use the variables
# What the prolog and the epilog share. Slurm drains the node if either fails, and waits for their output to close.
trap 'exit 0' EXIT
exec </dev/null >/dev/null 2>&1
export PATH=$PATH:/usr/local/bin:/usr/bin:/bin
umask 077

# shellcheck source=/dev/null
. /etc/default/kfdprof
: "${KFDPROF_FOLDER:=/var/log/kfdprof}" "${KFDPROF_JOB_MIB:=256}" "${KFDPROF_TOTAL_MIB:=8192}"
: "${KFDPROF_START_SECONDS:=5}" "${KFDPROF_JOB_OPTIONS:=}" "${KFDPROF_GPU_JOBS_ONLY:=no}"

REPORT_BYTES=65536
STOP_SECONDS=20
job=${SLURM_JOB_ID:?}
node=$(uname -n)
name=./job-$job-$node
# For each job, this has a file with its recorder's PID, and one with notes for its report.
state=/run/kfdprof-slurm

# within SECONDS FUNCTION: fails if the function has not returned by then, as on a disk that hangs. It goes on running
# in a process group of its own, because Slurm kills the script's group.
within() {
    set -m
    (set +m && "$2") &
    set +m
    timeout "$1" tail --pid $! -s 0.05 -f /dev/null
}

# It fails if a user could choose where root writes, by a link in the directory or in its path.
enter_folder() {
    cd "$KFDPROF_FOLDER" && [[ $(realpath .) == "$(realpath --no-symlinks "$KFDPROF_FOLDER")" ]] &&
        [[ -n $(find . -maxdepth 0 -uid 0 ! -perm /022) ]]
}

# recorder_of JOB: prints its PID. The recorder may have died long ago, and another process may have that PID now.
recorder_of() {
    local pid
    read -r pid <"$state/$1" && grep -qF "/job-$1-" "/proc/$pid/cmdline" && echo "$pid"
}

# stop_recorder [PID]
stop_recorder() {
    [[ -n ${1:-} ]] && kill -TERM "$1" || return 0
    timeout "$STOP_SECONDS" tail --pid "$1" -s 0.05 -f /dev/null || kill -KILL "$1"
}
