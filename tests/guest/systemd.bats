#!/usr/bin/env bats
# The package's life under real systemd. The tests run in order, and each begins where the last one ended.

bats_require_minimum_version 1.5.0
load ../install/install
load scene
load ../fleet/tools
load ../fleet/package

RELEASED=1d550a4

setup_file() {
    share_package
    scene <<<'dpkg --no-triggers --purge kfdprof; rm -f /etc/default/kfdprof'
}

setup() {
    new_directory
}

@test "an upgrade from the first release restarts its service, which then sees the GPUs" {
    git -C "$ROOT" cat-file -e $RELEASED 2>/dev/null || skip "this checkout lacks the commit $RELEASED"
    git -C "$ROOT" archive $RELEASED | tar -C "$BATS_TEST_TMPDIR" -x
    plain_make -C "$BATS_TEST_TMPDIR" -j"$(nproc)" CFLAGS=-O0 deb
    cp "$BATS_TEST_TMPDIR"/build/*.deb "$GUEST_SHARE/released.deb"
    scene <<'END'
install_package released
echo 'OPTIONS="--by host"' >/etc/default/kfdprof
systemctl start kfdprof
scrape_until before '^kfdprof_build_info.*hostname'
install_package today
scrape_until after '^kfdprof_hidden_gpus'
kfdload version=7 >/dev/null
scrape_until after '_count.*GET_VERSION.* 7$'
dpkg --no-triggers --purge kfdprof
rm /etc/default/kfdprof
END
    says before 'build_info\{version="0\.1\.0"'
    says after "build_info\\{version=\"$(version)\"" '^kfdprof_hidden_gpus 0' '_count\{hostname="guest",ioctl="AMDKFD_IOC_GET_VERSION"\} 7$'
}

@test "installing starts nothing, and the unit then serves a HIP job's metrics and saves its fault" {
    scene <<'END'
install_package today
systemctl is-active kfdprof >state || true
echo 'OPTIONS="--by unit --history /var/lib/kfdprof"' >/etc/default/kfdprof
systemctl enable --now kfdprof
scrape_until metrics '^kfdprof_probes_attached 1'
systemd-run --quiet --wait --unit model "$BUILD/guest/hip-job" freed || true
scrape_until metrics '^kfdprof_histories_total\{result="saved"\} 1'
/usr/bin/kfdprof -r /var/lib/kfdprof/history-*.kfd >history.txt
setpriv --reuid nobody ls /var/lib/kfdprof/ 2>others || true
journalctl _SYSTEMD_INVOCATION_ID="$(systemctl show -P InvocationID kfdprof)" -o cat >journal
END
    has state inactive
    has metrics 'kfdprof_gpu_faults_total\{unit="model.service"\} 1' 'kfdprof_hidden_gpus 0' 'kfdprof_gpu_resets_total 0' \
        'kfdprof_memory_bytes\{unit="model.service",gpu="0x[0-9a-f]+",gpu_pci="0000:.*'
    says history.txt 'GPU fault: hip-job' 'gfx90a'
    says others 'Permission denied'
    lacks journal 'warning'
}

@test "the service is no root, has no GPU's device to open, and has the score that the manual gives" {
    scene <<'END'
pid=$(systemctl show -P MainPID kfdprof)
for each in $pid $(pgrep -P "$pid"); do grep -h -E '^(Uid|CapPrm)' /proc/$each/status | xargs; done | sort -k7 >rights
ls /proc/$pid/root/dev >devices
systemd-analyze security kfdprof --no-pager | tail -n 1 >score
END
    lacks rights '^Uid: 0'
    same '0000000000000000 0000000000080004 000000c000200000' "$(awk '{ print $NF }' rights | xargs)"
    lacks devices 'kfd|dri'
    score=$(grep -oE '[0-9]+\.[0-9] [A-Z]+' score)
    says "$ROOT/docs/deploy.md" "\\*\\*$score\\*\\*"
}

@test "the service follows a reload of the driver, with no restart" {
    scene <<'END'
systemctl show -P MainPID kfdprof >before
use-driver none
scrape_until gone '^kfdprof_probes_attached 0'
use-driver amdgpu
scrape_until back '^kfdprof_probes_attached 1'
systemd-run --quiet --unit later "$BUILD/guest/kfdload" alloc=2M await
scrape_until after '^kfdprof_memory_bytes\{unit="later.service"'
systemctl stop later
systemctl show -P MainPID kfdprof >pid
END
    same "$(<before)" "$(<pid)"
    has after 'kfdprof_ioctl_duration_seconds_count\{unit="later.service",ioctl="AMDKFD_IOC_ALLOC_MEMORY_OF_GPU"\} 1' \
        'kfdprof_memory_bytes\{unit="later.service",gpu="0x[0-9a-f]+",gpu_pci="0000:.*' 'kfdprof_hidden_gpus 0'
}

@test "removing the package stops the service, and leaves only the operator's settings and the saved histories" {
    scene <<'END'
dpkg --no-triggers --purge kfdprof
systemctl is-active kfdprof >state || true
pgrep -x kfdprof >>state || true
find /usr/{bin,lib/systemd/system} /usr/share/{kfdprof,doc/kfdprof} /etc/{default,systemd} /var/lib/private -path '*kfdprof*' ! -type d >left 2>/dev/null || true
END
    same inactive "$(<state)"
    has left /etc/default/kfdprof '/var/lib/private/kfdprof/history-.*'
    same 2 "$(wc -l <left)"
}
