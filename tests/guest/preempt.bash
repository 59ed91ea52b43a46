# shellcheck shell=bash
# For the tests that change the kernel's preemption setting. Load it after scene.bash.

PREEMPT_FILE=/sys/kernel/debug/sched/preempt

setup_file() {
    PREEMPTION_BEFORE=$(guest "cat $PREEMPT_FILE" | grep -oP '\(\K\w+')
    export PREEMPTION_BEFORE
}

teardown_file() {
    guest "echo $PREEMPTION_BEFORE >$PREEMPT_FILE"
}

# The following functions run in the guest.

set_preemption() {
    echo "$1" >"$PREEMPT_FILE"
    grep -qF "($1)" "$PREEMPT_FILE"
}

start_hogs() {
    hogs=()
    for _ in 1 2 3 4; do
        while :; do :; done &
        hogs+=($!)
    done
}

stop_hogs() {
    kill -KILL "${hogs[@]}"
    wait "${hogs[@]}" 2>/dev/null || true
}

GUEST_FUNCTIONS+=$'\n'"PREEMPT_FILE=$PREEMPT_FILE"$'\n'$(declare -f set_preemption start_hogs stop_hogs)
