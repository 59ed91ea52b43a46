#!/usr/bin/env bats
# The package's prolog and epilog under real Slurm, with jobs of two users of one group.

bats_require_minimum_version 1.5.0
load scene
load json
load strace
load ../fleet/tools
load ../fleet/package
load ../fleet/slurm

export GUEST_TIMEOUT=400

setup_file() {
    share_package
    new_directory
    scene <<'END'
install_package today
mkdir -p /usr/jobs
cp "$BUILD"/guest/{hip-life,kfdload} /usr/jobs
cp "$BUILD/guest/hip-job" /usr/jobs/bobs-model
cp "$BUILD/guest/kfdload" /usr/jobs/bobs-load
start_slurm
END
}

teardown_file() {
    scene <<<'stop_slurm; rm -f /etc/default/kfdprof'
}

# Alice's two ranks run under strace, and stay until Bob's HIP program has had a fault. Each job claims the other's id in its
# environment, and so does a process outside Slurm.
two_jobs() {
    scene <<'END'
echo KFDPROF_START_SECONDS=60 >/etc/default/kfdprof
mkfifo -m 666 /tmp/rank{0,1}
cat >rank <<'RANK'
#!/bin/bash
SLURM_JOB_ID=$((SLURM_JOB_ID + 1)) exec strace -f --seccomp-bpf -X raw -e trace=ioctl -o rank$SLURM_PROCID.strace \
    /usr/jobs/hip-life 3 pause <>/tmp/rank$SLURM_PROCID
RANK
chmod 755 rank
alice=$(submit alice -n 2 --wrap 'srun ./rank')
bob=$(submit bob --wrap "until [ -e paused ]; do sleep 0.5; done; SLURM_JOB_ID=$alice /usr/jobs/bobs-model freed")
have_paused() { [[ $(grep -sc paused "$alice.out") == 2 ]]; }
until_true have_paused
SLURM_JOB_ID=$alice kfdload name=outsider version=5 >/dev/null
as bob cat /var/log/kfdprof/job-$alice-guest.kfd 2>while-running >/dev/null || true
touch paused
until_true as bob test -r /var/log/kfdprof/job-$bob-guest.kfd
echo >/tmp/rank0
echo >/tmp/rank1
until_true queue_is_empty
for user in alice bob; do
    for kind in kfd txt; do
        as $user cat /var/log/kfdprof/job-${!user}-guest.$kind >$user.$kind
        as alice test -r /var/log/kfdprof/job-${!user}-guest.$kind && echo "alice reads $user.$kind"
        as bob test -r /var/log/kfdprof/job-${!user}-guest.$kind && echo "bob reads $user.$kind"
    done
done >readers || true
as bob chmod u+w /var/log/kfdprof/job-$bob-guest.kfd 2>chmod || true
echo "$alice" >alice.id
node_is idle
END
    for user in alice bob; do
        "$BUILD/kfdprof" -r $user.kfd --all --json $user.json -o $user.all
        "$BUILD/kfdprof" trace -r $user.kfd --all -o $user.trace
        unpack $user.kfd >$user.bytes
    done
}

@test "a job's recording has its own ranks only, with every call that strace saw" {
    once two_jobs
    holds alice.json "[.processes[] | [.program, .rank, .job]] | sort == [[\"hip-life\", 0, \"$(<alice.id)\"], [\"hip-life\", 1, \"$(<alice.id)\"]]" \
        '[.lost[]] | add == 0'
    for rank in 0 1; do
        jq ".processes |= map(select(.rank == $rank))" alice.json >rank.json
        same "$(strace_calls rank$rank.strace | counted)" "$(reported rank.json hip-life)"
    done
    holds bob.json '[.processes[].program] == ["bobs-model"]'
    lacks alice.txt '^kfdprof:|partial'
}

@test "only its owner can read a job's recording and report, and cannot enlarge them" {
    once two_jobs
    same "$(printf '%s\n' 'alice reads alice.'{kfd,txt} 'bob reads bob.'{kfd,txt})" "$(<readers)"
    says while-running 'Permission denied'
    says chmod 'not permitted'
}

@test "the report is short, and says why the job failed, or that nothing did" {
    once two_jobs
    says bob.txt 'GPU fault: bobs-model .* was killed by SIGABRT' 'start of 8.00 MiB of VRAM'
    says alice.txt '^2 processes, .* No problems' 'hip-life rank 1'
    (($(cat alice.txt bob.txt | wc -l) < 150))
}

@test "a job has the driver's lines on its own fault, and another job has none of their text" {
    once two_jobs
    says bob.trace 'page fault' 'in page starting at address'
    lacks bob.trace 'hidden|driver, in bobs-model'
    says alice.trace 'hidden, as it may be about another job'
    lacks alice.bytes 'bob|outsider|page fault|page starting'
    lacks bob.bytes 'alice|hip-life|outsider'
}

