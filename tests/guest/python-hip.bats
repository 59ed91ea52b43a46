#!/usr/bin/env bats
# Python calls the real HIP runtime. A leak, a failed allocation, a fault and a hang are each reported with the right line.

bats_require_minimum_version 1.5.0
load scene
load json

WORKLOAD=$BATS_TEST_DIRNAME/workloads/python
JOB="env BUILD=$BUILD PYTHONDONTWRITEBYTECODE=1 PYTHONPATH=$WORKLOAD/site-packages python3 -S $WORKLOAD/job.py"

# line_of COMMENT
line_of() {
    grep -n "  # $1\$" "$WORKLOAD/job.py" | cut -d: -f1
}

leak() {
    scene <<END
kfdprof --stack --record run.kfd --json live.json -o live.txt -- $JOB leak too_much 2>err || true
chmod a+r run.kfd
END
}

@test "a leak's finding names the line, and not the one that holds more or the one that frees" {
    once leak
    holds live.json "[.findings[] | select(.rule == \"memory_growth\").user_line | [.function, .line]] == [[\"leak\", $(line_of leak)]]"
}

@test "resources leads with the user's lines, and names a thread that has no Python frames" {
    once leak
    "$BUILD/kfdprof" resources -r run.kfd --json resources.json -o resources.txt
    holds resources.json ".processes[0].lines[0] | [.line, .bytes, .count] == [$(line_of leak), 320 * 1048576, 40]" \
        ".processes[0].growing_lines | map(.line) == [$(line_of leak)]" \
        ".processes[0].lines | all(.line != $(line_of scratch))"
    grep -A4 -m1 'at peak' resources.txt | grep -E "320 MiB  job.py:$(line_of leak) in leak, 40 allocations"
    says resources.txt '32.* MiB  \(no Python frames in thread pt_autograd_0\), 1 allocation'
}

@test "a failed allocation has its line, below the API call" {
    once leak
    grep -A1 -E '^ +hipMalloc < allocate \(gpu.py:[0-9]+\) \[[0-9]+ library frames\]$' live.txt |
        grep -F "too_much (job.py:$(line_of 'too much'))"
}

@test "the page, the timeline, folded stacks, CSV and trace --all have the lines too" {
    once leak
    "$BUILD/kfdprof" -r run.kfd --html out.html --perfetto out.perfetto --folded out.folded -o /dev/null
    "$BUILD/kfdprof" trace -r run.kfd --failed --all --csv out.csv -o out.txt
    for file in out.{html,perfetto,folded,csv,txt}; do
        says "$file" "too_much \\($WORKLOAD/job.py:$(line_of 'too much')\\)"
    done
    says out.txt '^ +ffi_call \(libffi'
}

@test "a fault in freed memory shows who allocated it and who freed it" {
    new_directory
    scene <<<"kfdprof --stack --json out.json -o out.txt -- $JOB fault 2>err || true"
    head -15 out.txt | grep -A2 'was allocated by' | grep -F "fault (job.py:$(line_of allocated))"
    head -15 out.txt | grep -A2 'was freed by' | grep -F "fault (job.py:$(line_of freed))"
}

@test "threads --stack shows where ranks that hung earlier spin, and the odd ones first" {
    new_directory
    scene <<END
for rank in 0 1 2 3; do
    RANK=\$rank WORLD_SIZE=4 $JOB hang >\$rank.out &
    until_true grep -qs waiting \$rank.out
done
kfdprof threads --stack --json out.json -o out.txt
END
    holds out.json "[.places[] | [(.processes | map(.rank)), (.stack | map(select(.file // \"\" | endswith(\"job.py\")))[0].line)]]
        == [[[1], $(line_of trainer)], [[3], $(line_of loader)], [[0, 2], $(line_of trainer)]]"
    grep -A15 'The main threads are at 3 places' out.txt | grep -F "load_batch (job.py:$(line_of loader))"
    says out.txt 'hipDeviceSynchronize < train \(gpu.py:'
}
