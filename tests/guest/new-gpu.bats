#!/usr/bin/env bats
# Gives the driver another GPU under running tracers. It leaves the real driver loaded, with both GPUs.

bats_require_minimum_version 1.5.0
load scene
load ../fleet/tools

# The driver is loaded without the last GPU, which is bound once the tracers run. Unbinding it would not do: after that,
# the driver refuses every open of /dev/kfd.
bind_a_gpu() {
    scene <<'END'
pci=$(grep -lx 0x1002 /sys/bus/pci/devices/*/vendor | tail -n 1 | cut -d/ -f6)
echo "$pci" >pci
use-driver none
echo none >"/sys/bus/pci/devices/$pci/driver_override"
GUEST_GPUS=1 use-driver amdgpu
echo >"/sys/bus/pci/devices/$pci/driver_override"
start serve serve --by gpu
start report -i 1 --by gpu --json report.json --record run.kfd
ready serve report
echo "$pci" >/sys/bus/pci/drivers/amdgpu/bind
chmod 666 /dev/dri/renderD*
kfdload alloc=2M >/dev/null
scrape_until bound.prom 'kfdprof_ioctl_duration_seconds_count.*ALLOC_MEMORY'
stop serve report
END
}

@test "a GPU that is bound during a run has its name from its first call" {
    ((GUEST_GPUS == 2)) || skip "this needs two GPUs"
    once bind_a_gpu
    says bound.prom "_count.*gpu_pci=\"$(<pci)\".*ACQUIRE_VM.* 1$"
    jq -se --arg pci "$(<pci)" '[.[].processes[] | select(.gpu_pci == $pci and .gpu_name == "gfx90a") | .ioctls[] |
        select(.ioctl == "AMDKFD_IOC_ACQUIRE_VM") | .calls] | add == 1' report.json
    "$BUILD/kfdprof" -r run.kfd -i 1 --by gpu --json - | cmp - report.json
}
