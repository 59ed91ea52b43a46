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

@test "a name that is near no ioctl gets no suggestion" {
    refuses 2 <<'END'
$ kfdprof -e malloc
kfdprof: no ioctl is named 'malloc'. `kfdprof list` shows them all.
$ kfdprof -e hipMalloc
kfdprof: 'hipMalloc' is no ioctl, and kfdprof does not trace the runtime's functions. `kfdprof trace --stack` shows which function made each ioctl.
END
}

@test "a misplaced command gets the whole command line as a suggestion, or none" {
    touch train.py
    install /dev/null app
    install -D /dev/null bin/htop
    refuses 2 <<'END'
$ kfdprof python3 train.py --name 'a b'
kfdprof: unexpected 'python3'. A command goes after --: `kfdprof -- python3 train.py --name 'a b'`.
$ kfdprof trace -d 5 RANK=1 ./app
kfdprof: unexpected 'RANK=1'. A command goes after --: `kfdprof trace -d 5 -- env RANK=1 ./app`.
$ kfdprof app 1
kfdprof: unexpected 'app'. If it is a command, it goes after --: `kfdprof -- ./app 1`.
$ PATH=$PATH:bin kfdprof htop
kfdprof: unexpected 'htop'. A command goes after --: `kfdprof -- htop`.
$ kfdprof echo $'a\nb'
kfdprof: unexpected 'echo'. A command goes after --.
$ kfdprof train.py
kfdprof: unexpected 'train.py', which is neither a recording nor executable. A command goes after --, and an output after its option, such as -o.
$ kfdprof threads python3
kfdprof: unexpected 'python3'. `kfdprof threads` takes only options, and does not run a command.
$ kfdprof -p 1 python3
kfdprof: unexpected 'python3'. Give either -p, or a command after --.
$ kfdprof -e memory queue
kfdprof: unexpected 'queue'. If it belongs to --ioctl, put a comma before it. A command goes after --.
$ kfdprof top --errno ENOMEM ENOPE
kfdprof: unexpected 'ENOPE'. It is no value for --errno.
END
}

@test "a pgrep that found nothing is named as the cause" {
    refuses 2 <<'END'
$ kfdprof -p $(pgrep no-such-name)
kfdprof: -p needs a value: PID[,PID]. If you used pgrep or pidof, it found no process.
$ kfdprof -p "$(pgrep no-such-name)"
kfdprof: -p needs a value: PID[,PID]. If you used pgrep or pidof, it found no process.
$ kfdprof -p $(pgrep no-such-name) -d 5
kfdprof: -p needs a value: PID[,PID]. If you used pgrep or pidof, it found no process.
END
}

@test "a number with two meanings, or with none, is refused" {
    refuses 2 <<'END'
$ kfdprof 4242
kfdprof: '4242' could be a PID or an interval. Write -p 4242, or -i 4242.
$ kfdprof -p 4242 5 3
kfdprof: '5' could belong to -p, or be an interval. Put a comma or -i before it.
$ kfdprof 5 3 1
kfdprof: unexpected '1'. Two numbers are an interval and a count, and PIDs go after -p.
$ kfdprof 5 0.5
kfdprof: the number after the interval is a count of reports, such as 3, not '0.5'.
$ kfdprof 5 3 -d 9
kfdprof: give a count of reports or -d, not both.
$ kfdprof -i 5 3
kfdprof: unexpected '3', as -i gives the interval. A duration goes after -d, and a PID after -p.
$ kfdprof trace 5s
kfdprof: unexpected '5s'. `kfdprof trace` has no intervals. A duration goes after -d.
$ kfdprof run.kfd 5 3
kfdprof: a count of reports is for a live run. --to ends a recording early.
END
}

@test "a recording needs no -r, whatever its name" {
    cp "$BATS_TEST_DIRNAME/../replay/v1.kfd" run.kfd
    cp run.kfd saved
    for view in '' trace threads resources; do
        kfdprof $view -r run.kfd >expected
        [ -s expected ]
        kfdprof $view run.kfd | cmp - expected
        kfdprof saved $view | cmp - expected
        kfdprof $view <(cat saved) | cmp - expected
    done
    refuses 1 <<'END'
$ kfdprof missing.kfd
kfdprof: cannot read missing.kfd: No such file or directory
END
    refuses 2 <<'END'
$ kfdprof record new.kfd
kfdprof: `kfdprof record` takes its file after -o: -o new.kfd.
$ kfdprof top run.kfd
kfdprof: `kfdprof top` cannot read a recording. `kfdprof run.kfd` can.
END
}

@test "with no text output, a run without calls takes one line of standard error" {
    run -0 --separate-stderr kfdprof -r "$BATS_TEST_DIRNAME/../replay/v1.kfd" --to 1us --json -
    # shellcheck disable=SC2154 # run sets it
    [[ $stderr == 'No KFD call returned in 1.00 us.' && $(jq .calls <<<"$output") == 0 ]]
}

@test "the sqlite3 recipe of the docs sums the slow calls of two files" {
    kfdprof "$BATS_TEST_DIRNAME/../replay/v1.kfd" --csv node1.csv >/dev/null
    kfdprof "$BATS_TEST_DIRNAME/../expected/recordings/node.kfd" --csv node2.csv >/dev/null
    awk -F, 'FNR > 1 && $8 + 0 > 1000000 { sum[$7] += $10 } END { for (name in sum) print name "|" sum[name] }' node?.csv |
        sort >expected
    [ -s expected ]
    sed -n '/^    sqlite3 /,/^$/p' "$BATS_TEST_DIRNAME/../../docs/formats.md" | bash | sort | diff - expected
}

@test "for a wrong value, the message says what the option takes" {
    refuses 2 <<'END'
$ kfdprof -p python
kfdprof: -p takes PIDs, such as 4242 or 4242,4243 (--comm takes a name), not 'python'.
$ kfdprof -p 0
kfdprof: -p takes PIDs, such as 4242 or 4242,4243 (--comm takes a name), not '0'.
$ kfdprof --rank 3-1
kfdprof: --rank takes ranks, such as 3, 0,2 or 0-3, not '3-1'.
$ kfdprof --job 4711.0
kfdprof: --job takes Slurm job ids as in SLURM_JOB_ID, such as 4711, with no step or array index, not '4711.0'.
$ kfdprof --gpu cuda:0
kfdprof: --gpu takes a GPU's index, gpu_id or PCI address, such as 0, 0x697d or 0000:c2:00.0, not 'cuda:0'.
$ kfdprof --errno 0
kfdprof: --errno takes names or numbers of errnos, such as ENOMEM or 12, not '0'.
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
