# Example queries. Paste an `expr` into Prometheus or Grafana, or load the file as recording rules.
groups:
  - name: kfdprof-queries
    rules:
      # Calls a second, by job and ioctl.
      - record: job_id_ioctl:kfdprof_calls:rate5m
        expr: sum by (job_id, ioctl) (rate(kfdprof_ioctl_duration_seconds_count[5m]))
      # The 99th percentile of each ioctl on each node: a slow node stands out.
      - record: instance_ioctl:kfdprof_duration_seconds:p99_5m
        expr: histogram_quantile(0.99, sum by (instance, ioctl, le) (rate(kfdprof_ioctl_duration_seconds_bucket[5m])))
      # Seconds a second that each job spends in the driver, without its waits for the GPU.
      - record: job_id:kfdprof_work_seconds:rate5m
        expr: sum by (job_id) (rate(kfdprof_ioctl_duration_seconds_sum{ioctl!="AMDKFD_IOC_WAIT_EVENTS"}[5m]))
      # What has failed in the jobs that are running, and why.
      - record: job_id_ioctl_errno:kfdprof_failures:sum
        expr: sum by (job_id, ioctl, errno) (kfdprof_ioctl_failures_total)
      # Bytes allocated a second, by job.
      - record: job_id:kfdprof_allocated_bytes:rate5m
        expr: sum by (job_id) (rate(kfdprof_ioctl_bytes_total{ioctl="AMDKFD_IOC_ALLOC_MEMORY_OF_GPU"}[5m]))
      # Each node's oldest call in progress that is no wait: a hang in the driver.
      - record: instance:kfdprof_oldest_work_seconds:max
        expr: max by (instance) (kfdprof_ioctl_oldest_in_progress_seconds{ioctl!="AMDKFD_IOC_WAIT_EVENTS"})
