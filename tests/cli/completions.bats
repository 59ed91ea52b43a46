#!/usr/bin/env bats
# Tests the installed completions by pressing Tab in the real shells.

bats_require_minimum_version 1.5.0
load ../install/install

# Each case has the text that is typed, then `|`, then the line after Tab.
CASES=(
    'kfdprof res|kfdprof resources'
    'kfdprof inf|kfdprof info'
    'kfdprof trace --wall|kfdprof trace --wall-clock'
    'kfdprof --wall|kfdprof --wall'
    'kfdprof --comm trace --stats|kfdprof --comm trace --stats-csv'
    'kfdprof -e WAIT|kfdprof -e WAIT_EVENTS'
    'kfdprof trace -e memory,create_q|kfdprof trace -e memory,create_queue'
    'kfdprof --ioctl=AMDKFD_IOC_GET_V|kfdprof --ioctl=AMDKFD_IOC_GET_VERSION'
    "kfdprof -e '!wait|kfdprof -e '!wait_events'"
    'kfdprof list get_cl|kfdprof list get_clock_counters'
    'kfdprof top --by job,cont|kfdprof top --by job,container'
    'kfdprof --attach kprobe-s|kfdprof --attach kprobe-sysexit'
    'kfdprof --clock=py|kfdprof --clock=pytorch'
    'kfdprof -r go|kfdprof -r good.kfd'
    'kfdprof --read=go|kfdprof --read=good.kfd'
    'kfdprof diff good.kfd ba|kfdprof diff good.kfd bad\ run.kfd'
    'kfdprof -d go|kfdprof -d go'
    'kfdprof --cgroup fo|kfdprof --cgroup foo.d/'
    'kfdprof --user nobo|kfdprof --user nobody'
    'kfdprof --by=gpu -- kfdprof-wor|kfdprof --by=gpu -- kfdprof-workload'
    'kfdprof -- kfdprof-workload go|kfdprof -- kfdprof-workload good.kfd'
    'sudo kfdprof thr|sudo kfdprof threads'
)

setup_file() {
    export PREFIX=$BATS_FILE_TMPDIR/prefix
    make_here install PREFIX="$PREFIX"
    ln -s /bin/true "$PREFIX/bin/kfdprof-workload"
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    mkdir -p home work/foo.d
    touch work/{good.kfd,'bad run.kfd',fox}
}

teardown() {
    terminal kill-server || true
}

terminal() {
    tmux -f /dev/null -S "$BATS_TEST_TMPDIR/tmux" "$@"
}

await() {
    local tries
    for ((tries = 1200; tries > 0; tries--)); do
        "$@" && return
        sleep 0.05
    done
    terminal capture-pane -p
    return 1
}

has_prompt() {
    terminal capture-pane -p | grep -q '^ready>'
}

has_lines() {
    [[ -e lines && $(wc -l <lines) == "$1" ]]
}

# Each shell is set up so that Ctrl-T appends its line to ../lines, and clears it.
try_cases() {
    local case count=0
    terminal new-session -d -x 120 -y 40 -c "$PWD/work" env -i HOME="$PWD/home" TERM=screen LANG=C.UTF-8 \
        PATH="$PREFIX/bin:/usr/bin:/bin" XDG_DATA_DIRS="$PREFIX/share" "$@" 3>&-
    await has_prompt
    for case in "${CASES[@]}"; do
        terminal send-keys -l -- "${case%|*}" \; send-keys Tab C-t
        await has_lines $((++count))
    done
    diff -u <(printf '%s\n' "${CASES[@]#*|}") <(sed 's/ $//' lines)
}

@test "bash completes views, options, values, ioctls, files and commands" {
    cat >home/.bashrc <<'END'
. /usr/share/bash-completion/bash_completion
bind -x '"\C-t": printf "%s\n" "$READLINE_LINE" >>../lines; READLINE_LINE='
PS1='ready> '
END
    try_cases bash
}

@test "zsh completes views, options, values, ioctls, files and commands" {
    cat >home/.zshrc <<'END'
fpath=($XDG_DATA_DIRS/zsh/site-functions $fpath)
autoload -U compinit && compinit -u
keep() { print -r -- "$BUFFER" >>../lines; BUFFER= }
zle -N keep && bindkey '^T' keep
PS1='ready> '
END
    try_cases zsh --no-global-rcs
}

@test "fish completes views, options, values, ioctls, files and commands" {
    # With this directory in place, fish does not start reading every manual page.
    mkdir -p home/.config/fish home/.local/share/fish/generated_completions
    cat >home/.config/fish/config.fish <<'END'
bind \ct 'commandline >>../lines; commandline ""'
function fish_prompt; echo 'ready> '; end
END
    try_cases fish
}
