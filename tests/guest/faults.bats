#!/usr/bin/env bats
# Tests killed runs, closed pipes, full disks, other users' links, and process names with special characters.

bats_require_minimum_version 1.5.0
load scene
load json

setup() {
    new_directory
}

@test "after SIGKILL, no probe is attached, no file is left, and the command still runs" {
    scene <<'END'
mkdir /tmp/killed
echo earlier >/tmp/killed/old.csv
start victim --attach kprobe --csv /tmp/killed/old.csv --json /tmp/killed/new.json -- kfdload ready=child.pid await version=3
ready victim
until_true test -e child.pid
[[ -n $(bpftool link) && -n $(bpftool prog show name kprobe_ioctl) ]]
signal KILL victim
ended victim
nothing_attached() { [[ -z $(bpftool link)$(bpftool prog show name kprobe_ioctl 2>/dev/null)$(ls -A /sys/fs/bpf)$(</sys/kernel/tracing/kprobe_events) ]]; }
until_true nothing_attached
kill -USR1 "$(<child.pid)"
until_true grep -q '^total 3' victim.txt
grep -r '' /tmp/killed >left
END
    same /tmp/killed/old.csv:earlier "$(<left)"
}

@test "a recorder that is killed and restarted keeps the first and the latest of its earlier files" {
    scene <<'END'
echo complete >node.kfd
for run in 1 2 3 4; do
    start run$run record -o node.kfd --max-size 64K
    ready run$run
    signal KILL run$run
    ended run$run
    cp node.kfd copy$run
done
END
    same 'node.kfd node.kfd.earlier node.kfd.earlier2' "$(echo node.kfd*)"
    same complete "$(<node.kfd.earlier)"
    cmp copy3 node.kfd.earlier2
}

@test "Ctrl-C ends a tracer that cannot keep up with the calls" {
    scene <<'END'
workload storm open ready storm=clock,4
start trace trace --buffer-size 256K -o /dev/null --json /dev/null
ready trace
sleep 1
stop trace
kill -0 "$(<storm.pid)"
END
    same 0 "$(<trace.status)"
}

# Two tracers each launch a command. One gets SIGTERM, and the other reaches the end of its -d.
end_before_the_command() {
    scene <<'END'
start term --json term.json -- sh -c 'kfdload version=2; touch made; exec sleep 600'
start timed -d 100ms -- sh -c 'until [ -e go ]; do sleep 0.1; done; exit 5'
until_true test -e made
signal TERM term
until_true grep -qs 'Waiting for sh' timed.err
cp timed.txt early.txt
touch go
ended term timed
END
}

@test "SIGTERM reaches the command, and kfdprof still reports" {
    once end_before_the_command
    same 143 "$(<term.status)"
    holds term.json '.calls == 2'
}

@test "at the end of -d, kfdprof reports and then waits for the command" {
    once end_before_the_command
    same 5 "$(<timed.status)"
    says early.txt '^No KFD calls'
}

@test "trace writes each line to a pipe at once, and ends quietly when the pipe closes" {
    scene <<'END'
{ kfdprof trace 2>pipe.err && echo 0 >status; } | { grep -m1 GET_VERSION >line; } &
until_true grep -qs ^Tracing pipe.err
workload one version=1 ready await
until_true test -s status
finish one
END
    says line ' : 0 = AMDKFD_IOC_GET_VERSION major_version=->1 '
    same 1 "$(wc -l <pipe.err)"
}

fill_the_disk() {
    scene <<'END'
mkdir /tmp/small
mount -t tmpfs -o size=64k tmpfs /tmp/small
for name in report.txt trace.txt; do echo earlier >/tmp/small/$name; done
start report -o /tmp/small/report.txt --csv /tmp/small/new.csv
start trace trace -o /tmp/small/trace.txt
start missing --csv /tmp/small/report.txt -- /no/such/command
ended missing
ready report trace
kfdload clock=2000 >/dev/null
ended trace
stop report
head -c 20 /tmp/small/{report,trace}.txt >kept
ls /tmp/small >files
start early --csv /tmp/small/another.csv
ended early
umount /tmp/small
END
}

@test "a full disk is an error that names the remedy" {
    once fill_the_disk
    same '1 1' "$(cat {report,trace}.status | xargs)"
    says report.err 'cannot write /tmp/small/report.txt: No space left on device. Free some space'
}

@test "a report that does not fit on the disk goes to the terminal" {
    once fill_the_disk
    says report.txt '^  GET_CLOCK_COUNTERS +2,000 '
}

@test "earlier files survive a full disk and a command that cannot start" {
    once fill_the_disk
    same 1 "$(<missing.status)"
    says missing.err 'cannot run /no/such/command: No such file or directory'
    says trace.err 'The earlier file is untouched; what could be written is in trace.txt.partial'
    same 2 "$(grep -cx earlier kept)"
    lacks files 'earlier|trial'
}

@test "a disk that is full already is an error before tracing starts" {
    once fill_the_disk
    same 1 "$(<early.status)"
    lacks early.err '^Tracing'
}

@test "root does not write through another user's link or pipe" {
    scene <<'END'
id mallory >/dev/null 2>&1 || useradd mallory
mkdir -p -m 777 /tmp/shared
mkdir -p /tmp/private
echo precious >/tmp/private/file
cd /tmp/shared
setpriv --reuid mallory sh -c 'ln -s /tmp/private/file link; ln -s /tmp/private directory; ln -s /tmp/private/new dangling; mkfifo pipe'
ln /tmp/private/file hard
ln -s /tmp/shared/mine own
for path in link directory/file dangling pipe; do kfdprof list -o $path 2>&1 || echo "status $?"; done >"$OLDPWD/refusals"
kfdprof list -o hard
kfdprof list -o own
grep -q GET_VERSION hard mine
grep -r '' /tmp/private >"$OLDPWD/private"
END
    same 4 "$(grep -c 'will not write to .* another user' refusals)"
    same 4 "$(grep -cx 'status 1' refusals)"
    same /tmp/private/file:precious "$(<private)"
}

@test "special characters in process names are escaped in every format" {
    scene <<'END'
start all --all --json all.json --csv all.csv --stats-csv stats.csv
start trace trace --json trace.json --csv trace.csv
ready all trace
for name in $'\e[2J\e]0;x\a' 'a"b,c' $'two\nlines' '=cmd()' $'\xff\xc0\x80bad' $'\xc2\x9b\xe2\x80\xaeflip' 'é\日本'; do
    kfdload "name=$name" einval >/dev/null
done
stop all trace
END
    python3 - <<'END'
import csv, json, re
names = {r"\x1b[2J\x1b]0;x\x07", 'a"b,c', r"two\x0alines", "=cmd()", r"\xff\xc0\x80bad", r"\xc2\x9b\xe2\x80\xaeflip", "é\\\\日本"}
for file in ("all.txt", "all.json", "all.csv", "stats.csv", "trace.txt", "trace.json", "trace.csv"):
    text = open(file, "rb").read().decode("utf-8")
    assert not re.search("[\0-\t\v-\x1f\x7f-\x9f\u202e]", text), file
    assert not file.endswith(".txt") or all(name in text for name in names), file
assert {process["comm"] for process in json.load(open("all.json"))["processes"]} == names
assert {line["comm"] for line in map(json.loads, open("trace.json")) if line["type"] == "call"} == names
for file in ("all.csv", "stats.csv", "trace.csv"):
    cells = {row["comm"] for row in csv.DictReader(open(file, encoding="utf-8"), strict=True)}
    assert cells == names - {"=cmd()"} | {"'=cmd()"}, (file, cells)
END
}
