#!/usr/bin/env bats
# On a fully preemptible kernel, a task can lose its CPU inside a hook. The kernel then skips that hook for other
# tasks on that CPU. Here the kernel starts to preempt after kfdprof has attached. $ATTACH is the attach mode.

bats_require_minimum_version 1.5.0
load scene
load json
load preempt

# Sixteen processes call in bursts. Between two bursts all are idle, and the process `mark` makes one call.
bursts() {
    scene <<END
set_preemption voluntary
start all --json all.json
start slow trace --slower-than 1ms -e GET_CLOCK_COUNTERS --json slow.json -o /dev/null
start marks trace --comm mark --json marks.json -o /dev/null
ready all slow marks
set_preemption full
rounds=\$(seq $(size 3 30))
for name in {1..16}; do
    steps=()
    for round in \$rounds; do steps+=(clock=$(size 3000 5000) ready=idle.\$round.\$name await); done
    kfdload name=crowd "\${steps[@]}" >crowd.\$name.out &
    crowd+=(\$!)
done
for round in \$rounds; do
    ((round == 1)) || kill -USR1 "\${crowd[@]}"
    for name in {1..16}; do until_true test -e idle.\$round.\$name; done
    kfdload name=mark version=1 >mark.\$round.out
done
stop all slow marks
kill -USR1 "\${crowd[@]}"
wait "\${crowd[@]}"
END
    echo "# lost $(jq .lost.calls all.json) of $(made ./*.out)" >&3
}

@test "every call of 16 processes that preempt each other is reported or counted as lost" {
    once bursts
    same "$(made ./*.out)" "$(jq '.calls + .lost.calls' all.json)"
}

@test "a call whose return was skipped is not shown as in progress" {
    once bursts
    holds all.json '.in_progress == 0'
}

@test "no call's start is paired with a return in a later burst" {
    once bursts
    # shellcheck disable=SC2016 # they are jq's variables
    jq -es --slurpfile marks marks.json '($marks | map(select(.type == "call").time_ns)) as $idle | ($idle | length > 0)
        and (map(select(.type == "call")) | all(. as $call | $idle | all(. < $call.time_ns or . > $call.time_ns + $call.duration_ns)))' slow.json
}

# The share that is lost depends on the host's load, and can be more than half. So it has no limit here.
@test "some calls are reported, and the text mentions lost calls if there are any, and only then" {
    once bursts
    holds all.json '.calls > 0'
    if [[ $(jq .lost.calls all.json) == 0 ]]; then
        lacks all.txt '^Lost '
    else
        says all.txt '^Lost [0-9,]+ calls?, counted nowhere else'
    fi
}
