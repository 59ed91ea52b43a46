#!/usr/bin/env bats
# Suspends the machine's devices under a job. The emulated GPU may not come back, so this must be a guest's last file.

bats_require_minimum_version 1.5.0
load scene
load json
load causes

@test "a suspend is the cause of an eviction, with the task that asked for it" {
    new_directory
    scene <<'END'
workload job name=job queue ready await
start all --json all.json
ready all
echo devices >/sys/power/pm_test
echo 1 >/sys/module/suspend/parameters/pm_test_delay
echo 0 >/sys/power/pm_async
echo freeze | tee /sys/power/state >/dev/null || true
stop all
dmesg -t | tail -n 40 >dmesg.txt
END
    says dmesg.txt 'PM: suspend entry'
    holds all.json '.processes[0].evictions[] | select(.trigger == "SUSPEND") | .cause == "suspend" and .caused_by.comm == "tee"'
    never_says all.txt 'a GPU reset'
}
