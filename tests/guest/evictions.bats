#!/usr/bin/env bats
# Compares the evictions that kfdprof reports with the real driver's SMI events. $ATTACH, if set, is the attach mode.

bats_require_minimum_version 1.5.0
load scene
load json
load smi

# On a busy host the driver sometimes evicts for TTM a second time, which takes 100 ms from the outer eviction.
NESTED='^USERPTR(.TTM.restore){1,2}.restore$'

setup_file() {
    new_directory
    # Only Debian's 7.x is built with SVM.
    [[ $GUEST_KERNEL != 7.x ]] || svm='svm=4M evict=svm,3'
    scene <<END
workload listener smi ready await
workload victim name=victim queue ready await evict=madvise,5 ${svm:-} sleep=300
start all --json all.json
start one -p "\$(<victim.pid)" --json one.json
start trace trace --json trace.json --record trace.kfd
ready all one trace
# This tracer reads its records only after the evicted process has exited.
signal STOP one
finish victim
signal CONT one
ended one
run() { kfdload name="\$1" ready="\$1.pid" queue "\${@:2}" >"\$1.out"; }
run forker evict=fork sleep=1000
run careful dontfork sleep=1000
# On a busy host the driver sometimes orders the two evictions otherwise, and then this tries again.
$(declare -f smi_events smi_stops)
nests() {
    run nested evict=nested sleep=300
    [[ \$(smi_stops nested.out "\$(<nested.pid)" | cut -d' ' -f2 | xargs) =~ $NESTED ]]
}
until_true nests
run leaver alloc=1M,0x80000004 map=0,0
# The driver of 6.1 crashes if the old program's restore worker finds the new one, which has acquired no GPU.
run execer alloc=1M,0x80000004 map=0,0 exec name=execer sleep=1000 version=1 sleep=100
stop all trace
finish listener
chmod a+r trace.kfd
END
}

setup() {
    cd "$SCENE_DIR" || return
}

of() {
    echo ".processes[] | select(.pid == $(<"$1.pid"))"
}

@test "each process's count of each trigger equals the driver's, however many GPUs there are" {
    for name in victim forker nested; do
        same "$(smi_counts listener.out "$(<$name.pid)")" "$(reported_counts all.json "$(<$name.pid)")"
    done
    holds all.json "$(of victim).evictions | any(.trigger == \"USERPTR\" and .count >= 5)" \
        'all(.processes[]; .pid != 0 and (.still_evicted | not))' '[.lost[]] | add == 0'
    [[ $GUEST_KERNEL != 7.x ]] || holds all.json "$(of victim).evictions | any(.trigger == \"SVM\" and .count >= 3)"
}

@test "-p reports only its own process's evictions, even if it reads them after the exit" {
    holds one.json '.processes | length == 1'
    same "$(smi_counts listener.out "$(<victim.pid)")" "$(reported_counts one.json "$(<victim.pid)")"
    says one.txt '^    USERPTR +[0-9]+ +[0-9.]+ [mnu]?s +[0-9.]+ [mnu]?s$'
}

@test "each eviction and restore matches one of the driver's, and the report adds up their times" {
    # The probe reads the clock just before the driver does, so each of its times lies between two of the driver's.
    smi_stops listener.out "$(<victim.pid)" >driver
    jq -r "select(.pid == $(<victim.pid) and (.type | IN(\"eviction\", \"restore\"))) | .time_ns" trace.json >ours
    [ -s driver ]
    same "$(wc -l <driver)" "$(wc -l <ours)"
    paste -d ' ' driver ours | awk '$3 > $1 || $3 < before { exit 1 } { before = $1 }'
    stopped=$(jq -s "map(select(.pid == $(<victim.pid)).stopped_ns) | add" trace.json)
    "$BUILD/kfdprof" -r trace.kfd --json replayed.json >/dev/null
    holds replayed.json "[$(of victim).evictions[].total_ns] | add == $stopped"
}

@test "the end of an address space with registered memory, by exit or exec, is not an eviction" {
    for name in leaver execer; do
        # The driver does report it.
        same 1 "$(smi_events listener.out "$(<$name.pid)" | grep -c USERPTR)"
        holds all.json "$(of $name) | all(.evictions[]; .trigger != \"USERPTR\") and .still_evicted == false"
    done
    holds all.json "$(of leaver).evictions == []"
}

@test "a TTM eviction that a forked child causes gets its 100 ms, even after a USERPTR eviction" {
    [[ $GUEST_KERNEL != 7.x ]] || skip "this driver does not evict when a child closes the render node"
    holds all.json "$(of forker).evictions | any(.trigger == \"TTM\" and .total_ns >= 80e6)"
}

@test "a fork evicts a process with registered memory, unless that memory has MADV_DONTFORK" {
    holds all.json "$(of forker).evictions | any(.trigger == \"USERPTR\")" \
        "$(of careful).evictions | all(.trigger != \"USERPTR\")"
}

@test "after a nested TTM eviction ends, the time counts for the outer USERPTR eviction again" {
    read -r -a times < <(smi_stops listener.out "$(<nested.pid)" | cut -d' ' -f1 | xargs)
    [[ $(smi_stops listener.out "$(<nested.pid)" | cut -d' ' -f2 | xargs) =~ $NESTED ]]
    holds all.json "$(of nested).evictions | map(.trigger) == [\"USERPTR\", \"TTM\"]
        and .[0].total_ns >= $((${#times[@]} == 4 ? 300 : 100))e6 and .[1].total_ns <= $((times[-2] - times[0]))"
}
