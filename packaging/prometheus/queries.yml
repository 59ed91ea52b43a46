# Example queries. Paste an `expr` into Prometheus or Grafana, or load the file as recording rules.
groups:
  - name: kfdprof-queries
    rules:
      # Calls per second, by job and ioctl.
      - record: job_id_ioctl:kfdprof_calls:rate5m
        expr: sum by (job_id, ioctl) (rate(kfdprof_ioctl_duration_seconds_count[5m]))
      # The 99th percentile of each ioctl on each node, to find a slow node. WAIT_EVENTS is long on healthy nodes too.
      - record: instance_ioctl:kfdprof_duration_seconds:p99_5m
        expr: histogram_quantile(0.99, sum by (instance, ioctl, le) (rate(kfdprof_ioctl_duration_seconds_bucket[5m])))
      # Each job's time in the driver, in seconds per second, excluding waits for the GPU.
      - record: job_id:kfdprof_work_seconds:rate5m
        expr: sum by (job_id) (rate(kfdprof_ioctl_duration_seconds_sum{ioctl!="AMDKFD_IOC_WAIT_EVENTS"}[5m]))
      # Each job's time waiting for the GPU, in seconds per second, without the runtime's own listeners.
      - record: job_id:kfdprof_application_wait_seconds:rate5m
        expr: sum by (job_id) (rate(kfdprof_wait_seconds_total{role="application"}[5m]))
      # The age of each node's oldest wait for the GPU, without the runtime's own listeners, which always wait.
      - record: instance:kfdprof_oldest_application_wait_seconds:max
        expr: max by (instance) (kfdprof_oldest_wait_seconds{role="application"})
      # The failed calls of running jobs, without those that healthy runtimes make too.
      - record: job_id_ioctl_errno:kfdprof_unexpected_failures:sum
        expr: sum by (job_id, ioctl, errno) (kfdprof_ioctl_unexpected_failures_total)
      # All the failed calls of running jobs. Healthy jobs have some.
      - record: job_id_ioctl_errno:kfdprof_failures:sum
        expr: sum by (job_id, ioctl, errno) (kfdprof_ioctl_failures_total)
      # Bytes allocated per second, by job.
      - record: job_id:kfdprof_allocated_bytes:rate5m
        expr: sum by (job_id) (rate(kfdprof_ioctl_bytes_total{ioctl="AMDKFD_IOC_ALLOC_MEMORY_OF_GPU"}[5m]))
      # The age of each node's oldest call in progress, excluding waits. A high value suggests a hang.
      - record: instance:kfdprof_oldest_work_seconds:max
        expr: max by (instance) (kfdprof_ioctl_oldest_in_progress_seconds{ioctl!="AMDKFD_IOC_WAIT_EVENTS"})
