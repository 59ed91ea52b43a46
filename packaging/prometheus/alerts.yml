# Alerts on the metrics of `kfdprof serve`.
groups:
  - name: kfdprof
    rules:
      - alert: KfdCallsFailing
        # The runtime probes for features with calls that fail, so only errnos that indicate a problem count.
        # increase() misses the first value of a new series, so `unless` also matches new series.
        expr: |
          (
            kfdprof_ioctl_failures_total{errno=~"ENOMEM|ENOSPC|EIO|EFAULT|ETIME"}
              unless kfdprof_ioctl_failures_total offset 10m
          )
          or increase(kfdprof_ioctl_failures_total{errno=~"ENOMEM|ENOSPC|EIO|EFAULT|ETIME"}[10m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.ioctl }} fails with {{ $labels.errno }} on {{ $labels.instance }}"
          description: "`kfdprof trace --failed` there shows the calls' arguments."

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
