#!/usr/bin/env bats
# kfdprof info on this machine, which needs no driver for it, and on recordings. ranks.kfd has eight ranks of
# thunk-client, and a bad-dispatch whose AMD_LOG_LEVEL holds HTML, control characters and invalid UTF-8.
# shellcheck disable=SC2154,SC2016 # bats sets $stderr; jq has variables of its own

bats_require_minimum_version 1.5.0
load ../replay/common

RANKS=$ROOT/tests/expected/recordings/ranks.kfd

teardown() {
    [[ -z ${sleeper:-} ]] || kill "$sleeper"
}

# start_sleeper NAME=VALUE...: starts `sleep` with only these variables, and sets $sleeper.
start_sleeper() {
    env -i "$@" sleep 100 3>&- &
    sleeper=$!
    until [[ $(<"/proc/$sleeper/comm") == sleep ]] && grep -q libc "/proc/$sleeper/maps"; do sleep 0.05; done
}

@test "live, it shows this machine and the listed variables of a process, and no other" {
    start_sleeper HSA_XNACK=1 HSA_TOKEN=hidden-word HF_TOKEN=hidden-word
    holds ".[0].hosts[0] | .kernel == \"$(uname -r)\" and .system.page_bytes == $(getconf PAGESIZE)
        and (.processes | map([.pid, .libraries, .variables, .unknown]) == [[$sleeper, [], {HSA_XNACK: \"1\"}, {}]])" \
        info -p "$sleeper,$sleeper" -o out.txt
    grep -qx '  variables  *HSA_XNACK=1' out.txt
    run -1 grep hidden-word out.txt out.json
}

@test "live, --comm filters, and a wrong PID or cgroup is an error" {
    start_sleeper
    holds '.[0].hosts[0].processes | length == 1' info -p "$sleeper" --comm sleep
    holds '.[0].hosts[0].processes == []' info -p "$sleeper" --comm other
    run -1 --separate-stderr kfdprof info -p 4194303
    [[ $stderr == *'there is no process 4194303'* && -z $output ]]
    run -1 --separate-stderr kfdprof info --cgroup /no/such/group
    [[ $stderr == *cgroup* && -z $output ]]
}

@test "options for tracing are refused" {
    run -2 kfdprof info -d 1
    [[ $output == *'makes no sense for `kfdprof info`'* ]]
    run -2 kfdprof info -r "$RANKS" --ask-driver
    [[ $output == *'makes no sense for a recording'* ]]
}

@test "eight ranks are folded in the text, and listed one by one in JSON" {
    kfdprof info -r "$RANKS" --comm thunk-client -o out.txt
    (($(sed -n '/^8 processes/,$p' out.txt | wc -l) <= 14))
    holds '.[0].hosts[0].processes | map([.rank, .variables.ROCR_VISIBLE_DEVICES]) | sort
        == [range(8) | [., (. / 4 | floor | tostring)]]' info -r "$RANKS" --comm thunk-client
}

@test "processes past --max-processes are counted" {
    holds '.[0].hosts[0] | (.processes | length) == 2 and .processes_left_out == 7' \
        info -r "$RANKS" --max-processes 2 -o out.txt
    grep -qx '7 more processes past --max-processes' out.txt
}

@test "a recording of the released version says what it lacks, and shows what it has" {
    holds '.[0].hosts[0] | (.unknown.system | contains("an older kfdprof made it")) and .system == {abi: "1.17"}
        and (.kernel | startswith("6.12")) and (.gpus | length) == 2 and any(.processes[]; .comm == "hip-life")' \
        info -r "$ROOT/tests/expected/released/1.0/node.kfd"
}

@test "each host of a merge has its own processes, from files and from a pipe" {
    forge -H node2 -p 1000 <"$RANKS" >2.kfd
    holds '.[0].hosts | map(.host) == ["node1", "guest", "node2"] and map(.processes | length) == [2, 9, 9]
        and .[1].system == .[2].system and all(.[2].processes[]; .pid > 1000 and .libraries != [])' \
        info -r v1.kfd -r "$RANKS" -r 2.kfd -o out.txt
    grep -qx '  machine  *the same kernel, settings and GPUs as guest' out.txt
    cat v1.kfd "$RANKS" 2.kfd | kfdprof info -r - | cmp - out.txt
}

@test "the page shows a variable's value as text" {
    need_chromium
    kfdprof -r "$RANKS" --html page.html >/dev/null
    timeout 120 node "$REPLAY/browse.mjs" page.html light - \
        '[...document.querySelectorAll("#info dd")].some((e) => e.checkVisibility() &&
            e.textContent.trim() == String.raw`AMD_LOG_LEVEL=</dd><script>alert("1")</script>\x1b[31m\x0a\xff`)' >values
    [[ $(<values) == true ]]
}

@test "the manual lists exactly the variables and the libraries that are read" {
    diff <(grep -oE '"[A-Z]+_[A-Z0-9_]+"' "$ROOT/user/capture/facts/variable_facts.c" | tr -d '"' | sort) \
        <(sed -n '/^| read by/,/^$/p' "$ROOT/docs/info.md" | grep -oE '[A-Z]+_[A-Z0-9_]+' | sort)
    diff <(grep -oE '"lib[A-Za-z0-9_-]+"' "$ROOT/user/capture/facts/library_facts.c" | tr -d '"' | sort) \
        <(sed -n '/^These libraries/,/^$/p' "$ROOT/docs/info.md" | grep -oE '`lib[^`]+' | tr -d '`' | sort)
}
