#!/usr/bin/env bats
# Tests which signals a launched command gets, and how kfdprof itself stops. The keys are typed into a real terminal.

bats_require_minimum_version 1.5.0
load scene
load json

# The following functions run in the guest.

# soon COMMAND...: waits until the command succeeds. After a minute it shows the terminal and ends the scene.
soon() {
    local deadline=$((SECONDS + 60))
    until "$@"; do
        ((SECONDS < deadline)) || {
            echo "never true: $*"
            tail -n 40 /tmp/terminal/* ./*.err 2>/dev/null
            exit 1
        }
        read -rt 0.05 <>/tmp/silence || true
    done
}

has_text() {
    [[ -e $1 && $(<"$1") == *"$2"* ]]
}

# Starts an interactive shell, with job control, on a new terminal. `keys` types into it, and `shows` waits for text.
open_terminal() {
    rm -rf /tmp/terminal /tmp/keys
    mkdir -m 777 /tmp/terminal
    mkfifo /tmp/keys
    exec {keyboard}<>/tmp/keys
    env --default-signal SHELL=/bin/sh script -qfc 'exec bash --norc --noediting -i' /dev/null \
        </tmp/keys >/tmp/terminal/screen &
    terminal=$!
    trap 'cp /tmp/terminal/* .; kill -KILL ${command:-} $(jobs -p) 2>/dev/null || true' EXIT
}

keys() {
    printf %b "$1" >&"$keyboard"
}

shows() {
    soon has_text /tmp/terminal/screen "$1"
}

# launch PREFIX [SUFFIX]: types a command line in which kfdprof launches log-signals, and waits until that runs. The
# shutdown makes three calls, and ends with status 7.
launch() {
    local command_line="$1 $BUILD/kfdprof --json report.json -- ${WRAPPER:-} log-signals /tmp/terminal/log"
    keys "$command_line kfdload version=3 exit=7 ${2:-}\n"
    soon test -s /tmp/terminal/log
    read -r command kfdprof </tmp/terminal/log
    # The terminal's foreground group has the PID of the job's first process, which is kfdprof or sudo.
    read -r _ _ _ _ _ _ _ group _ <"/proc/$(pgrep -P "$terminal")/stat"
    logged=1
}

log_has_lines() {
    mapfile -t log </tmp/terminal/log
    ((${#log[@]} >= $1))
}

# note WAY COUNT: waits for that many signals, and appends a line with all that have arrived to the file `got`. A second
# copy of a signal would come before the mark, which takes the longest way.
note() {
    soon log_has_lines $((logged + $2))
    kill -RTMIN "$kfdprof"
    soon log_ends_with_mark
    echo "$1: ${log[*]:logged:${#log[@]}-logged-1}" >>got
    logged=${#log[@]}
}

log_ends_with_mark() {
    log_has_lines $((logged + 1)) && [[ ${log[-1]} == mark ]]
}

# send_all WAY TARGET...: sends each of six signals to all of the targets. sudo would drop some if they came at once.
send_all() {
    local name sent=0
    for name in HUP INT QUIT TERM USR1 USR2; do
        kill -$name -- "${@:2}"
        soon log_has_lines $((logged + ++sent))
    done
    note "$1" 6
}

press_keys() {
    keys '\003'
    soon log_has_lines $((logged + 1))
    keys '\034'
    note keys 2
}

shut_down() {
    kill -RTMAX "$command"
    soon test ! -e "/proc/$kfdprof" -a ! -e "/proc/$group"
    command=
}

# show_status STATUS: waits until the shell has the terminal again, and its last command has that status.
show_status() {
    # shellcheck disable=SC2016 # the terminal's shell expands it
    keys 'echo "status=$?."\n'
    shows "status=$1."
}

is_in_state() {
    has_text "/proc/$2/stat" ") $1 "
}

allow_sudo() {
    id carol >/dev/null 2>&1 || useradd carol
    printf 'Defaults:carol %s\ncarol ALL=(ALL) NOPASSWD: ALL\n' "$1" >/etc/sudoers.d/carol
    export SUDO='setpriv --reuid carol --regid carol --init-groups sudo'
}

# stall NAME ARGUMENT...: starts a tracer whose standard output is a full pipe that nobody reads.
stall() {
    local pipe=/tmp/$1.pipe
    rm -f "$pipe"
    mkfifo "$pipe"
    exec {reader}<>"$pipe"
    dd if=/dev/zero of="$pipe" bs=4096 oflag=nonblock 2>/dev/null || true
    kfdprof "${@:2}" >"$pipe" 2>"$1.err" {reader}<&- &
    echo $! >"/tmp/$1.tracer"
}

# Makes the first request to stop, once the tracer waits for its pipe. A second request that followed at once would be
# taken for a copy of the first.
interrupt() {
    soon has_text "/proc/$(<"/tmp/$1.tracer")/wchan" pipe_write
    signal INT "$1"
    soon has_text "$1.err" Stopping
    sleep 0.3
}

GUEST_FUNCTIONS+=$'\n'$(declare -f soon has_text open_terminal keys shows launch log_has_lines note log_ends_with_mark \
    send_all press_keys shut_down show_status is_in_state allow_sudo stall interrupt)

# The following functions run on the host.

setup() {
    new_directory
}

# each_arrived_once WAY...: the command got each signal once in each of these ways, and its shutdown is in the report.
each_arrived_once() {
    local way
    same "$(for way; do
        if [[ $way == keys ]]; then echo 'keys: INT QUIT'; else echo "$way: HUP INT QUIT TERM USR1 USR2"; fi
    done)" "$(<got)"
    holds report.json '.calls == 3'
}

# under_sudo SETTING: tests a pipeline and, under `make soak`, also sudo alone.
under_sudo() {
    local suffix
    for suffix in '| env --ignore-signal cat' ${SOAK:+''}; do
        new_directory
        scene <<END
open_terminal
allow_sudo '$1'
launch "\$SUDO" '$suffix'
press_keys
send_all job "-\$group"
send_all sudo "\$group"
send_all kfdprof "\$kfdprof"
shut_down
END
        each_arrived_once keys job sudo kfdprof
    done
}

signal_in_every_way() {
    scene <<'END'
open_terminal
launch ''
kill -ABRT "$kfdprof"
kill -ALRM "$kfdprof"
note rare 2
for count in 1 2 3; do
    keys '\003'
    soon log_has_lines $((logged + count))
done
note repeated 3
kill -USR1 $(pgrep -x kfdprof)
note pkill 1
kill -USR1 $(pidof kfdprof)
note pidof 1
kill -USR1 $(pgrep -f 'log-signal[s] /tmp')
note 'pkill -f' 1
mv got others
press_keys
send_all group "-$group"
send_all kfdprof "$kfdprof"
send_all timeout "$kfdprof" "-$group"
send_all systemd "$kfdprof" $(pgrep -P "$kfdprof")
shut_down
show_status 7
END
}

@test "each signal reaches the command once, whoever it was sent to" {
    once signal_in_every_way
    each_arrived_once keys group kfdprof timeout systemd
    lacks screen Stopping
}

@test "signals that are rare or repeated are passed on too" {
    once signal_in_every_way
    says others '^rare: ABRT ALRM$' '^repeated: INT INT INT$'
}

@test "a signal by kfdprof's name, or by the command's words, reaches the command once" {
    once signal_in_every_way
    says others '^pkill: USR1$' '^pidof: USR1$' '^pkill -f: USR1$'
}

@test "each signal reaches a command once if it has left the process group" {
    scene <<'END'
open_terminal
WRAPPER=setsid launch ''
note start 0
rm got
press_keys
send_all group "-$group"
send_all systemd "$kfdprof" $(pgrep -P "$kfdprof")
shut_down
END
    each_arrived_once keys group systemd
}

@test "each signal reaches the command once under sudo with use_pty" {
    under_sudo use_pty
}

@test "each signal reaches the command once under sudo without use_pty" {
    under_sudo '!use_pty'
}

@test "Ctrl-Z suspends the job, and fg continues it" {
    scene <<'END'
open_terminal
allow_sudo use_pty
for prefix in '' "$SUDO"; do
    rm -f /tmp/terminal/log
    launch "$prefix"
    keys '\032'
    soon is_in_state T "$command"
    soon is_in_state T "$kfdprof"
    soon is_in_state T "$group"
    keys 'fg\n'
    soon is_in_state S "$command"
    press_keys
    shut_down
    mv report.json "fg${prefix:+-sudo}.json"
done
END
    same $'keys: INT QUIT\nkeys: INT QUIT' "$(<got)"
    same 2 "$(grep -c 'Stopped .*kfdprof' screen)"
    holds fg.json '.calls == 3'
    holds fg-sudo.json '.calls == 3'
}

@test "kfdprof is suspended when the command suspends itself, and not when the command ignores Ctrl-Z" {
    scene <<'END'
open_terminal
WRAPPER='env --ignore-signal=TSTP' launch ''
keys '\032'
note ignored 0
shut_down
show_status 7
keys "kfdprof -- sh -c 'kill -TSTP \$\$; exit 8'\n"
shows Stopped
keys 'fg\n'
show_status 8
END
    same 1 "$(grep -c Stopped screen)"
}

@test "an interactive interpreter keeps its terminal after Ctrl-C twice, and is still traced" {
    scene <<'END'
open_terminal
keys 'kfdprof --json report.json -- python3 -qIS\n'
shows '>>> '
interrupts() { [[ $(grep -c KeyboardInterrupt /tmp/terminal/screen) == "$1" ]]; }
for count in 1 2; do
    keys "import time; print($count * 37 * 3003); time.sleep(600)\n"
    shows $((count * 111111))
    keys '\003'
    soon interrupts $count
done
keys 'import os; os.system("kfdload version=4"); os._exit(9)\n'
shows 'GET_VERSION  '
show_status 9
END
    same 2 "$(grep -c KeyboardInterrupt screen)"
    holds report.json '.calls == 4'
}

@test "the shutdown is in the files although Ctrl-C ends the reader of the pipe" {
    scene <<'END'
open_terminal
launch '' '| cat'
cat=$(pgrep -x cat -g "$group")
keys '\003'
soon test ! -e "/proc/$cat"
note keys 1
shut_down
END
    same 'keys: INT' "$(<got)"
    holds report.json '.calls == 3'
}

@test "the shutdown is in the files although the terminal has closed" {
    scene <<'END'
open_terminal
launch ''
kill -KILL "$terminal"
soon log_has_lines 2
note hang-up 1
shut_down
END
    says got '^hang-up: HUP'
    holds report.json '.calls == 3'
}

@test "a signal that ends the command gives a report and the command's status" {
    scene <<'END'
open_terminal
keys "kfdprof --json report.json -- sh -c 'kfdload version=2; echo \$PPID >pid; exec sleep 600'\n"
soon test -s pid
kill -USR1 -- "-$(<pid)"
show_status 138
END
    holds report.json '.calls == 2'
}

@test "with no command, Ctrl-C and Ctrl-\\ are answered, and give a report" {
    scene <<'END'
open_terminal
for key in 003:0 034:131; do
    keys "kfdprof --json ${key#*:}.json 2>${key#*:}.err\n"
    soon has_text "${key#*:}.err" Tracing
    kfdload version=2 >/dev/null
    keys "\\${key%:*}"
    show_status "${key#*:}"
done
END
    for status in 0 131; do
        says $status.err '^Stopping\. Ctrl-C again skips'
        holds $status.json '.calls == 2'
    done
}

@test "a second signal skips the backlog, and every format counts it as lost" {
    scene <<'END'
stall trace trace --json trace.json --csv trace.csv --record run.kfd
ready trace
kfdload einval=5000 >/dev/null
interrupt trace
# The pipe gets its reader before kfdprof sees the second signal, so kfdprof does not give up on it.
signal STOP trace
soon is_in_state T "$(</tmp/trace.tracer)"
signal INT trace
tr -d '\0' </tmp/trace.pipe >trace.txt {reader}<&- &
soon has_text /proc/$!/wchan pipe_read
exec {reader}<&-
signal CONT trace
ended trace
wait $!
chmod a+r run.kfd
END
    same 0 "$(<trace.status)"
    says trace.err '^Skipping '
    "$BUILD/kfdprof" -r run.kfd --json report.json --stats-csv stats.csv --perfetto timeline.json --html page.html >report.txt
    holds report.json '.lost.calls > 0 and .calls + .lost.calls == 5000'
    lost=$(jq .lost.calls report.json)
    jq -es "(map(select(.what == \"calls\").count) | add) == $lost and .[-1].type == \"end\"" trace.json
    same "$lost" "$(sqlite3 :memory: '.import --csv trace.csv t' 'select sum(0 + lost) from t')"
    holds timeline.json "[.. | objects | select(.what == \"calls\").count] | add == $lost"
    says stats.csv ",$lost,0(,|\$)"
    for file in trace.txt report.txt page.html; do says $file 'Lost [0-9,]+ calls, .* a second Ctrl-C skipped them'; done
    says page.html '</html>'
}

@test "a second signal ends a recorder whose pipe nobody reads, and the message says so" {
    scene <<'END'
stall recorder record -o -
interrupt recorder
signal TERM recorder
soon has_text recorder.err 'cannot write'
ended recorder
END
    same 1 "$(<recorder.status)"
    says recorder.err 'cannot write to standard output: the program at its other end has stopped reading'
    lacks recorder.err 'another path'
}

@test "once the command has ended, signals stop kfdprof, and a stalled pipe does not cost the files" {
    scene <<'END'
stall launcher trace --json trace.json -- sh -c 'echo $$ >pid; exec kfdload einval=5000 >/dev/null'
soon test -s pid
soon is_in_state Z "$(<pid)"
interrupt launcher
signal INT launcher
soon has_text launcher.err 'cannot write'
ended launcher
END
    same 1 "$(<launcher.status)"
    jq -es '(map(select(.type == "call")) | length) + (map(select(.what == "calls").count) | add) == 5000' trace.json
}
