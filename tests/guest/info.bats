#!/usr/bin/env bats
# kfdprof info, live and from recordings, against /proc, /sys and the libraries' files. No output may hold a secret.
# shellcheck disable=SC2016 # jq has variables of its own

bats_require_minimum_version 1.5.0
load scene

LIBRARIES=/usr/lib/x86_64-linux-gnu
SECRET=s3cr3tT0ken

# is JSON FILTER EXPECTED: the filter is applied to the first host.
is() {
    same "$3" "$(jq -cr ".hosts[0] | $2" "$1")"
}

# library NAME: prints the library's name and the version in the name of its real file.
library() {
    local file
    file=$(realpath "$LIBRARIES/$1.so.1")
    echo "$1 ${file##*.so.}"
}

machine() {
    scene <<'END'
kfdprof info -o idle.txt --json idle.json
workload busy queue ready await
kfdprof info --json busy.json -o busy.txt
kfdprof info --json asked.json --ask-driver --comm other -o asked.txt
chmod 600 /dev/kfd
setpriv --reuid 65534 --regid 65534 --clear-groups kfdprof info --ask-driver --json - >nobody.json || true
chmod 666 /dev/kfd
finish busy
kfdload ioctl=0x80084b01,0000000000000000 >version.out
uname -r >release
here=$PWD
cd /sys/class/kfd/kfd/topology/nodes
grep -r . ./*/gpu_id ./*/mem_banks/0/properties /sys/module/amdgpu/{taint,parameters} /proc/sys/kernel/numa_balancing \
    /sys/kernel/mm/transparent_hugepage/enabled /proc/meminfo >"$here/witness"
cd /sys/bus/pci/drivers/amdgpu
grep -rs . 0*/{device,vbios_version,fw_version} >>"$here/witness" || true
ls /sys/class/iommu >"$here/iommus"
END
}

@test "the kernel, the driver, its parameters and the memory settings are those of uname, /proc and /sys" {
    once machine
    is idle.json .kernel "$(<release)"
    is idle.json .system.kfdprof "$("$BUILD/kfdprof" --version | cut -d' ' -f2)"
    lacks witness '^/sys/module/amdgpu/taint:.*O'
    is idle.json .system.driver upstream
    is idle.json .system.numa_balancing "$(sed -n 's/.*numa_balancing://p' witness)"
    is idle.json .system.transparent_hugepage "$(sed -n 's/.*hugepage\/enabled:.*\[\(.*\)\].*/\1/p' witness)"
    is idle.json '.system.memory_bytes / 1024' "$(awk '/MemTotal/ { print $2 }' witness)"
    [[ -e iommus && ! -s iommus ]]
    is idle.json '[.system.iommu, .gpus[0].properties.iommu_mode]' '["off","none"]'
    is idle.json '.parameters | has("noretry") and has("sched_policy") and has("ttm.pages_limit")' true
    jq -r '.hosts[0].parameters | del(.["ttm.pages_limit"]) | to_entries[] | select(.value != "")
        | "/sys/module/amdgpu/parameters/\(.key):\(.value)"' idle.json >parameters
    run -1 grep -vxFf witness parameters
    is idle.json .unknown '{}'
}

@test "the GPUs and their firmware are those of sysfs" {
    once machine
    is idle.json '.gpus[].gpu_id' "$(sed -n 's/.*gpu_id:\([1-9]\)/\1/p' witness)"
    is idle.json '.gpus[0].properties.vram_bytes' "$(sed -n 's/^\.\/1\/.*size_in_bytes //p' witness)"
    jq -r '.hosts[0].gpus[] | .gpu_pci as $pci | "\($pci)/device:\(.properties.device_id)",
        "\($pci)/vbios_version:\(.properties.vbios)",
        (.firmware | to_entries[] | "\($pci)/fw_version/\(.key)_fw_version:\(.value)")' idle.json | sort >gpus
    same "$(grep '^0000:' witness | grep -v ':0x00000000$' | sort)" "$(<gpus)"
    same 1 "$(grep -c '^  VBIOS' idle.txt)"
}

