#!/usr/bin/env bats
# Tests the command line, as far as that is possible without tracing.

bats_require_minimum_version 1.5.0
load refusals

setup() {
    PATH=$BUILD:$PATH
    cd "$BATS_TEST_TMPDIR" || return
}

@test "--help has examples and options" {
    run -0 --separate-stderr kfdprof --help
    [[ $output == *'Examples:'*'sudo kfdprof -- python train.py'* && $output == *'--stats-csv FILE'* ]]
}

@test "a view's help has only its own options" {
    run -0 kfdprof trace -h
    [[ $output == 'Usage: kfdprof trace '* && $output == *--raw* && $output != *--stats-csv* ]]
}

@test "--version gives the versions of the program and of the KFD ABI" {
    run -0 kfdprof --version
    [[ $output =~ ^kfdprof\ [0-9]+\.[0-9]+\.[0-9]+\ \(KFD\ ABI\ 1\.[0-9]+\)$ ]]
}

@test "a misspelled name gets the nearest name as a suggestion" {
    refuses 2 <<'END'
$ kfdprof -e wait_event
kfdprof: no ioctl is named 'wait_event'. Did you mean WAIT_EVENTS? `kfdprof list` shows them all.
$ kfdprof list create_qeueu
kfdprof: no ioctl is named 'create_qeueu'. Did you mean CREATE_QUEUE? `kfdprof list` shows them all.
$ kfdprof tarce
kfdprof: there is no view 'tarce'. Did you mean `kfdprof trace`?
$ kfdprof --stats x
kfdprof: there is no option --stats. Did you mean --stats-csv?
$ kfdprof -csv x
kfdprof: there is no option -csv. Did you mean --csv?
$ kfdprof -duration 1
kfdprof: there is no option -duration. Did you mean --duration?
END
}

@test "a misplaced command or PID gets the right form as a suggestion" {
    refuses 2 <<'END'
$ kfdprof python train.py
kfdprof: unexpected 'python'. A command goes after --, as in `kfdprof -- python`, and a recording after -r.
$ kfdprof -p 1 2
kfdprof: unexpected '2'. PIDs go after -p, with commas: -p PID,PID.
END
}

@test "for a wrong value, the message says what the option takes" {
    refuses 2 <<'END'
$ kfdprof -p python
kfdprof: -p takes PIDs, such as 4242 or 4242,4243 (--comm takes a name), not 'python'.
$ kfdprof -p 0
kfdprof: -p takes PIDs, such as 4242 or 4242,4243 (--comm takes a name), not '0'.
$ kfdprof -d 1,5
kfdprof: -d takes a time above zero, such as 10, 1.5s, 200ms or 5m, not '1,5'.
$ kfdprof -i 0
kfdprof: -i takes a time of 10ms or more, such as 1, 1.5s, 200ms or 5m, not '0'.
$ kfdprof --attach kretprobe
kfdprof: --attach takes fentry, kprobe, kprobe-multi, kprobe-sysexit or auto, not 'kretprobe'.
$ kfdprof --buffer-size 16
kfdprof: --buffer-size takes a size from 4K to 1G, such as 16M, not '16'.
$ kfdprof --env PATH -- true
kfdprof: --env takes NAME=VALUE, not 'PATH'.
$ kfdprof trace --json
kfdprof: --json needs a value: FILE, or - for standard output.
$ kfdprof --csv --json x
kfdprof: --csv takes a file's name, or - for standard output, not '--json'.
$ kfdprof --failed=yes
kfdprof: --failed takes no value.
END
}

@test "an option that does not apply to the view or the source is refused by name" {
    refuses 2 <<'END'
$ kfdprof trace --stats-csv x
kfdprof: --stats-csv makes no sense for `kfdprof trace`.
$ kfdprof --raw
kfdprof: --raw makes no sense for the default view.
$ kfdprof list -p 1
kfdprof: -p (--pid) makes no sense for `kfdprof list`.
$ kfdprof -r x --attach fentry
kfdprof: --attach makes no sense for a recording (-r).
END
}

