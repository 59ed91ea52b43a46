#!/usr/bin/env bats
# Tests `kfdprof top` in tmux.

bats_require_minimum_version 1.5.0
load scene
load ../fleet/tools

# One session of top serves every test. Each step saves the screen to a file, which the tests then read.
setup_file() {
    new_directory
    scene <<'END'
term() { tmux -S /tmp/top.socket -f /dev/null "$@"; }
keys() { term send-keys "$@"; }
# shows NAME PATTERN: waits until the screen matches, and saves it as NAME. If it never matches, the scene goes on,
# so that the other tests still run.
shows() {
    for _ in {1..100}; do
        term capture-pane -p >"$1"
        ! grep -qE -- "$2" "$1" || return 0
        sleep 0.2
    done
}
# restored NAME PATTERN: waits until the shell has the terminal again, and saves the terminal's state.
restored() {
    shows "$1" "$2"
    term display -p 'alternate=#{alternate_on} cursor=#{cursor_flag} wrap=#{wrap_flag}' >"$1.state"
    stty -g -F "$(term display -p '#{pane_tty}')" >"$1.stty"
}
trap 'term kill-server; jobs -p | xargs -r kill -KILL' EXIT
# top names a process by its program, so each workload runs its own copy of kfdload.
for name in alpha $'beta\e[2J' gamma; do cp "$(type -P kfdload)" "/tmp/$name"; done
term new-session -d -x 130 -y 30 dash
keys 'echo began $?' Enter
restored first '^began 0'
keys 'kfdprof top' Enter
shows empty 'No process has made'
SLURM_JOB_ID=12 /tmp/alpha alloc=2G einval=3 evict=madvise,2 sleepers=1 "ready=$PWD/alpha.pid" await >alpha.out &
until_true is_there alpha.pid $!
$'/tmp/beta\e[2J' version=5000 "ready=$PWD/beta.pid" await >beta.out &
until_true is_there beta.pid $!
shows wide 'GET_VERSION .* 5,000 '
keys S i
shows sorted 'calls\*'
keys r
shows reversed 'calls\^'
keys i / destroy Enter
shows filtered 'top  /destroy.* on '
keys Home Down Enter
shows opened 'Recent failures'
keys Enter Escape
shows cleared beta
keys p
shows paused PAUSED
/tmp/gamma version=1 >/dev/null
sleep 1.5
term resize-window -x 40 -y 12
shows narrow '^  name +calls/s +calls\^$'
term resize-window -x 2 -y 1
shows tiny '^PA$'
term resize-window -x 130 -y 30
shows still 'i ioctls'
keys p
shows resumed 'gamma .* ended'
keys C-z
restored stopped Stopped
keys 'fg; echo quit $?' Enter
shows continued 'i ioctls'
keys q
restored quit '^quit 0'
for signal in TERM SEGV; do
    keys "sh -c 'echo \$\$ >/tmp/top.pid; exec kfdprof top --by job'; echo $signal \$?" Enter
    shows grouped-$signal '^  job 12 '
    kill -$signal "$(</tmp/top.pid)"
    restored $signal "^$signal [0-9]"
done
END
}

setup() {
    cd "$SCENE_DIR" || return
}

# is_restored NAME: at that step, the terminal was as it had been before top started.
is_restored() {
    same 'alternate=0 cursor=1 wrap=1' "$(<"$1.state")"
    same "$(<first.stty)" "$(<"$1.stty")"
}

@test "before any call, top says that there is none" {
    says empty 'No process has made'
}

@test "a process's row has its failures, evictions, memory, longest call in progress and job" {
    has wide '! alpha \([0-9]+\) .* 3 +2 +2.00 GiB +[0-9.]+ m?s  job 12'
}

@test "a finding marks its ioctl's row too, and is named at the bottom" {
    says wide '^!   DESTROY_EVENT ' 'warning: Failed call: alpha \([0-9]+\) got EINVAL from DESTROY_EVENT'
}

@test "an ioctl's row has its calls" {
    says wide 'GET_VERSION .* 5,000 '
}

@test "an escape sequence in a process's name is shown as text" {
    has wide '  beta\\x1b\[2J .* 5,000 .*'
}

@test "S sorts by another column" {
    says sorted 'calls\*'
    [[ $(sed -n 3p sorted) == '  beta'* ]]
}

@test "r reverses the order" {
    says reversed 'calls\^'
    [[ $(sed -n 3p reversed) == ?' alpha'* ]]
}

@test "i hides the ioctls' rows" {
    lacks sorted VERSION
}

@test "/ filters the rows" {
    says filtered 'top  /destroy.* on ' '^.   DESTROY_EVENT '
    lacks filtered VERSION
}

@test "Enter opens a row's failures and histogram" {
    says opened 'Recent failures' '^warning: Failed call: alpha' '^  Next: '
    has opened '.*3 x DESTROY_EVENT  EINVAL  event_id=9999.*' '.* \.\. .*█.*'
}

@test "Escape clears the filter" {
    says cleared beta
}

@test "p pauses the screen, so a new process does not appear" {
    says paused PAUSED
    says still 'i ioctls'
    lacks still gamma
}

@test "after the pause, a process that ran during it is shown as ended" {
    says resumed 'gamma .* ended'
}

@test "a narrow window has fewer columns" {
    has narrow '  name +calls/s +calls\^'
}

@test "a window of two characters shows what fits" {
    same PA "$(<tiny)"
}

@test "--by job has a row for the job" {
    says grouped-TERM '^  job 12 '
}

@test "Ctrl-Z restores the terminal, and fg draws the screen again" {
    says stopped Stopped
    is_restored stopped
    says continued 'i ioctls'
}

@test "q restores the terminal, and the status is 0" {
    has quit 'quit 0'
    is_restored quit
}

@test "SIGTERM restores the terminal, and the status is 0" {
    has TERM 'TERM 0'
    is_restored TERM
}

@test "a crash restores the terminal" {
    says grouped-SEGV '^  job 12 '
    has SEGV 'SEGV 139'
    is_restored SEGV
}