@test "the ABI is the driver's answer, which is not asked for while a GPU has queues" {
    once machine
    answer=$(awk '$1 == "ioctl" { print $3 }' version.out)
    abi=$((16#${answer:0:2})).$((16#${answer:8:2}))
    is idle.json .system.abi "$abi"
    is busy.json .system.abi null
    says busy.txt 'KFD ABI +unknown: a GPU is in use' "^kfdload \($(<busy.pid)\)"
    is asked.json '[.system.abi, .processes]' "[\"$abi\",[]]"
}

@test "without privileges, it shows the machine and says what it could not read" {
    once machine
    is nobody.json '[.gpus, .parameters.noretry]' "$(jq -c '.hosts[0] | [.gpus, .parameters.noretry]' idle.json)"
    is nobody.json '[.parameters.gttsize, .unknown.gttsize]' \
        '[null,"cannot read /sys/module/amdgpu/parameters/gttsize: Permission denied"]'
    is nobody.json '.unknown.abi | startswith("cannot open /dev/kfd: Permission denied. Join the group")' true
    is nobody.json '.processes[] | [.pid, (.unknown | map_values(startswith("permission")))]' \
        "[$(<busy.pid),{\"libraries\":true,\"variables\":true}]"
}

# Python opens the driver through libhsakmt. Later it loads two libraries that are laid out as in a wheel of PyTorch.
job() {
    mkdir -p "$SECRET/torch/lib"
    cp "$LIBRARIES/libdrm.so.2" "$SECRET/torch/lib/libtorch_hip.so"
    cp "$LIBRARIES/libdrm.so.2" "$SECRET/torch/lib/librccl.so"
    echo "__version__ = '2.5.1+rocm6.2'" >"$SECRET/torch/version.py"
    cat >program <<END
import ctypes, os, signal, time
password = "$SECRET"
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
assert ctypes.CDLL("libhsakmt.so.1").hsaKmtOpenKFD() == 0
time.sleep(1)
for name in "libtorch_hip", "librccl":
    ctypes.CDLL(f"{password}/torch/lib/{name}.so")
with open("pid", "w") as file:
    file.write(str(os.getpid()))
os.rename("pid", "python.pid")
signal.sigwait([signal.SIGUSR1])
os.open("/dev/kfd", os.O_RDWR)  # so that the newest part of a recording has the process
END
    scene <<END
start wrapped record -o wrapped.kfd --max-size 64K
ready wrapped
HF_TOKEN=$SECRET HSA_TOKEN=$SECRET HSA_XNACK_=$SECRET LD_LIBRARY_PATH=/$SECRET MASTER_PORT=$SECRET RANK=3 \
    start launched --record job.kfd -o job.out --html job.html --json job.json --csv job.csv --stats-csv job.stats \
    --perfetto job.perfetto --folded job.folded --env API_KEY=$SECRET --env HSA_ENABLE_SDMA=0 \
    --env ROCR_VISIBLE_DEVICES=0,GPU-$SECRET -- python3 -Sc "\$(<program)" --password $SECRET
until_true is_there python.pid "\$(</tmp/launched.tracer)"
kfdprof info -o live.txt --json live.json
cat "/proc/\$(<python.pid)/"{environ,cmdline,maps} >planted
kfdload clock=12000 >/dev/null
kill -USR1 "\$(<python.pid)"
ended launched
stop wrapped
chmod a+r ./*.kfd
END
    "$BUILD/kfdprof" info -r job.kfd -o recorded.txt --json recorded.json
    "$BUILD/kfdprof" info -r wrapped.kfd -o wrapped-info.txt --json wrapped.json 2>wrapped-info.err
}

@test "a process has the libraries that it loaded, early or late, and ROCm's variables" {
    once job
    same 0 "$(<launched.status)"
    id=$(readelf -n "$LIBRARIES/libdrm.so.2" | awk '/Build ID/ { print $3 }')
    for json in live.json recorded.json wrapped.json; do
        is $json '.processes[] | select(.rank == 3) | .libraries[] | "\(.name) \(.version // .build_id)"' \
            "$(library libdrm_amdgpu && library libhsakmt && echo "librccl $id" && echo 'libtorch_hip 2.5.1+rocm6.2')"
        is $json '.processes[] | select(.rank == 3) | .variables' \
            '{"HSA_ENABLE_SDMA":"0","ROCR_VISIBLE_DEVICES":"0,GPU-..."}'
    done
}

@test "a recording, even one that has wrapped, and the page have the machine as the live view does" {
    once job
    says wrapped-info.err 'reached its --max-size'
    for json in recorded.json wrapped.json; do
        is $json '[.system, .parameters, .gpus, .unknown]' "$(jq -c '.hosts[0] | [.system, .parameters, .gpus, .unknown]' live.json)"
    done
    says job.html '<dt>libtorch_hip<dd>2.5.1\+rocm6.2' '<dt>KFD ABI<dd>1\.[0-9]+$'
    "$BUILD/kfdprof" -r job.kfd --html replayed.html >/dev/null
    cmp job.html replayed.html
}

@test "no output holds a secret from the environment, the command line or a library's directory" {
    once job
    for format in -o --json --csv; do "$BUILD/kfdprof" trace -r job.kfd --stack "$format" "trace$format"; done
    for view in threads resources; do "$BUILD/kfdprof" $view -r job.kfd -o $view.txt --json $view.json; done
    says planted "HF_TOKEN=$SECRET" "API_KEY=$SECRET" "password = .$SECRET" "$SECRET/torch/lib/librccl.so"
    unpack job.kfd >job.blocks
    says job.blocks HSA_ENABLE_SDMA libtorch_hip
    for file in job.* launched.err live.* recorded.* wrapped-info.txt wrapped.json trace-* threads.* resources.*; do
        lacks "$file" "$SECRET"
    done
}

@test "a process that cannot be read without blocking does not hold up a trace" {
    new_directory
    # Every open of the library waits for an answer from fanotify, which never comes.
    cat >blocker.py <<'END'
import ctypes, os, signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
libc = ctypes.CDLL(None)
ctypes.CDLL("/tmp/librccl.so")
FAN_CLASS_CONTENT, FAN_MARK_ADD, FAN_OPEN_PERM = 4, 1, ctypes.c_uint64(0x10000)
assert libc.fanotify_mark(libc.fanotify_init(FAN_CLASS_CONTENT, 0), FAN_MARK_ADD, FAN_OPEN_PERM, -1, b"/tmp/librccl.so") == 0
os.open("/dev/kfd", os.O_RDWR)
open("blocking", "w").close()
signal.sigwait([signal.SIGUSR1])
END
    GUEST_TIMEOUT=100 scene <<END
cp $LIBRARIES/libdrm.so.2 /tmp/librccl.so
python3 -S blocker.py &
until_true is_there blocking \$!
blocker=\$!
start tracer --record run.kfd --json run.json
ready tracer
kfdload version=7 >/dev/null
stop tracer
kill -USR1 \$blocker
wait \$blocker
chmod a+r run.kfd
END
    same 0 "$(<tracer.status)"
    same 'AMDKFD_IOC_GET_VERSION 7' "$(seen_by_ioctl run.json)"
    "$BUILD/kfdprof" info -r run.kfd --comm python3 -o info.txt
    says info.txt '^blocker.py ' 'libraries +unknown: reading the process blocked'
}
