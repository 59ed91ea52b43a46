#!/usr/bin/env bats
# Debian's Prometheus runs on the host's loopback address, and scrapes `kfdprof serve` in the guest.
# Boot the guest with --forward PORT:9464.

bats_require_minimum_version 1.5.0
load scene
load ../fleet/tools

teardown() {
    [[ -z ${server:-} ]] || kill "$server"
    [[ -z ${scene_pid:-} ]] || {
        touch go enough
        wait "$scene_pid" || true
    }
}

query() {
    curl -sf --noproxy '*' "http://$web/api/v1/query" --data-urlencode "query=$1" | jq -r '.data.result[].value[1]'
}

# gives QUERY JQ-CONDITION: waits until the query's first value meets the condition.
gives() {
    for _ in {1..200}; do
        [[ $(query "$1" | jq -s "length > 0 and (.[0] | $2)" 2>/dev/null) != true ]] || return 0
        sleep 0.3
    done
    echo "$1 gave '$(query "$1")', and not $2"
    return 1
}

@test "Prometheus has the exact counts and the right quantile, and every example query has a result" {
    [[ ${GUEST_FORWARD:-} == *:9464 ]] || skip "needs --forward PORT:9464"
    need_prometheus
    new_directory
    target=127.0.0.1:${GUEST_FORWARD%:*}
    scene 3>&- <<'END' &
start serve serve --listen :9464
ready serve
inside system.slice/slurmstepd.scope/job_7/step_0 kfdload version=1 alloc=2M wait=1 await=go version=4999 einval=3 \
    alloc=6M evict=madvise,2 wait=85,20 await=enough >/dev/null
stop serve
END
    scene_pid=$!
    sed "s/node1:9464/$target/; s/30s/500ms/; s|[a-z]*\.yml|$PACKAGING/prometheus/&|g" \
        "$PACKAGING/prometheus/scrape.yml" >"$BATS_TEST_TMPDIR/prometheus.yml"
    touch prometheus.log
    prometheus --config.file="$BATS_TEST_TMPDIR/prometheus.yml" --storage.tsdb.path="$BATS_TEST_TMPDIR/data" \
        --web.listen-address=127.0.0.1:0 >prometheus.log 2>&1 3>&- &
    server=$!
    for _ in {1..300}; do
        web=$(sed -n 's/.*"Listening on" address=//p' prometheus.log)
        [[ -z $web ]] || break
        sleep 0.1
    done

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
    curl -sf --noproxy '*' -o scraped "http://$target/metrics"
    promtool check metrics <scraped
}
