#!/usr/bin/env bats
# Tests --stack and --folded.

bats_require_minimum_version 1.5.0
load scene
load json

setup() {
    new_directory
}

# calls_by COMM: copies the calls of the processes with that name from out.json to calls.json.
calls_by() {
    jq -s --arg comm "$1" 'map(select(.type == "call" and .comm == $comm))' out.json >calls.json
}

# A jq test that every stack is complete, from ioctl to main.
WHOLE='all((.stack | map(.function) | .[0] == "ioctl" and index("main")) and (.stack_truncated | not))'

@test "frames are named even if the process forked, ran exec and exited before its records were read" {
    run -0 guest <<'END'
kfdprof trace --stack --json out.json 2>log >/dev/null &
until grep -qs ^Tracing log; do sleep 0.1; done
kill -STOP $!
kfdload version=1 spawn=1,1 exec version=1
kill -CONT $!
kill $!
wait $!
END
    calls_by kfdload
    holds calls.json 'length == 3' "$WHOLE"
}

# Outside the container, the same path is another program. Names from that file would be wrong, with no warning.
@test "a container's frames are named from its own files, or not at all" {
    run -0 guest <<'END'
mkdir -p /tmp/stacks/{app,lower,upper,work}
cp "$(command -v example)" /tmp/stacks/app/overlaid
cp "$(command -v example)" /tmp/stacks/app/vanished
cp "$(command -v kfdload)" /tmp/stacks/lower/overlaid
kfdprof trace --stack --json out.json 2>log >/dev/null &
tracer=$!
until grep -qs ^Tracing log; do sleep 0.1; done
kill -STOP "$tracer"
unshare -m sh -ec 'cd /tmp/stacks; mount -t tmpfs none app; cp lower/overlaid app/vanished; app/vanished version=1'
unshare -m sh -ec 'cd /tmp/stacks
    mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work none app
    app/overlaid version=1
    touch ended
    until [ -e stop ]; do sleep 0.1; done' &
until [ -e /tmp/stacks/ended ]; do sleep 0.1; done
kill -CONT "$tracer"
kill "$tracer"
wait "$tracer"
touch /tmp/stacks/stop
wait
rm -r /tmp/stacks
END
    calls_by overlaid
    holds calls.json 'length == 1' "$WHOLE" '.[0].stack | map(.function) | index("kfd_call")'
    calls_by vanished
    holds calls.json 'length == 1 and .[0].stack_truncated' \
        '.[0].stack | map([.function, .module])[1:] == [[null, "/tmp/stacks/app/vanished"]]'
}

@test "a container's frames are named after it exits, if kfdprof saw the process while it ran" {
    run -0 guest <<'END'
kfdprof trace --stack --json out.json 2>log >/dev/null &
tracer=$!
until grep -qs ^Tracing log; do sleep 0.1; done
unshare -m sh -ec 'mount -t tmpfs none /home; cp "$(command -v kfdload)" /home/met; exec /home/met open await version=1' &
until grep -qs '"open"' out.json; do sleep 0.1; done
kill -STOP "$tracer"
kill -USR1 $!
wait $!
kill -CONT "$tracer"
kill "$tracer"
wait "$tracer"
END
    calls_by met
    holds calls.json 'length == 1' "$WHOLE"
}

@test "frames are named on every thread of a running process whose file has been deleted" {
    run -0 guest <<'END'
cp "$(command -v kfdload)" /tmp/deleted
/tmp/deleted open ready=pid await clock=4,2 ready=called await >/dev/null &
until [ -e pid ]; do sleep 0.1; done
rm /tmp/deleted
kfdprof trace --stack -p "$(<pid)" --json out.json 2>log >/dev/null &
until grep -qs ^Tracing log; do sleep 0.1; done
kill -USR1 "$(<pid)"
until [ "$(grep -sc GET_CLOCK_COUNTERS out.json)" = 4 ]; do sleep 0.1; done
kill -USR1 "$(<pid)"
wait $!
END
    calls_by deleted
    holds calls.json 'length == 4' 'any(.tid != .pid)' \
        'all((.stack | map(.function) | index("kfd_call")) and (.stack_truncated | not))'
}

record_with_stacks() {
    # A program's environment lies at the top of its first thread's stack.
    guest 'kfdprof record --stack -o run.kfd -- env SECRET=on-the-stack kfdload alloc=1M alloc=2M einval wait=20 &&
        chmod a+r run.kfd'
}

@test "a recording holds the names of frames, and no bytes of the stack" {
    once record_with_stacks
    unpack run.kfd >contents
    grep -qa kfd_call contents
    lacks contents on-the-stack
}

@test "resources names the callers that allocated memory" {
    once record_with_stacks
    "$BUILD/kfdprof" resources -r run.kfd --json - >out.json
    holds out.json '.processes[0].callers | map([.bytes, .count]) == [[3145728, 2]]' \
        '.processes[0].largest[0].stack | map(.function) | index("alloc")'
}

@test "the report shows the stack of a failure" {
    once record_with_stacks
    "$BUILD/kfdprof" -r run.kfd | grep -A3 'DESTROY_EVENT  *EINVAL' | grep -qE 'kfd_call \(kfd.c:[0-9]+\)'
}

@test "--folded has whole stacks, whose times add up to the report's total" {
    once record_with_stacks
    "$BUILD/kfdprof" -r run.kfd --folded out.folded --json out.json -o /dev/null
    grep -qE '^kfdload;_start;.*;main;.*;alloc;kfd_call;ioctl;AMDKFD_IOC_ALLOC_MEMORY_OF_GPU [0-9]+$' out.folded
    holds out.json "[.processes[].ioctls[].total_ns] | add == $(awk '{ sum += $NF } END { printf "%.0f", sum }' out.folded)"
}

@test "rocminfo's first ioctl passes through libhsakmt and reaches hsa_init" {
    run -0 guest 'kfdprof trace --stack --json out.json -o out.txt -- rocminfo >/dev/null'
    jq -s 'map(select(.type == "call"))' out.json >calls.json
    holds calls.json 'all(.stack_truncated | not)' \
        '.[0].stack | map("\(.function) in \(.module)") | join(" < ") | test("libhsakmt.* < .*hsa_init")'
}
