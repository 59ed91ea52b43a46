#!/usr/bin/env bats
# Tests `kfdprof serve`: privileges, bad requests, expiry, the text file and memory.

bats_require_minimum_version 1.5.0
load scene
load ../fleet/tools

setup() {
    new_directory
}

# Runs serve while it gets bad requests and a job makes calls. The scene ends only after the job's series have expired.
serve_a_job() {
    scene <<'END'
echo 2 >/proc/sys/kernel/unprivileged_bpf_disabled || true
start serve serve --expire 2
ready serve
pid=$(</tmp/serve.tracer)
# The second child is the one that attaches.
read -r http attacher <"/proc/$pid/task/$pid/children" || true
cat "/proc/$pid/status" >capture.status
cat "/proc/$http/status" >http.status
ls -l "/proc/$http/fd" >http.files
ss -Hltn >sockets
kfdprof serve 2>second.err || echo $? >second.status
for _ in {1..100}; do exec {fd}<>/dev/tcp/127.0.0.1/9464; done
printf 'GET /metrics HTTP/1.1\r\nHo' >&$fd
code() { curl -s -o /dev/null -w '%{http_code}\n' "$@" || true; }
code -H "X: $(printf %20000s x | tr ' ' x)" 127.0.0.1:9464/metrics -: -s -o /dev/null -w '%{http_code}\n' 127.0.0.1:9464/none >codes
head -c 20M /dev/zero 2>/dev/null >/dev/tcp/127.0.0.1/9464 || true
SLURM_JOB_ID=9 workload job version=1000 einval=3 sleepers=2 ready await
scrape_until during 'kfdprof_ioctl_in_progress.*WAIT_EVENTS"} 2'
finish job
while scrape_until after kfdprof_build_info && grep -q job_id after; do sleep 0.5; done
stop serve
[[ ! -e /proc/$http && ! -e /proc/$attacher ]]
END
}

@test "serve gives up root, and keeps only the capabilities that it needs" {
    once serve_a_job
    # CAP_DAC_READ_SEARCH and CAP_SYS_PTRACE, and CAP_BPF if the kernel needs it to use maps that are already open.
    maps=00
    [[ $GUEST_KERNEL != 5.10 ]] || maps=80
    has capture.status 'Uid:(.65534){4}' "CapPrm:.000000${maps}00080004" 'CapBnd:.0+' 'NoNewPrivs:.1'
}

@test "the HTTP process has no capability and no BPF file" {
    once serve_a_job
    has http.status 'Uid:(.65534){4}' 'CapPrm:.0+' 'CapBnd:.0+' 'NoNewPrivs:.1'
    lacks http.files bpf
}

@test "serve listens on the loopback address by default" {
    once serve_a_job
    has sockets '.* 127.0.0.1:9464 .*'
}

@test "a second serve on the same port fails, and says why" {
    once serve_a_job
    has second.status 1
    has second.err '.*cannot listen on 127.0.0.1:9464: Address already in use.*'
}

@test "a request that is too large, or for another path, gets an HTTP error" {
    once serve_a_job
    has codes '400|413' 404
}

@test "after bad requests, a job's metrics are exact and have no PID label" {
    once serve_a_job
    has during 'kfdprof_ioctl_duration_seconds_count\{job_id="9",ioctl="AMDKFD_IOC_GET_VERSION"} 1000' \
        'kfdprof_ioctl_failures_total\{job_id="9",ioctl="AMDKFD_IOC_DESTROY_EVENT",errno="EINVAL"} 3' \
        'kfdprof_ioctl_oldest_in_progress_seconds.*WAIT_EVENTS"} [0-9.]*[1-9][0-9.]*' \
        'kfdprof_processes\{job_id="9"} 1' 'kfdprof_lost_total\{kind="calls"} 0'
    lacks during 'pid='
}

@test "a job's series expire after the job ends" {
    once serve_a_job
    lacks after job_id
}

@test "SIGINT ends serve with status 0" {
    once serve_a_job
    same 0 "$(<serve.status)"
}

