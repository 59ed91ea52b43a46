# Alerts on the metrics of `kfdprof serve`.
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
          description: "`kfdprof trace --failed` there shows the calls' arguments."

      - alert: KfdOutOfMemory
        expr: |
          (kfdprof_out_of_memory_total > 0 unless kfdprof_out_of_memory_total offset 10m)
          or increase(kfdprof_out_of_memory_total[10m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "A process on {{ $labels.instance }} ran out of GPU memory, and no retry succeeded"
          description: "`kfdprof resources -d 1` there shows what each process holds."

      - alert: KfdGpuFault
        expr: |
          (kfdprof_gpu_faults_total > 0 unless kfdprof_gpu_faults_total offset 10m)
          or increase(kfdprof_gpu_faults_total[10m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "A process on {{ $labels.instance }} had a GPU exception"
          description: "`dmesg` there has the driver's message. `kfdprof -- COMMAND` names the memory of a fault."

      - alert: KfdQueuesEvicted
        expr: sum without (trigger) (rate(kfdprof_evicted_seconds_total[5m])) > 0.05
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "GPU queues on {{ $labels.instance }} are stopped {{ $value | humanizePercentage }} of the time"
          description: "`kfdprof -d 10` there shows the victims and the triggers."

      - alert: KfdprofLosingRecords
        expr: increase(kfdprof_lost_total{kind!="untraced_ms"}[10m]) > 0
        labels:
          severity: info
        annotations:
          summary: "kfdprof on {{ $labels.instance }} is losing {{ $labels.kind }}"
          description: "Raise --buffer-size for details and events, or --max-threads for calls and owners."

      - alert: KfdprofDriverUntraced
        expr: increase(kfdprof_lost_total{kind="untraced_ms"}[10m]) > 0
        labels:
          severity: info
        annotations:
          summary: "amdgpu was loaded on {{ $labels.instance }}, and was not traced at first"
          description: "Calls before kfdprof attached are not counted. `dmesg` there shows the load."

      - alert: KfdprofNotAttached
        expr: kfdprof_probes_attached == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "amdgpu on {{ $labels.instance }} is not loaded, or kfdprof cannot attach to it"
          description: "`sudo kfdprof check` there says which."
