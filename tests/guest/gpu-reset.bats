#!/usr/bin/env bats
# Resets the GPU under the real runtime. The emulated GPU does not come back, so this must be a guest's last file.

bats_require_minimum_version 1.5.0
load scene
load json

@test "a GPU reset is a hardware exception, in one finding with the abort that follows" {
    ROCM=6 need_rocm
    new_directory
    scene <<END
start all --json all.json
ready all
$CLIENTS/bad-dispatch hang >hang.out 2>&1 &
job=\$!
until_true grep -q ^address hang.out
# The other methods need the GPU's power management, which is not emulated.
echo 5 >/sys/module/amdgpu/parameters/reset_method
mountpoint -q /sys/kernel/debug || mount -t debugfs none /sys/kernel/debug
cat "\$(find /sys/kernel/debug/dri -name amdgpu_gpu_recover | head -n 1)" >/dev/null 2>&1 || true
wait \$job 2>/dev/null || true
stop all
END
    says hang.out 'HW Exception'
    holds all.json '[.findings[] | select(.severity != "note") | [.rule, .severity, .exit.signal]]
        == [["hardware_exception", "error", "SIGABRT"]]'
}
