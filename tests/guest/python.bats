#!/usr/bin/env bats
# Compares the Python frames that the probes copy during each call with the interpreter's own traceback. 6.12 runs every
# interpreter, and each other kernel runs one.

bats_require_minimum_version 1.5.0
load scene
load json

setup() {
    new_directory
}

# witness PYTHON [CHAINS]: leaves the witness's lines in `expected`, and the calls in calls.json.
witness() {
    [[ -x $BUILD/python/$1 ]] || skip "$1 cannot be downloaded, or needs micromamba"
    scene <<END
kfdprof trace --stack -e GET_CLOCK_COUNTERS --json out.json -o out.txt -- \
    $BUILD/python/$1 -IS $BATS_TEST_DIRNAME/../python/witness.py ioctl 2 ${2:-$(size 30 300)} >expected
END
    jq -s 'map(select(.type == "call"))' out.json >calls.json
}

# has_lines ARRAY: these are the lines of the calls' Python frames. A call in progress may be listed twice.
has_lines() {
    jq -s 'map(select(.ioctl)) | unique_by([.pid, .time_ns])' out.json >calls.json
    holds calls.json "[.[].stack[] | select(.language == \"python\").line] == $1"
}

agrees() {
    [[ $1 == debian || $GUEST_KERNEL == 6.12 ]] || skip "it runs on 6.12"
    witness "$1"
    holds calls.json 'length > 40' 'all(.python_note == null)' \
        '.[0].stack | map(.function) | .[0] == "ioctl" and index("<module>") < index("Py_BytesMain")'
    jq -r 'to_entries[] | "\(.key + 1) \(.value | "\(.pid) \(.tid) \(.stack
        | map(select(.language == "python") | "\(.function)|\(.file)|\(.line);") | add)")"' calls.json >got
    LC_ALL=C sed 's/\xff/\\xff/g' expected | diff - got
}

@test "Debian's own Python" { agrees debian; }
@test "Debian's own libpython, in a program with another name" { agrees debian-shared; }
@test "the Python of Debian 13" { agrees trixie; }
@test "the Python of Debian's sid" { agrees sid; }
@test "3.10" { agrees conda-3.10; }
@test "3.10 as libpython" { agrees conda-3.10-shared; }
@test "3.12" { agrees conda-3.12; }
@test "3.14 as libpython" { agrees conda-3.14-shared; }
@test "3.15" { agrees conda-3.15; }

@test "a free-threaded build gets native frames, and one line that says why" {
    [[ $GUEST_KERNEL == 6.12 ]] || skip "it runs on 6.12"
    witness conda-3.14t 0
    holds calls.json 'length > 0 and all(.stack | all(.language == "native") and .[0].function == "ioctl")'
    same "$(wc -l <expected)" "$(grep -c '(no Python frames: this CPython 3.14 is a free-threaded build' out.txt)"
}

@test "a virtual environment in a container, which began before kfdprof, has frames at its first call" {
    [[ $GUEST_KERNEL == 6.12 ]] || skip "it runs on 6.12"
    cat >once.py <<'END'
import fcntl, os, signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
open("started", "w")
signal.sigwait([signal.SIGUSR1])
fcntl.ioctl(os.open("/dev/kfd", os.O_RDWR), 0x80084B01, bytes(8))
open("called", "w")
signal.sigwait([signal.SIGUSR1])
END
    scene <<'END'
unshare -mpf --mount-proc sh -ec 'mount -t tmpfs none /mnt; python3 -m venv --copies --without-pip /mnt/env; exec /mnt/env/bin/python once.py' &
job=$!
until_true is_there started $job
start one trace --stack --json out.json
ready one
signal STOP one
pkill -USR1 -P $job
until_true test -e called
signal CONT one
until_true grep -qs GET_VERSION out.json
stop one
pkill -USR1 -P $job
wait $job
END
    jq -s 'map(select(.type == "call"))' out.json >calls.json
    holds calls.json '[.[].stack[] | select(.language == "python") | [.function, .line]] == [["<module>", 5]]'
}

@test "a call that does not return has its line, whether it began before kfdprof or after" {
    [[ $GUEST_KERNEL == 6.12 ]] || skip "it runs on 6.12"
    cat >waits.py <<'END'
import ctypes, fcntl, os, struct
kfd = os.open("/dev/kfd", os.O_RDWR)
# CREATE_EVENT of the type MEMORY, and then WAIT_EVENTS for ever.
event_id, = struct.unpack_from("I", fcntl.ioctl(kfd, 0xC0204B08, struct.pack("8xI20x", 8)), 24)
event = ctypes.create_string_buffer(struct.pack("40xI4x", event_id))
fcntl.ioctl(kfd, 0xC0184B0C, struct.pack("QIII4x", ctypes.addressof(event), 1, 1, 0xFFFFFFFF))
END
    scene <<'END'
python3 -IS waits.py &
until_true grep -qs kfd_wait_on_events /proc/$!/stack
start one trace --stack -e WAIT_EVENTS --json out.json
ready one
python3 -IS waits.py &
until_true grep -qs kfd_wait_on_events /proc/$!/stack
sleep 5
stop one
END
    has_lines '[6, 6]'
}

@test "a libpython that an extension loads, and that never runs, does not take the frames away" {
    [[ $GUEST_KERNEL == 6.12 ]] || skip "it runs on 6.12"
    cat >twice.py <<'END'
import ctypes, fcntl, os, sysconfig, time
kfd = os.open("/dev/kfd", os.O_RDWR)
fcntl.ioctl(kfd, 0x80084B01, bytes(8))
ctypes.CDLL(sysconfig.get_config_var("INSTSONAME"))
time.sleep(1)
fcntl.ioctl(kfd, 0x80084B01, bytes(8))
END
    scene <<<'kfdprof trace --stack --json out.json -o out.txt -- python3 -IS twice.py'
    has_lines '[3, 6]'
}
