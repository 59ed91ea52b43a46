# Tests for `promtool test rules`. Each alert has a case that fires and a similar case that does not.
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - series: kfdprof_ioctl_unexpected_failures_total{instance="a",ioctl="AMDKFD_IOC_SVM",errno="ENOMEM"}
        values: _x15 3+0x25 4+0x20
      - series: kfdprof_ioctl_unexpected_failures_total{instance="a",ioctl="AMDKFD_IOC_SVM",errno="EPERM"}
        values: 1+1x60
    alert_rule_test:
      - { eval_time: 10m, alertname: KfdCallsFailing }
      - eval_time: 17m
        alertname: KfdCallsFailing
        exp_alerts: &failing
          - exp_labels: { instance: a, ioctl: AMDKFD_IOC_SVM, errno: ENOMEM, severity: warning }
            exp_annotations:
              summary: AMDKFD_IOC_SVM fails with ENOMEM on a
              description: "`sudo kfdprof trace --failed` there shows the calls' arguments."
      - { eval_time: 35m, alertname: KfdCallsFailing }
      - { eval_time: 43m, alertname: KfdCallsFailing, exp_alerts: *failing }

  # A healthy job on an SR-IOV function, with many streams and a caching allocator.
  - interval: 1m
    input_series:
      - series: kfdprof_ioctl_failures_total{instance="a",ioctl="AMDKFD_IOC_CREATE_EVENT",errno="ENOSPC"}
        values: _x5 1+0x20
      - series: kfdprof_ioctl_expected_failures_total{instance="a",ioctl="AMDKFD_IOC_CREATE_EVENT",errno="ENOSPC"}
        values: _x5 1+0x20
      - series: kfdprof_ioctl_failures_total{instance="a",ioctl="AMDKFD_IOC_ALLOC_MEMORY_OF_GPU",errno="ENOMEM"}
        values: _x5 8+0x4 9+1x15
      - series: kfdprof_ioctl_expected_failures_total{instance="a",ioctl="AMDKFD_IOC_ALLOC_MEMORY_OF_GPU",errno="ENOMEM"}
        values: _x5 8+0x20
      - series: kfdprof_ioctl_unexpected_failures_total{instance="a",ioctl="AMDKFD_IOC_ALLOC_MEMORY_OF_GPU",errno="ENOMEM"}
        values: _x10 1+1x15
      - series: kfdprof_out_of_memory_total{instance="a"}
        values: _x5 0+0x20
      - series: kfdprof_gpu_faults_total{instance="a"}
        values: _x5 0+0x20
    alert_rule_test:
      - { eval_time: 7m, alertname: KfdCallsFailing }
      - { eval_time: 12m, alertname: KfdCallsFailing }
      - { eval_time: 24m, alertname: KfdCallsFailing }
      - { eval_time: 12m, alertname: KfdOutOfMemory }
      - { eval_time: 12m, alertname: KfdGpuFault }

  # The first failure comes before the job's first scrape, and the second later.
  - interval: 1m
    input_series:
      - series: kfdprof_out_of_memory_total{instance="a"}
        values: _x5 1+0x24 2+0x10
      - series: kfdprof_gpu_faults_total{instance="a"}
        values: _x5 1+0x24 2+0x10
    alert_rule_test:
      - eval_time: 7m
        alertname: KfdOutOfMemory
        exp_alerts: &out_of_memory
          - exp_labels: { instance: a, severity: warning }
            exp_annotations:
              summary: A process on a ran out of GPU memory, and no retry succeeded
              description: "`sudo kfdprof resources -d 1` there shows what each process holds."
      - { eval_time: 25m, alertname: KfdOutOfMemory }
      - { eval_time: 33m, alertname: KfdOutOfMemory, exp_alerts: *out_of_memory }
      - eval_time: 7m
        alertname: KfdGpuFault
        exp_alerts: &fault
          - exp_labels: { instance: a, severity: warning }
            exp_annotations:
              summary: A process on a had a GPU exception
              description: "With `serve --history`, `sudo kfdprof -r FILE` on the saved file names the memory of the fault. Otherwise rerun the job as `sudo kfdprof -- COMMAND`."
      - { eval_time: 25m, alertname: KfdGpuFault }
      - { eval_time: 33m, alertname: KfdGpuFault, exp_alerts: *fault }

  - interval: 1m
    input_series:
      - series: kfdprof_evicted_seconds_total{instance="a",trigger="USERPTR"}
        values: 0+30x20
      - series: kfdprof_evicted_seconds_total{instance="b",trigger="TTM"}
        values: 0+2x20
    alert_rule_test:
      - { eval_time: 3m, alertname: KfdQueuesEvicted }
      - eval_time: 15m
        alertname: KfdQueuesEvicted
        exp_alerts:
          - exp_labels: { instance: a, severity: warning }
            exp_annotations:
              summary: GPU queues on a are stopped 50% of the time
              description: "`sudo kfdprof -d 10` there shows the victims and the triggers."

  - interval: 1m
    input_series:
      - series: kfdprof_lost_total{instance="a",kind="details"}
        values: 0+0x10 70+0x30
    alert_rule_test:
      - { eval_time: 9m, alertname: KfdprofLosingRecords }
      - eval_time: 12m
        alertname: KfdprofLosingRecords
        exp_alerts:
          - exp_labels: { instance: a, kind: details, severity: info }
            exp_annotations:
              summary: kfdprof on a is losing details
              description: "Raise --buffer-size for details and events, or --max-threads for calls and owners. `sudo kfdprof check` there shows the attach modes that lose nothing."
      - { eval_time: 30m, alertname: KfdprofLosingRecords }
      - { eval_time: 12m, alertname: KfdprofDriverUntraced }

  - interval: 1m
    input_series:
      - series: kfdprof_lost_total{instance="a",kind="untraced_ms"}
        values: 0+0x10 350+0x30
    alert_rule_test:
      - { eval_time: 9m, alertname: KfdprofDriverUntraced }
      - eval_time: 12m
        alertname: KfdprofDriverUntraced
        exp_alerts:
          - exp_labels: { instance: a, kind: untraced_ms, severity: info }
            exp_annotations:
              summary: amdgpu was loaded on a, and was not traced at first
              description: Calls before kfdprof attached are not counted. `sudo dmesg` there shows the load.
      - { eval_time: 12m, alertname: KfdprofLosingRecords }
      - { eval_time: 30m, alertname: KfdprofDriverUntraced }

  - interval: 1m
    input_series:
      - series: kfdprof_probes_attached{instance="gone"}
        values: 1 0x20
      - series: kfdprof_probes_attached{instance="reloaded"}
        values: 1x10 0 0 1x10
    alert_rule_test:
      - eval_time: 12m
        alertname: KfdprofNotAttached
        exp_alerts:
          - exp_labels: {severity: warning, instance: gone}
            exp_annotations:
              summary: amdgpu on gone is not loaded, or kfdprof cannot attach to it
              description: "`sudo kfdprof check` there says which."

  # Job 7 has each problem for long, and job 8 only for short times.
  - interval: 1m
    input_series:
      - series: kfdprof_ioctl_oldest_in_progress_seconds{instance="a",job_id="7",ioctl="AMDKFD_IOC_SVM"}
        values: 10+60x30
      - series: kfdprof_ioctl_oldest_in_progress_seconds{instance="a",job_id="8",ioctl="AMDKFD_IOC_SVM"}
        values: 6+0x30
      - series: kfdprof_ioctl_oldest_in_progress_seconds{instance="a",job_id="8",ioctl="AMDKFD_IOC_WAIT_EVENTS"}
        values: 10+60x30
      - series: kfdprof_longest_stuck_queue_seconds{instance="a",job_id="7"}
        values: 10+60x30
      - series: kfdprof_longest_stuck_queue_seconds{instance="a",job_id="8"}
        values: 50+0x30
      - series: kfdprof_findings{instance="a",job_id="7",rule="memory_growth",severity="warning"}
        values: 1+0x30
      - series: kfdprof_findings{instance="a",job_id="8",rule="memory_growth",severity="warning"}
        values: _x8 1+0x9 stale
      - series: kfdprof_findings{instance="a",job_id="7",rule="eviction_storm",severity="warning"}
        values: 1+0x30
      - series: kfdprof_findings{instance="a",job_id="8",rule="eviction_storm",severity="warning"}
        values: _x5 1 1 stale
      - series: kfdprof_evicted_seconds_total{instance="a",job_id="7",trigger="SVM"}
        values: 0+30x30
    alert_rule_test:
      - eval_time: 1m
        alertname: KfdCallStuck
        exp_alerts:
          - exp_labels: { instance: a, job_id: "7", severity: warning }
            exp_annotations:
              summary: Job 7 on a has a call that does not return from the driver
              description: "`sudo kfdprof threads --job 7` there shows where in the kernel it sleeps."
      - eval_time: 6m
        alertname: KfdQueueStuck
        exp_alerts:
          - exp_labels: { instance: a, job_id: "7", severity: warning }
            exp_annotations:
              summary: Job 7 on a has GPU work that makes no progress
              description: "`sudo kfdprof threads --stack --job 7` there shows the queues, and where each rank waits."
      - eval_time: 16m
        alertname: KfdMemoryGrowing
        exp_alerts:
          - exp_labels: { instance: a, job_id: "7", severity: warning }
            exp_annotations:
              summary: Job 7 on a holds more and more memory
              description: "`sudo kfdprof resources --stack -d 60 --job 7` there shows the lines of code whose memory grows."
      - eval_time: 6m
        alertname: KfdEvictionStorm
        exp_alerts:
          - exp_labels: { instance: a, job_id: "7", severity: warning }
            exp_annotations:
              summary: Job 7 on a has its GPU queues stopped again and again
              description: "`sudo kfdprof -d 10 --job 7` there shows the cause, and the memory that it hits."
      - { eval_time: 20m, alertname: KfdQueuesEvicted }

  # A storm every three minutes.
  - interval: 1m
    input_series:
      - series: kfdprof_findings{instance="a",rule="eviction_storm",severity="warning"}
        values: 1 stale _ 1 stale _ 1 stale _ 1 stale _ 1
      - series: kfdprof_evicted_seconds_total{instance="a",trigger="SVM"}
        values: 0+9x12
    alert_rule_test:
      - { eval_time: 12m, alertname: KfdEvictionStorm }
      - eval_time: 12m
        alertname: KfdQueuesEvicted
        exp_alerts:
          - exp_labels: { instance: a, severity: warning }
            exp_annotations:
              summary: GPU queues on a are stopped 15% of the time
              description: "`sudo kfdprof -d 10` there shows the victims and the triggers."

  # A reset.
  - interval: 1m
    input_series:
      - series: kfdprof_gpu_resets_total{instance="a"}
        values: 0+0x10 1+0x20
    alert_rule_test:
      - { eval_time: 9m, alertname: KfdGpuReset }
      - eval_time: 12m
        alertname: KfdGpuReset
        exp_alerts:
          - exp_labels: { instance: a, severity: warning }
            exp_annotations:
              summary: The driver has reset a GPU on a
              description: "`sudo dmesg` there shows what came before the reset, and whether it succeeded."
      - { eval_time: 25m, alertname: KfdGpuReset }

  # On a, kfdprof is down. On b, it has left its text file. On c, it sees no GPU, and has only restarted.
  - interval: 1m
    input_series:
      - series: up{job="kfdprof",instance="a"}
        values: 1 0+0x20
      - series: up{job="kfdprof",instance="c"}
        values: 1+0x7 0 0 1+0x10
      - series: up{job="other",instance="a"}
        values: 0+0x20
      - series: kfdprof_last_update_timestamp_seconds{instance="b"}
        values: 0 60+0x20
      - series: kfdprof_last_update_timestamp_seconds{instance="c"}
        values: 0+60x20
      - series: kfdprof_hidden_gpus{instance="b"}
        values: 0+0x20
      - series: kfdprof_hidden_gpus{instance="c"}
        values: 8+0x20
    alert_rule_test:
      - eval_time: 9m
        alertname: KfdprofDown
        exp_alerts:
          - exp_labels: { job: kfdprof, instance: a, severity: warning }
            exp_annotations:
              summary: kfdprof on a does not answer
              description: "`systemctl status kfdprof` there says why."
      - { eval_time: 5m, alertname: KfdprofStale }
      - eval_time: 9m
        alertname: KfdprofStale
        exp_alerts:
          - exp_labels: { instance: b, severity: warning }
            exp_annotations:
              summary: The metrics of kfdprof on b are 8m 0s old
              description: "`systemctl status kfdprof` there says whether it runs, and `timedatectl` whether the node's clock is right."
      - eval_time: 1m
        alertname: KfdprofGpusHidden
        exp_alerts:
          - exp_labels: { instance: c, severity: info }
            exp_annotations:
              summary: A device cgroup hides GPUs from kfdprof on c
              description: "`systemctl show -p DeviceAllow kfdprof` there must list the render nodes. A container needs /dev/dri."

  - interval: 1m
    input_series:
      - series: kfdprof_findings_incomplete{instance="a"}
        values: 0 1
    alert_rule_test:
      - { eval_time: 0m, alertname: KfdprofTooManyFindings }
      - eval_time: 1m
        alertname: KfdprofTooManyFindings
        exp_alerts:
          - exp_labels: { instance: a, severity: info }
            exp_annotations:
              summary: kfdprof on a has too many findings or processes, so other alerts may be missing
              description: "`sudo kfdprof -d 15` there lists the findings."
