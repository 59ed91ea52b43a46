#!/usr/bin/env bats
# Under load, the calls made must equal the calls reported, in progress and counted as lost. SOAK=1 runs the full size.
# A storm is a workload that makes calls as fast as it can.

bats_require_minimum_version 1.5.0
load scene
load json

setup() {
    new_directory
}

# Three tracers with the smallest ring buffer are stopped for the first half of the calls.
storm() {
    calls=$(size 60000 5000000)
    scene <<END
workload storm open ready await clock=$((calls / 4)),4 clock=$((calls / 4)),3 poll=$((calls / 4)),4 ready=halfway await clock=$((calls / 4 - 1000)),4 einval=1000
start tally --buffer-size 4K -i 500ms --json tally.json
start sent --buffer-size 4K --no-tally --json sent.json --stats-csv sent.csv
start trace trace --buffer-size 4K --json /tmp/trace.json --csv /tmp/trace.csv -o /tmp/trace.txt
ready tally sent trace
for name in tally sent trace; do signal STOP \$name; done
kill -USR1 "\$(<storm.pid)"
until_true test -e halfway
for name in tally sent trace; do signal CONT \$name; done
finish storm
stop tally sent trace
grep -c '^{"type":"call"' /tmp/trace.json >lines
grep '^{"type":"lost"' /tmp/trace.json >lost.json
grep -m1 -e '-- Lost' /tmp/trace.txt >mark.txt
grep -m1 '",lost,' /tmp/trace.csv >mark.csv
rm /tmp/trace.{json,csv,txt}
END
    (($(made storm.out) >= calls))
}

@test "a storm is counted exactly, even with the smallest ring buffer and a stopped tracer" {
    once storm
    same "$(made_by_ioctl storm.out)" "$(seen_by_ioctl tally.json)"
    same "$(made_by_ioctl storm.out)" "$(seen_by_ioctl sent.json)"
}

@test "when the ring buffer is full, calls lose only their details, and every format of the report says so" {
    once storm
    holds sent.json '.failed == 1000' '.lost.details >= .calls / 2 - 100 and .lost.calls == 0 and .lost.owners == 0'
    says sent.txt '^Lost the details of [0-9,]+ calls.*--buffer-size'
    same "$(jq .lost.details sent.json)" "$(sqlite3 :memory: '.import --csv sent.csv t' 'select distinct lost_details from t')"
}

@test "in a trace, each call has a line or is counted in a line of losses" {
    once storm
    same "$(made storm.out)" "$(($(<lines) + $(jq -s 'map(select(.what == "details").count) | add' lost.json)))"
    says mark.txt '^[0-9.]+ ms -- Lost the details of'
    says mark.csv ',lost,[1-9][0-9]*,'
}

@test "sleeping, killed and short-lived processes and exec leave exact counts and empty BPF maps" {
    sleepers=$(size 200 2000)
    children=$(size 100 10000)
    scene <<END
start all --json all.json
ready all
kfdload name=asleep sleepers=$sleepers release >asleep.out
kfdload name=killed sleepers=50 kill >killed.out || true
kfdload version=3 sleepers=20 exec version=5 sleepers=20 thread-exec name=execed version=7 >execed.out
kfdload name=brief spawn=$children,2 >brief.out
workload hung name=hung sleepers=$sleepers ready await
bpftool -j map dump name slot_by_tid >slots.json
bpftool -j map dump name processes >processes.json
stop all
kill -KILL "\$(<hung.pid)"
start after
ready after
kfdload sleepers=30 spawn=20 ebadf thread-exec sleepers=5 kill >/dev/null || true
is_empty() { [[ \$(bpftool -j map dump name "\$1") == '[]' ]]; }
for map in slot_by_tid processes aux_calls entry_arrays; do until_true is_empty \$map; done
stop after
END
    for name in asleep killed execed brief; do
        same "$(made_by_ioctl $name.out)" "$(seen_by_ioctl all.json ".comm == \"$name\"")"
    done
    holds all.json '[.lost[]] | add == 0' '.failed == 0' ".in_progress == $sleepers" \
        "[.processes[] | select(.comm == \"brief\" and .calls == 2)] | length == $children" \
        '[.processes[] | select(.comm == "execed")] | length == 1'
    says all.txt "^Still in progress, and so not in the counts: $(sed -E 's/([0-9])([0-9]{3})$/\1,\2/' <<<"$sleepers") calls"
    # The maps hold only the process that still runs, with its sleeping threads and its main thread.
    same "$((sleepers + 1)) 1" "$(jq length slots.json) $(jq length processes.json)"
    (($(wc -l <all.txt) < 250))
}

