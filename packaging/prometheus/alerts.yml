# Alerts on the metrics of `sudo kfdprof serve`.
groups:
  - name: kfdprof
    rules:
      - alert: KfdCallsFailing
        # Only the errnos that indicate a problem count, and never the failures that healthy runtimes make too.
        # A caching allocator survives ENOMEM from ALLOC_MEMORY_OF_GPU, so KfdOutOfMemory covers that.
        # increase() misses the first value of a new series, so `unless ... offset` also matches new series.
        expr: |
          (
            (
              kfdprof_ioctl_unexpected_failures_total{errno=~"ENOMEM|ENOSPC|EIO|EFAULT|ETIME"}
                unless kfdprof_ioctl_unexpected_failures_total offset 10m
            )
            or increase(kfdprof_ioctl_unexpected_failures_total{errno=~"ENOMEM|ENOSPC|EIO|EFAULT|ETIME"}[10m]) > 0
          )
          unless kfdprof_ioctl_unexpected_failures_total{ioctl="AMDKFD_IOC_ALLOC_MEMORY_OF_GPU",errno="ENOMEM"}
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.ioctl }} fails with {{ $labels.errno }} on {{ $labels.instance }}"
          description: "`sudo kfdprof trace --failed` there shows the calls' arguments."

      - alert: KfdOutOfMemory
        expr: |
          (kfdprof_out_of_memory_total > 0 unless kfdprof_out_of_memory_total offset 10m)
          or increase(kfdprof_out_of_memory_total[10m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ with $labels.job_id }}Job {{ . }}{{ else }}A process{{ end }} on {{ $labels.instance }} ran out of GPU memory, and no retry succeeded"
          description: "`sudo kfdprof resources -d 1` there shows what each process holds."

      - alert: KfdGpuFault
        expr: |
          (kfdprof_gpu_faults_total > 0 unless kfdprof_gpu_faults_total offset 10m)
          or increase(kfdprof_gpu_faults_total[10m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ with $labels.job_id }}Job {{ . }}{{ else }}A process{{ end }} on {{ $labels.instance }} had a GPU exception"
          description: "With `serve --history`, `sudo kfdprof -r FILE` on the saved file names the memory of the fault. Otherwise rerun the job as `sudo kfdprof -- COMMAND`."

      - alert: KfdGpuReset
        expr: increase(kfdprof_gpu_resets_total[10m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "The driver has reset a GPU on {{ $labels.instance }}"
          description: "`sudo dmesg` there shows what came before the reset, and whether it succeeded."

      - alert: KfdCallStuck
        expr: max without (ioctl) (kfdprof_ioctl_oldest_in_progress_seconds{ioctl!="AMDKFD_IOC_WAIT_EVENTS"}) > 60
        labels:
          severity: warning
        annotations:
          summary: "{{ with $labels.job_id }}Job {{ . }}{{ else }}A process{{ end }} on {{ $labels.instance }} has a call that does not return from the driver"
          description: "`sudo kfdprof threads{{ with $labels.job_id }} --job {{ . }}{{ end }}` there shows where in the kernel it sleeps."

      - alert: KfdQueueStuck
        # A long GPU kernel, or a collective that waits for another rank, looks the same. So set the limit above those.
        expr: kfdprof_longest_stuck_queue_seconds > 300
        labels:
          severity: warning
        annotations:
          summary: "{{ with $labels.job_id }}Job {{ . }}{{ else }}A process{{ end }} on {{ $labels.instance }} has GPU work that makes no progress"
          description: "`sudo kfdprof threads --stack{{ with $labels.job_id }} --job {{ . }}{{ end }}` there shows the queues, and where each rank waits."

      - alert: KfdMemoryGrowing
        # Loading a model and filling a cache look the same. So set `for` above the time that those take.
        expr: sum without (rule, severity) (kfdprof_findings{rule="memory_growth"})
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ with $labels.job_id }}Job {{ . }}{{ else }}A process{{ end }} on {{ $labels.instance }} holds more and more memory"
          description: "`sudo kfdprof resources --stack -d 60{{ with $labels.job_id }} --job {{ . }}{{ end }}` there shows the lines of code whose memory grows."

      - alert: KfdEvictionStorm
        expr: sum without (rule, severity) (kfdprof_findings{rule="eviction_storm"})
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ with $labels.job_id }}Job {{ . }}{{ else }}A process{{ end }} on {{ $labels.instance }} has its GPU queues stopped again and again"
          description: "`sudo kfdprof -d 10{{ with $labels.job_id }} --job {{ . }}{{ end }}` there shows the cause, and the memory that it hits."

      - alert: KfdQueuesEvicted
        # This is for evictions that are few but long, and for storms that come and go.
        expr: |
          sum without (trigger) (rate(kfdprof_evicted_seconds_total[5m])) > 0.05
          unless ignoring (alertname, alertstate, severity) ALERTS{alertname="KfdEvictionStorm",alertstate="firing"}
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "GPU queues on {{ $labels.instance }} are stopped {{ $value | humanizePercentage }} of the time"
          description: "`sudo kfdprof -d 10` there shows the victims and the triggers."

      - alert: KfdprofLosingRecords
        expr: increase(kfdprof_lost_total{kind!="untraced_ms"}[10m]) > 0
        labels:
          severity: info
        annotations:
          summary: "kfdprof on {{ $labels.instance }} is losing {{ $labels.kind }}"
          description: "Raise --buffer-size for details and events, or --max-threads for calls and owners. `sudo kfdprof check` there shows the attach modes that lose nothing."

      - alert: KfdprofDriverUntraced
        expr: increase(kfdprof_lost_total{kind="untraced_ms"}[10m]) > 0
        labels:
          severity: info
        annotations:
          summary: "amdgpu was loaded on {{ $labels.instance }}, and was not traced at first"
          description: "Calls before kfdprof attached are not counted. `sudo dmesg` there shows the load."

      - alert: KfdprofNotAttached
        expr: kfdprof_probes_attached == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "amdgpu on {{ $labels.instance }} is not loaded, or kfdprof cannot attach to it"
          description: "`sudo kfdprof check` there says which."

      - alert: KfdprofDown
        # The label `job` is the name in scrape.yml.
        expr: up{job="kfdprof"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "kfdprof on {{ $labels.instance }} does not answer"
          description: "`systemctl status kfdprof` there says why."

      - alert: KfdprofStale
        # A text file stays after kfdprof has ended.
        expr: timestamp(kfdprof_last_update_timestamp_seconds) - kfdprof_last_update_timestamp_seconds > 300
        labels:
          severity: warning
        annotations:
          summary: "The metrics of kfdprof on {{ $labels.instance }} are {{ $value | humanizeDuration }} old"
          description: "`systemctl status kfdprof` there says whether it runs, and `timedatectl` whether the node's clock is right."

      - alert: KfdprofTooManyFindings
        expr: kfdprof_findings_incomplete == 1
        labels:
          severity: info
        annotations:
          summary: "kfdprof on {{ $labels.instance }} has too many findings or processes, so other alerts may be missing"
          description: "`sudo kfdprof -d 15` there lists the findings."

      - alert: KfdprofGpusHidden
        expr: kfdprof_hidden_gpus > 0
        labels:
          severity: info
        annotations:
          summary: "A device cgroup hides GPUs from kfdprof on {{ $labels.instance }}"
          description: "`systemctl show -p DeviceAllow kfdprof` there must list the render nodes. A container needs /dev/dri."
