#!/usr/bin/env bats
# Suspends the machine's devices under a job. Neither the emulated GPU nor the guest's access to the host's files comes
# back, so this must be a guest's last file.

bats_require_minimum_version 1.5.0
load scene

@test "a suspend is the cause of an eviction, with the task that asked for it" {
    new_directory
    guest <<'END'
cd /tmp
cp "$(command -v kfdprof)" .
setsid -f kfdload queue ready=job.pid await >/dev/null 2>&1
until [[ -e job.pid ]]; do sleep 0.2; done
setsid -f ./kfdprof trace --json - >/dev/console 2>trace.err
until grep -q Tracing trace.err; do sleep 0.2; done
cat $(ldd kfdprof | grep -o '/[^ ]*') >/dev/null
echo devices >/sys/power/pm_test
echo 1 >/sys/module/suspend/parameters/pm_test_delay
echo 0 >/sys/power/pm_async
END
    # Only the console works afterwards.
    guest "echo -n sleeper >/proc/self/comm; echo freeze >/sys/power/state" >/dev/null 2>&1 3>&- &
    asker=$!
    for ((i = 0; i < 600; i++)); do
        ! grep -ao '{"type":"eviction".*"trigger":"SUSPEND".*}' "$GUEST_RIG/console" >evictions.json || break
        sleep 0.2
    done
    kill $asker || true
    same 'SUSPEND suspend sleeper' "$(jq -r '"\(.trigger) \(.cause) \(.caused_by.comm)"' evictions.json | sort -u)"
}