@test "attaching and detaching during a storm gives no incomplete call and no impossible latency" {
    scene <<END
workload storm open ready storm=clock,3
workload waits open sleepers=2 ready storm=poll,2
for round in \$(seq $(size 1 5)); do
    # QEMU can crash the guest if one CPU runs the code that another patches, so only the first round risks that.
    ((round != 2)) || for pid in \$\$ \$(cat storm.pid waits.pid); do taskset -apc 0 "\$pid" >/dev/null; done
    start tally -d 200ms --json tally\$round.json
    ended tally
    start trace trace -d 100ms --buffer-size 64K --json trace\$round.json -o /dev/null
    ended trace
done
finish storm waits
END
    for file in tally*.json; do
        # shellcheck disable=SC2016 # they are jq's variables
        holds "$file" '.calls > 0 and .failed == 0 and .lost.calls == 0 and .in_progress <= 7' \
            'def ns: (.[:19] + "Z" | fromdate) * 1e9 + (.[20:29] | tonumber);
            ((.end_time | ns) - (.start_time | ns)) as $span | [.processes[].ioctls[] | select(.calls > 0)]
            | all(.min_ns > 0 and .max_ns <= $span and ([.buckets[].count] | add) == .calls)'
    done
    for file in trace*.json; do
        jq -es '(.[0].time_ns) as $start | (.[-1].time_ns) as $finish | map(select(.type == "call"))
            | length > 0 and all(.time_ns >= $start and .duration_ns > 0 and .time_ns + .duration_ns <= $finish
                and .ret == 0 and .in != null and .out != null)' "$file"
    done
}

@test "threads and processes over the limit are counted as 'other', and the report names the option" {
    scene <<END
start threads --max-threads 8 --json threads.json
start processes --max-processes 5 --json processes.json
ready threads processes
kfdload sleepers=$(size 40 2000) clock=2000,4 einval=3 release crowd=$(size 20 1000),3 >load.out
workload hung sleepers=30 ready await
stop threads processes
finish hung
END
    for name in threads processes; do
        same "$(made load.out hung.out)" "$(jq '.calls + .in_progress + .lost.calls' $name.json)"
        holds $name.json '.failed == 3 and .in_progress == 30 and .lost.calls == 0' \
            '[.processes[] | select(.comm == "other" and .pid == 0 and .calls > 0)] | length == 1'
    done
    holds processes.json '.processes | length == 6'
    says threads.txt 'under "other".*--max-threads'
    says processes.txt 'under "other", as there were more than 5 processes. Raise --max-processes'
}

@test "a call that sleeps while another tracer starts and stops is reported or counted as lost, and is never a hang" {
    scene <<END
workload load open ready await sleepers=3 ready=asleep await wake ready=awake await
start first -p "\$(<load.pid)" --json first.json
ready first
kill -USR1 "\$(<load.pid)"
until_true test -e asleep
start second -d 10ms
ended second
kill -USR1 "\$(<load.pid)"
until_true test -e awake
stop first
finish load
END
    same "$(made load.out)" "$(jq '.calls + .lost.calls' first.json)"
    holds first.json '.in_progress == 0'
    [[ $ATTACH == fentry || $ATTACH == kprobe ]] || holds first.json '.lost.calls == 0'
    [[ $(jq .lost.calls first.json) == 0 ]] || says first.txt 'another tracer starts or stops'
}
