#!/usr/bin/env bats
# A graphics client hangs one of the driver's rings. The emulated GPU does not come back, so this must be a guest's last file.

bats_require_minimum_version 1.5.0
load scene
load json
load causes

@test "a ring's timeout is an event of the run, and explains the reset that follows" {
    new_directory
    scene <<'END'
has_logged() { dmesg | grep -q "$1"; }
# The other methods need the GPU's power management, which is not emulated.
echo 5 >/sys/module/amdgpu/parameters/reset_method
dmesg -C
start all --json all.json --record all.kfd
start trace trace
ready all trace
setsid -f kfdload name=viewer hang-ring await >/dev/null 2>&1
until_true grep -q 'GPU reset begins' trace.txt
stop all trace
dmesg -t >dmesg.txt
chmod a+r all.kfd
END
    timeout='ring sdma[0-9]+ timeout, signaled seq'
    says dmesg.txt "$timeout"
    says trace.txt "$timeout"
    leads all.txt "error: GPU reset: .*The driver had logged \"[^\"]*$timeout"
    same gpu_reset "$(problems all.json)"
    replays all
}
