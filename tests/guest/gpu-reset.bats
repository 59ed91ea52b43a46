#!/usr/bin/env bats
# Resets the GPU under the real runtime. The emulated GPU does not come back, so this must be a guest's last file.

bats_require_minimum_version 1.5.0
load scene
load json
load causes

@test "a GPU reset is a hardware exception, in one finding with the abort that follows" {
    ROCM=6 need_rocm
    new_directory
    scene <<END
start all --json all.json
start others --comm nothing --json others.json --record others.kfd
start serve serve --textfile -
ready all others serve
$CLIENTS/bad-dispatch hang >hang.out 2>&1 &
job=\$!
until_true grep -q ^address hang.out
# The other methods need the GPU's power management, which is not emulated.
echo 5 >/sys/module/amdgpu/parameters/reset_method
mountpoint -q /sys/kernel/debug || mount -t debugfs none /sys/kernel/debug
cat "\$(find /sys/kernel/debug/dri -name amdgpu_gpu_recover | head -n 1)" >/dev/null 2>&1 || true
wait \$job 2>/dev/null || true
stop all others serve
chmod a+r others.kfd
END
    says hang.out 'HW Exception'
    holds all.json '[.findings[] | select(.severity != "note") | [.rule, .severity, .exit.signal]]
        == [["hardware_exception", "error", "SIGABRT"]]'
    leads all.txt 'The driver logged "amdgpu [0-9:.]+: .*GPU reset begin'
    holds all.json '.gpu_resets[0].began == 1' '.processes[0].evictions[] | select(.trigger == "SUSPEND").cause == "gpu_reset"'
    # A run that traces no process of that GPU reports the reset by itself.
    leads others.txt 'error: GPU reset: guest had 1 GPU reset'
    same gpu_reset "$(problems others.json)"
    says serve.txt '^kfdprof_gpu_resets_total 1$' '^kfdprof_findings\{rule="hardware_exception",severity="error"} 1$' \
        '^kfdprof_evictions_by_cause_total\{trigger="SUSPEND",cause="gpu_reset"} '
    replays others
    says others.timeline '"name":"GPU reset begins"' '"name":"error: GPU reset"' '"name":"driver message"'
}
