#!/usr/bin/env bats
# Tests the counts that a real Prometheus gets from `kfdprof serve`, and the example queries.

bats_require_minimum_version 1.5.0
load scene
load ../fleet/tools
load ../fleet/prometheus

teardown() {
    stop_prometheus
    [[ -z ${scene_pid:-} ]] || {
        touch go enough
        wait "$scene_pid" || true
    }
}

@test "Prometheus has the exact counts and the right quantile, and every example query has a result" {
    need_scraping
    new_directory
    scene 3>&- <<'END' &
start serve serve --listen :9464
ready serve
inside system.slice/slurmstepd.scope/job_7/step_0 kfdload version=1 alloc=2M wait=1 await=go version=4999 einval=3 \
    alloc=6M evict=madvise,2 wait=85,20 await=enough >/dev/null
stop serve
END
    scene_pid=$!
    start_prometheus "$PACKAGING/prometheus"

    calls='kfdprof_ioctl_duration_seconds_count{job_id="7",ioctl="AMDKFD_IOC'
    gives "${calls}_WAIT_EVENTS\"}" '. == 1'
    touch go
    gives "${calls}_WAIT_EVENTS\"}" '. == 21'
    gives "${calls}_GET_VERSION\"}" '. == 5000'
    gives 'kfdprof_ioctl_failures_total{errno="EINVAL"}' '. == 3'
    gives 'kfdprof_ioctl_unexpected_failures_total{errno="EINVAL"}' '. == 3'
    gives 'kfdprof_waits_total{role="application"}' '. == 21'
    # The step evict registers 1 MiB.
    gives 'kfdprof_ioctl_bytes_total{ioctl="AMDKFD_IOC_ALLOC_MEMORY_OF_GPU"}' '. == 9 * 1024 * 1024'
    gives 'kfdprof_evictions_total{trigger="USERPTR"}' '. == 2'
    gives 'kfdprof_evicted_seconds_total' '. > 0'
    # The waits of 85 ms lie in the bucket from 67 to 134 ms.
    gives 'histogram_quantile(0.5, kfdprof_ioctl_duration_seconds_bucket{ioctl="AMDKFD_IOC_WAIT_EVENTS"})' \
        '. > 0.067 and . < 0.135'
    mapfile -t examples < <(sed -n 's/^ *expr: //p' "$PACKAGING/prometheus/queries.yml")
    ((${#examples[@]} > 0))
    for example in "${examples[@]}"; do gives "count(($example) >= 0)" '. > 0'; done
    curl -sf --noproxy '*' -o scraped "http://$(scrape_target)/metrics"
    promtool check metrics <scraped
}