# Runs serve as an ordinary user, with the capabilities that the systemd unit gives it.
serve_as_the_unit() {
    capabilities=$(sed -n 's/^AmbientCapabilities=//p' "$PACKAGING/systemd/kfdprof.service" | sed 's/CAP_/+/g; s/ /,/g')
    echo "${capabilities,,}" >capabilities
    scene <<'END'
install -d -o 4000 /tmp/collector
cp "$(command -v kfdprof)" /tmp/collector/
ulimit -l unlimited
umask 077
setpriv --reuid 4000 --regid 4000 --clear-groups --inh-caps "$(<capabilities)" --ambient-caps "$(<capabilities)" \
    /tmp/collector/kfdprof serve --by process --textfile /tmp/collector/kfd.prom >/dev/null 2>unit.err &
echo $! >/tmp/unit.tracer
umask 022
ready unit
grep CapPrm "/proc/$!/status" >rights
SLURM_JOB_ID=5 workload odd $'name=a"\\\n\xff' version=8 ready await
until_true grep -q 'job_id="5"' /tmp/collector/kfd.prom
finish odd
stop unit
rm /tmp/collector/kfdprof
cp /tmp/collector/kfd.prom .
find /tmp/collector -type f -printf '%m %f\n' >files
rm -r /tmp/collector
END
}

@test "the systemd unit's capabilities are enough for an ordinary user" {
    once serve_as_the_unit
    has unit.status 0
    has rights 'CapPrm:.000000[08]000080004'
}

@test "everyone can read the text file, and no temporary file is left" {
    once serve_as_the_unit
    same '644 kfd.prom' "$(<files)"
}

@test "special characters in a process's name are escaped in the text file" {
    once serve_as_the_unit
    grep -F 'comm="a\"\\\\\\x0a\\xff",job_id="5",ioctl="AMDKFD_IOC_GET_VERSION"} 8' kfd.prom
}

@test "promtool accepts the text file" {
    need_prometheus
    once serve_as_the_unit
    [ -s kfd.prom ]
    promtool check metrics <kfd.prom
}

@test "the text file is not written through another user's link or on a full disk" {
    scene <<'END'
mkdir /tmp/cramped
mount -t tmpfs -o size=8K tmpfs /tmp/cramped
echo precious >/tmp/cramped/victim
ln -s victim /tmp/cramped/link.prom
chown -h 4000 /tmp/cramped/link.prom
kfdprof serve -d 1 --textfile /tmp/cramped/link.prom 2>link.err || echo $? >link.status
echo earlier >/tmp/cramped/full.prom
kfdprof serve -d 1 --textfile /tmp/cramped/full.prom 2>full.err || echo $? >full.status
cat /tmp/cramped/{victim,full.prom} >contents
ls -A /tmp/cramped >files
umount /tmp/cramped
rmdir /tmp/cramped
END
    has link.status 1
    has link.err '.*will not write to /tmp/cramped/link.prom: .* belongs to another user.*'
    has full.status 1
    has full.err '.*No space left.*'
    [ "$(xargs <contents)" = 'precious earlier' ]
    [ "$(xargs <files)" = 'full.prom link.prom victim' ]
}

@test "memory and series stay flat over short-lived processes" {
    size 2000 25000 >quarter
    GUEST_TIMEOUT=$(size 600 1200) scene <<'END'
start serve serve
ready serve
resident() { awk '/^RssAnon/ { print $2 }' "/proc/$(</tmp/serve.tracer)/status"; }
# More processes at once than --max-processes are counted under the label overflow.
has_counted() {
    scrape_until metrics kfdprof_build_info
    (($(awk '/_count.*GET_VERSION/ { sum += $2 } END { print sum + 0 }' metrics) == $1))
}
settle() {
    for _ in {1..300}; do
        (($(resident) >= $(<before) + $1)) || break
        sleep 0.3
    done
}
has_counted 0
resident >before
for round in 1 2 3 4; do
    kfdload "swarm=$(<quarter)" >/dev/null
    resident >>during
    until_true has_counted $((round * $(<quarter)))
    # A process is remembered for a few ticks after its exit. The 256 warnings that are kept hold scattered pages.
    settle 8192
    resident >>after
    grep -v 'overflow=' metrics | grep -c '^kfdprof' >>series
done
# The warnings expire after a minute, which only `make soak` waits for. The allocator's caches never return some pages.
[[ $SOAK != 1 ]] || { settle 2048; resident >last; }
stop serve
END
    echo "# KiB at first $(<before); in each run of $(<quarter) processes $(xargs <during); after it $(xargs <after)" >&3
    [ "$(sort -u series | wc -l)" = 1 ]
    (($(sort -n after | tail -n 1) < $(<before) + 8192))
    [[ ${SOAK:-} != 1 ]] || (($(<last) < $(<before) + 2048))
}