# Bob's graphics client evicts Alice's memory. Then his other process holds most of the GPU when she asks for more.
neighbours() {
    scene <<'END'
echo KFDPROF_START_SECONDS=60 >/etc/default/kfdprof
alice=$(submit alice --wrap '/usr/jobs/kfdload queue alloc=64M map=0,0 ready=victim.pid await=holder.pid
    /usr/jobs/kfdload alloc=1G alloc=4G sleep=1500 exit=1')
until_true test -e victim.pid
device=/sys/class/drm/renderD128/device
buffers=$((($(<$device/mem_info_vram_total) - $(<$device/mem_info_vram_used) >> 26) + 1))
submit bob --wrap "/usr/jobs/bobs-load graphics=64M,$buffers sleep=1000
    until [ \$(cat $device/mem_info_vram_used) -lt 1000000000 ]; do sleep 0.2; done
    /usr/jobs/bobs-load alloc=13G ready=holder.pid await=done" >/dev/null
until_true as alice test -r /var/log/kfdprof/job-$alice-guest.kfd
touch done
until_true queue_is_empty
for kind in kfd txt; do as alice cat /var/log/kfdprof/job-$alice-guest.$kind >alice.$kind; done
END
    "$BUILD/kfdprof" -r alice.kfd --json alice.json -o alice.all
    "$BUILD/kfdprof" trace -r alice.kfd -o alice.trace
    unpack alice.kfd >alice.bytes
}

@test "another user's holder and evictor are only 'another job', with sizes" {
    once neighbours
    tr -s ' \n' ' ' <alice.txt >alice.line
    says alice.line 'Out of memory.* Another job held 13.0 GiB'
    lacks alice.line 'rocess 0|\(0'
    says alice.trace 'GPU memory pressure in another job'
    holds alice.json '.findings[0].gpu.holders[0] | [.pid, .uid, .user, .job, .comm, .program] == [null, null, null, null, null, "another job"]'
    lacks alice.bytes 'bob'
}

@test "in a job that is denied a GPU, kfdprof says that one is hidden, and such a job need not be recorded" {
    new_directory
    scene <<'END'
echo KFDPROF_GPU_JOBS_ONLY=yes KFDPROF_FOLDER=/var/log/chosen KFDPROF_START_SECONDS=60 >/etc/default/kfdprof
srun kfdprof -d 0.1 2>denied.err
srun --gres gpu:1 sh -c 'kfdprof -d 0.1 2>allowed.err; echo "job-$SLURM_JOB_ID-guest.kfd" >expected'
until_true queue_is_empty
ls /var/log/chosen | grep kfd >recorded
END
    same "$(<expected)" "$(<recorded)"
    says denied.err 'a device cgroup hides 1 GPU from kfdprof'
    lacks allowed.err 'hides'
}

# Each job is named after what is wrong.
failures() {
    scene <<'END'
run_job() {
    local id
    echo "${*:2}" >/etc/default/kfdprof
    id=$(submit alice --wrap "/usr/jobs/kfdload version=3; echo $1 >$1.ran; ${DURING:-true}")
    until_true queue_is_empty
    scontrol show job "$id" | grep -o 'JobState=[A-Z]*' >>states
    sinfo --noheader --format %T >>states
    as alice cat "/var/log/kfdprof/job-$id-guest.txt" >"$1.txt" || true
}
mkdir -p /usr/local/{hangs,fails} /tmp/{open,private}
chmod 777 /tmp/open
as bob ln -s private /tmp/link
printf '#!/bin/bash\ntouch /tmp/hanging; sleep 600\n' >/usr/local/hangs/kfdprof
printf '#!/bin/sh\necho "kfdprof: no BTF." >&2; exit 1\n' >/usr/local/fails/kfdprof
chmod 755 /usr/local/{hangs,fails}/kfdprof
DURING='until [ -e /tmp/hanging ]; do sleep 0.2; done' run_job hangs 'PATH=/usr/local/hangs:$PATH KFDPROF_START_SECONDS=1'
run_job fails 'PATH=/usr/local/fails:$PATH KFDPROF_START_SECONDS=60'
run_job open KFDPROF_FOLDER=/tmp/open
run_job link KFDPROF_FOLDER=/tmp/link
run_job setting KFDPROF_JOB_MIB=1G
(until_true test -e killed.ran && pkill -KILL -f 'kfdprof --cgroup' && touch killed) &
DURING='until [ -e killed ]; do sleep 0.2; done' run_job killed KFDPROF_START_SECONDS=60
journalctl -t kfdprof --no-pager -o cat >journal
ls /tmp/{open,private} /run/kfdprof-slurm >left
pkill -f '^sleep 600' || true
END
}

@test "when kfdprof hangs, fails, is killed or has bad settings, the job runs and the node stays in service" {
    once failures
    same "$(printf 'JobState=COMPLETED\nidle\n%.0s' {1..6})" "$(<states)"
    same 'fails hangs killed link open setting' "$(cat ./*.ran | xargs)"
    lacks left '[0-9]'
}

@test "the owner and the operator are told why a recording is missing" {
    once failures
    says hangs.txt "not ready after 1 s, so the job's first calls may be missing"
    says fails.txt 'no BTF'
    says killed.txt 'there is no report, as kfdprof was killed'
    says journal 'kfdprof did not start: kfdprof: no BTF' '/tmp/open must be a directory that belongs to root' '/tmp/link must .* no link' \
        'KFDPROF_JOB_MIB in /etc/default/kfdprof must be a whole number'
}

@test "a recorder that is late does not hold up its job, and still starts" {
    new_directory
    scene <<'END'
echo KFDPROF_START_SECONDS=1 >/etc/default/kfdprof
install -d -m 700 /run/kfdprof-slurm
exec 9>/run/kfdprof-slurm/lock
flock 9
id=$(submit alice --wrap 'touch began; until [ -e traced ]; do sleep 0.2; done; /usr/jobs/kfdload version=3')
until_true test -e began
flock --unlock 9
until_true grep -qs ^Tracing /var/log/kfdprof/job-$id-guest.log
touch traced
until_true queue_is_empty
as alice cat /var/log/kfdprof/job-$id-guest.txt >report
END
    says report '3 calls' 'not ready after 1 s'
}

@test "without ACLs the files become the owner's, and one that the owner enlarges is removed before any other" {
    new_directory
    scene <<'END'
echo KFDPROF_FOLDER=/var/log/plain KFDPROF_START_SECONDS=60 >/etc/default/kfdprof
mkdir /var/log/plain
mount -t ramfs -o mode=755 none /var/log/plain
echo old >/var/log/plain/job-900-guest.kfd
id=$(submit bob --wrap true)
until_true queue_is_empty
stat -c '%U %a' /var/log/plain/job-$id-guest.{kfd,txt} >owners
as bob sh -c 'chmod u+w "$0" && truncate -s 9G "$0"' /var/log/plain/job-$id-guest.kfd
next=$(submit alice --wrap true)
until_true queue_is_empty
printf 'job-%s-guest.kfd\n' 900 "$next" | sort >expected
ls /var/log/plain | grep kfd | sort >files
umount /var/log/plain
END
    same $'bob 400\nbob 400' "$(<owners)"
    same "$(<expected)" "$(<files)"
}

@test "a job's recording stays within its limit, the oldest files make room, and a job that has no room is not recorded" {
    new_directory
    scene <<'END'
echo KFDPROF_FOLDER=/var/log/small KFDPROF_JOB_MIB=1 KFDPROF_TOTAL_MIB=2 KFDPROF_START_SECONDS=60 >/etc/default/kfdprof
mkdir -m 755 /var/log/small
for id in 900 901 902; do head -c 400K /dev/zero >/var/log/small/job-$id-guest.kfd; done
echo unfinished >/var/log/small/job-896-guest.txt.new
touch -d tomorrow /var/log/small/job-900-guest.kfd
touch /var/log/small/job-90[12]-guest.kfd
head -c 3M /dev/zero | tee /var/log/small/{notes,job-898-gpu-guest.kfd,job-897-guest.ib.kfd} >/var/log/small/job-899-other.kfd
busy=$(submit alice --wrap '/usr/jobs/kfdload clock=300000 ready=busy.pid await=done')
until_true test -e busy.pid
late=$(submit bob --wrap true)
until_true test -e /var/log/small/job-$late-guest.txt
echo KFDPROF_JOB_MIB=wrong >>/etc/default/kfdprof
touch done
until_true queue_is_empty
cd /var/log/small
ls >"$OLDPWD/files"
cat job-?-guest.* job-??-guest.* job-9??-guest.* 2>/dev/null | wc -c >"$OLDPWD/total"
cat job-$late-guest.txt >"$OLDPWD/late.txt"
cat job-$busy-guest.txt >"$OLDPWD/busy.txt"
cat job-$busy-guest.kfd >"$OLDPWD/busy.kfd"
END
    (($(stat -c %s busy.kfd) <= 1 << 20 && $(<total) <= 2 << 20))
    run -0 "$BUILD/kfdprof" -r busy.kfd
    [[ $output == *'reached its --max-size'* ]]
    says busy.txt '300,000 calls'
    says files job-901 job-902 job-89{7,8,9} notes
    lacks files 'job-900|job-896'
    says late.txt "no recording: the running jobs' recordings could take over half of KFDPROF_TOTAL_MIB"
}
