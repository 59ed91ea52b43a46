#!/usr/bin/env bats
# Tests what happens when memory runs out, and how much memory a replay needs.
# shellcheck disable=SC2154,SC2016 # bats sets $stderr; the inner shell expands $BUILD

bats_require_minimum_version 1.5.0
load ../replay/common

# fails_cleanly ARGUMENT...: runs kfdprof with memory for 0 allocations, then 1, and so on until it succeeds. Each failure
# must have the message and status 1, and leave the files a, b and c as they were.
fails_cleanly() {
    python3 - "$BUILD" "$@" <<'END'
import itertools, os, pathlib, subprocess, sys
build, *arguments = sys.argv[1:]
files = [pathlib.Path(name) for name in "abc"]
for file in files:
    file.write_text("earlier")
for count in itertools.count():
    environment = {"LD_PRELOAD": f"{build}/replay/no_memory.so", "ALLOCATIONS": str(count)}
    done = subprocess.run([f"{build}/kfdprof", *arguments], env=environment, capture_output=True, text=True)
    if done.returncode == 0:
        break
    assert done.returncode == 1 and "kfdprof: out of memory. " in done.stderr, (count, done)
    assert all(file.read_text() == "earlier" for file in files), (count, done)
    for partial in pathlib.Path().glob("*.partial"):
        assert partial.name in done.stderr, (count, done)
        partial.unlink()
assert count > 50 and files[0].read_text() != "earlier" and not list(pathlib.Path().glob("*.earlier*"))
END
}

@test "whichever allocation fails, the default view says so and keeps the earlier files" {
    fails_cleanly -r v1.kfd -i 1 --json a --html b --perfetto c
}

@test "whichever allocation fails, trace, resources and diff say so and keep the earlier files" {
    cp "$ROOT/tests/expected/recordings/overflow.kfd" small.kfd
    cat small.kfd small.kfd >joined.kfd
    fails_cleanly trace -r joined.kfd -o a --csv b --json c
    fails_cleanly resources -r v1.kfd -i 1 -o a --json b
    fails_cleanly diff small.kfd small.kfd -o a --csv b --json c
}

@test "the message names the limit that was reached" {
    for _ in {1..1000}; do echo -r v1.kfd; done >arguments
    run -1 --separate-stderr bash -c 'ulimit -v 20000 && "$BUILD/kfdprof" $(<arguments)'
    [[ $stderr == *'out of memory. Its address space is limited to 20000 KiB: raise that with `ulimit -v`.'* ]]
    run -1 --separate-stderr bash -c 'ulimit -d 4000 && "$BUILD/kfdprof" $(<arguments)'
    [[ $stderr == *'out of memory. Its data is limited to 4000 KiB: raise that with `ulimit -d`.'* ]]
}

@test "a merge needs neither much memory nor an open file for each recording" {
    for _ in {1..1000}; do echo -r v1.kfd; done >arguments
    run -0 --separate-stderr bash -c 'ulimit -d 100000 -n 50 && "$BUILD/kfdprof" $(<arguments) --json - | jq -c "[.calls, .lost.blocks]"'
    [ "$output" = '[283000,0]' ]
    run -0 --separate-stderr bash -c 'ulimit -d 100000 -n 50 && "$BUILD/kfdprof" trace $(<arguments) --csv - | grep -c ,call,'
    [ "$output" = 283000 ]
}

@test "replay's memory does not grow with the calls" {
    forge -n 1000000 <hip.kfd >long.kfd
    run -0 bash -c 'ulimit -d 16384 && "$BUILD/kfdprof" -r long.kfd --html long.html --json - | jq .calls'
    [ "$output" = 1000000 ]
}
