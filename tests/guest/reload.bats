#!/usr/bin/env bats
# Unloads and loads the real driver under running tracers. It leaves amdgpu loaded without its BTF.

bats_require_minimum_version 1.5.0
load scene
load json
load ../fleet/tools

setup() {
    new_directory
}

@test "fentry keeps amdgpu from being unloaded, and check says so" {
    scene <<'END'
kfdprof check >check.txt
start holder --attach fentry
ready holder
rmmod amdgpu 2>rmmod.err || true
stop holder
END
    says rmmod.err 'in use'
    says check.txt '^  yes  fentry .*amdgpu cannot be unloaded'
}

reload() {
    scene <<'END'
start serve serve
start report --attach kprobe-sysexit --json report.json --stats-csv report.csv --record run.kfd
ready serve report
kfdload version=100 >/dev/null
use-driver none
scrape_until gone '^kfdprof_probes_attached 0'
until_true grep -q 'not loaded' report.err
start early serve --textfile /tmp/early.prom
ready early
use-driver amdgpu-nobtf
scrape_until back '^kfdprof_probes_attached 1'
until_true grep -q 'is being traced' report.err
until_true grep -q '^kfdprof_probes_attached 1' /tmp/early.prom
kfdload version=1000 einval=1 >/dev/null
scrape_until after '_count.*DESTROY_EVENT'
stop report early
mv /tmp/early.prom .
attacher=$(pgrep -P "$(</tmp/serve.tracer)" -x kfdprof-attach)
cat "/proc/$attacher/status" >attacher.status
ls -l "/proc/$attacher/fd" >attacher.files
kill -KILL "$attacher"
ended serve
END
    echo "# not traced for up to $(jq .lost.untraced_ms report.json) ms" >&3
}

@test "the calls before and after a reload are all counted" {
    once reload
    same $'AMDKFD_IOC_DESTROY_EVENT 1\nAMDKFD_IOC_GET_VERSION 1100' "$(seen_by_ioctl report.json)"
    has after 'kfdprof_ioctl_duration_seconds_count.*GET_VERSION"} 1100'
}

@test "the time without probes is in every format" {
    once reload
    holds report.json '.lost.untraced_ms > 0 and .lost.calls == 0'
    says report.txt 'was not traced for up to [0-9,]+ ms'
    same "$(jq .lost.untraced_ms report.json)" \
        "$(sqlite3 :memory: '.import --csv report.csv t' 'select distinct lost_untraced_ms from t')"
    has after 'kfdprof_lost_total\{kind="untraced_ms"} [1-9][0-9]*'
    "$BUILD/kfdprof" -r run.kfd --json - | cmp - report.json
}

@test "serve can start before the driver" {
    once reload
    says early.err 'amdgpu is not loaded.*will attach' 'is being traced'
    has early.prom 'kfdprof_ioctl_duration_seconds_count.*GET_VERSION"} 1000'
}

@test "the process that attaches is not root, has no socket, and cannot read other processes" {
    once reload
    # CAP_BPF, CAP_PERFMON and CAP_SYS_ADMIN.
    has attacher.status 'Uid:(.65534){4}' 'CapPrm:.000000c000200000' 'NoNewPrivs:.1'
    lacks attacher.files socket
}

@test "serve ends with an error if that process is killed" {
    once reload
    same 1 "$(<serve.status)"
    says serve.err 'kfdprof-attach has ended'
}
