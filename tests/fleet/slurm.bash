# shellcheck shell=bash
# A Slurm cluster of one node, on the guest's loopback. The functions run in the guest.

start_slurm() {
    local program
    # The packages' own scripts would make these links and directories.
    for program in slurmd slurmctld slurmstepd; do ln -sf "$program-wlm" "/usr/sbin/$program"; done
    install -d -m 755 /etc/slurm /run/munge /var/spool/slurm{d,ctld}
    install -d -m 700 /etc/munge /var/{lib,log}/munge
    printf '%s\n' alice:x:7001:7000::/tmp:/bin/sh bob:x:7002:7000::/tmp:/bin/sh >>/etc/passwd
    echo students:x:7000: >>/etc/group
    cat >/etc/slurm/slurm.conf <<'END'
ClusterName=test
SlurmctldHost=guest(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
StateSaveLocation=/var/spool/slurmctld
SlurmdSpoolDir=/var/spool/slurmd
SlurmdLogFile=/var/log/slurmd.log
SlurmctldLogFile=/var/log/slurmctld.log
MailProg=/bin/true
MessageTimeout=60
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
GresTypes=gpu
PrologFlags=Contain
Prolog=/usr/share/kfdprof/slurm/prolog
Epilog=/usr/share/kfdprof/slurm/epilog
NodeName=guest NodeAddr=127.0.0.1 CPUs=8 Gres=gpu:1
PartitionName=all Nodes=guest Default=YES
END
    # All jobs share the first GPU. The second is denied to those that do not ask for it.
    echo 'Name=gpu File=/dev/dri/renderD129' >/etc/slurm/gres.conf
    printf '%s\n' CgroupPlugin=cgroup/v2 ConstrainDevices=yes >/etc/slurm/cgroup.conf
    chmod 644 /etc/slurm/*
    # Slurm resolves a name only if the machine has some address other than 127.0.0.1.
    ip address replace 127.0.0.2/8 dev lo
    mungekey --create --force
    systemd-run --quiet --unit munged munged --foreground --force
    until_true test -S /run/munge/munge.socket.2
    systemd-run --quiet --unit test-slurmctld slurmctld -D -c
    systemd-run --quiet --unit test-slurmd -p Delegate=yes -p KillMode=process slurmd -D
    until_true node_is idle
}

stop_slurm() {
    systemctl stop test-slurmd test-slurmctld munged
}

node_is() {
    [[ $(sinfo --noheader --format %T 2>/dev/null) == "$1" ]]
}

as() {
    setpriv --reuid "$1" --regid students --clear-groups "${@:2}"
}

# submit USER SBATCH-ARGUMENT...: prints the job's id.
submit() {
    as "$1" sbatch --parsable --output '%j.out' "${@:2}"
}

# A job stays in the queue until its epilog has ended.
queue_is_empty() {
    [[ -z $(squeue --noheader) ]]
}

GUEST_FUNCTIONS+=$'\n'$(declare -f start_slurm stop_slurm node_is as submit queue_is_empty)
