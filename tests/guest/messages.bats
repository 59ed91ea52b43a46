#!/usr/bin/env bats
# Compares the driver's messages in kfdprof's outputs with the kernel's log. $ATTACH, if set, is the attach mode.

bats_require_minimum_version 1.5.0
load scene
load json
load causes

RING='amdgpu: Ring size must be a power of 2 or 0'

setup_file() {
    new_directory
    scene <<'END'
workload app name=app queue ready await queue=1,0,3000 einval version=3
start one -p "$(<app.pid)" --json one.json --record one.kfd
start tallied -p "$(<app.pid)" --json tallied.json
start versions trace -e GET_VERSION
start trace trace --json trace.json --csv trace.csv
ready one tallied versions trace
echo 'amdgpu: written by a program' >/dev/kmsg
kfdload name=neighbour ready=neighbour.pid queue=1,0,5000 >/dev/null
finish app
ended one tallied
stop versions trace
dmesg -t | tail -n 20 >dmesg.txt
chmod a+r one.kfd
END
}

setup() {
    cd "$SCENE_DIR" || return
}

@test "a message is attached to the call during which it was logged, and to no other" {
    says dmesg.txt "^$RING\$"
    for name in one tallied; do
        holds $name.json "[.processes[].failures[] | [.ioctl, .example.driver_messages]] | sort
            == [[\"AMDKFD_IOC_CREATE_QUEUE\", [\"$RING\"]], [\"AMDKFD_IOC_DESTROY_EVENT\", null]]"
        leads $name.txt "got EINVAL from CREATE_QUEUE .*The driver logged \"$RING\""
    done
    same "$(<neighbour.pid) $(<app.pid)" "$(jq -r "select(.driver_messages == [\"$RING\"]).pid" trace.json | xargs)"
}

@test "the message is in every format" {
    replays one
    says one.txt "^      driver: $RING\$"
    says one.html "The driver logged <code>$RING</code>"
    says one.timeline "\"driver_messages\":\\[\"$RING\"\\]"
    says trace.txt "^    driver: $RING\$"
    same 2 "$(grep -cE "AMDKFD_IOC_CREATE_QUEUE,.*,$RING," trace.csv)"
}

@test "what an untraced process makes the driver log is listed with that process, and is no finding" {
    holds one.json "[.driver_messages[] | [.text, .level, .logged_by.pid]] == [[\"$RING\", \"error\", $(<neighbour.pid)]]"
    same 'failed_call failed_call' "$(problems one.json)"
}

@test "a line that a program writes to the kernel's log is not the driver's" {
    says dmesg.txt 'written by a program'
    lacks trace.txt 'written by a program'
}

@test "-e leaves a call's messages out with the call" {
    says versions.txt GET_VERSION
    lacks versions.txt 'Ring size'
}
