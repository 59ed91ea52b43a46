# Tests for `promtool test rules`. Each alert has a case that fires and a similar case that does not.
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - series: kfdprof_ioctl_failures_total{instance="a",ioctl="AMDKFD_IOC_SVM",errno="ENOMEM"}
        values: _x15 3+0x25 4+0x20
      - series: kfdprof_ioctl_failures_total{instance="a",ioctl="AMDKFD_IOC_SVM",errno="EPERM"}
        values: 1+1x60
    alert_rule_test:
      - { eval_time: 10m, alertname: KfdCallsFailing }
      - eval_time: 17m
        alertname: KfdCallsFailing
        exp_alerts: &failing
          - exp_labels: { instance: a, ioctl: AMDKFD_IOC_SVM, errno: ENOMEM, severity: warning }
            exp_annotations:
              summary: AMDKFD_IOC_SVM fails with ENOMEM on a
              description: "`kfdprof trace --failed` there shows the calls' arguments."
      - { eval_time: 35m, alertname: KfdCallsFailing }
      - { eval_time: 43m, alertname: KfdCallsFailing, exp_alerts: *failing }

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
              description: "`kfdprof -d 10` there shows the victims and the triggers."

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
              description: Raise --buffer-size for details and events, or --max-threads for calls and owners.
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
              description: Calls before kfdprof attached are not counted. `dmesg` there shows the load.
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