@test "options that conflict are refused" {
    refuses 2 <<'END'
$ kfdprof -p 1 -- true
kfdprof: give one source: -p, -r or a command.
$ kfdprof --csv - --json -
kfdprof: only one output can go to standard output (-).
$ kfdprof --csv same --json ./same
kfdprof: ./same is named twice, and one use would destroy the other. Choose another name.
END
}

@test "a command line that lacks a needed part is refused" {
    refuses 2 <<'END'
$ kfdprof --user root
kfdprof: --user and --env are for a command, after --.
$ kfdprof --follow
kfdprof: --follow needs -p.
$ kfdprof --
kfdprof: there is no command after --.
$ kfdprof record
kfdprof: `kfdprof record` needs -o FILE.
END
}

@test "an output that cannot be written is refused before the command starts, and no other output changes" {
    echo earlier >kept.csv
    refuses 1 <<'END'
$ kfdprof --csv kept.csv --json no/such.json -- touch started
kfdprof: cannot write no/such.json: No such file or directory. Create its directory first.
$ kfdprof -o . -- touch started
kfdprof: cannot write .: Is a directory. Choose another path.
END
    [[ $(ls -A) == kept.csv && $(<kept.csv) == earlier ]]
}

@test "an unknown user is refused before the command starts" {
    refuses 1 <<'END'
$ kfdprof --user no-such-user -- touch started
kfdprof: there is no user 'no-such-user'. --user takes a name or a number.
END
    [ ! -e started ]
}

@test "list can replace a file that has the name of what it lists" {
    echo earlier >queue
    kfdprof list queue -o queue
    grep -q CREATE_QUEUE queue
}

@test "an output may be a device or a pipe" {
    kfdprof list -o /dev/stdout | grep -q GET_VERSION
    kfdprof list --json >(jq -r .abi >abi) -o /dev/null
    wait $!
    [ "$(<abi)" = 1.23 ]
}

@test "an output may be a link, and the new file keeps the earlier file's mode" {
    install -m 600 /dev/null private
    ln -s private link
    kfdprof list -o link
    [[ -L link && -s private && $(stat -c %a private) == 600 && $(echo *) == 'link private' ]]
}

@test "a full device is an error" {
    refuses 1 <<'END'
$ kfdprof list -o /dev/full
kfdprof: cannot write /dev/full: No space left on device. Free some space, or choose another path.
$ kfdprof list >/dev/full
kfdprof: cannot write to standard output: No space left on device. Free some space, or choose another path.
END
}

@test "an escape sequence in an argument is shown as text" {
    refuses 2 <<'END'
$ kfdprof -d $'\e[2J'
kfdprof: -d takes a time above zero, such as 10, 1.5s, 200ms or 5m, not '\x1b[2J'.
END
}

@test "when one output fails, the others' earlier files are not replaced" {
    echo earlier >old.csv
    run -1 kfdprof -r "$BATS_TEST_DIRNAME/../replay/v1.kfd" --csv old.csv --json /dev/full
    [[ $output == *'old.csv was not replaced'*old.csv.partial* && $(<old.csv) == earlier ]]
    grep -q AMDKFD_IOC_ old.csv.partial
}

@test "a second signal ends a write to a pipe that nobody reads" {
    mkfifo pipe
    exec {held}<>pipe
    kfdprof trace -r "$BATS_TEST_DIRNAME/../replay/hip.kfd" -o pipe 2>err &
    read -r _ <&"$held"
    for _ in {1..300}; do
        kill -TERM $! 2>/dev/null || break
        sleep 0.1
    done
    run ! kill -KILL $!
}

@test "-r takes several files, as from a glob" {
    [ "$(kfdprof -r "$BATS_TEST_DIRNAME"/../replay/{v1,hip}.kfd --json - | jq '.sources | length')" = 2 ]
}
