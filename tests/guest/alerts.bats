#!/usr/bin/env bats
# Runs healthy and broken jobs under `kfdprof serve`, with the shipped alerts and the dashboard's queries on a real
# Prometheus. The alerts' times are cut to seconds here: alerts_test.yml tests the real ones.

bats_require_minimum_version 1.5.0
load scene
load ../fleet/tools
load ../fleet/prometheus

# A busy guest can be too slow for one scrape.
FIRED='max_over_time(ALERTS{alertstate="firing",alertname!="KfdprofDown"}[1h])'
DASHBOARD=$PACKAGING/grafana/kfdprof.json

setup() {
    need_scraping
    once run_jobs
}

teardown_file() {
    stop_prometheus
}

fires() {
    gives "count(ALERTS{alertname=\"$1\"})" '. > 0'
}

run_in_guest() {
    GUEST_TIMEOUT=600 scene <<END
export HSA_DISABLE_COREDUMP_ON_EXCEPTION=1
await() { until_true test -e "\$1" -o -e abandoned; }
SLURM_JOB_ID=18 workload earlier alloc=4M queue=2 indices=5,6 ready await
cat /sys/class/kfd/kfd/proc/\$(<earlier.pid)/vram_* | sort -n | tail -n 1 >earlier.vram
start serve serve --listen :9464
ready serve
await scraped
for mode in $(size workers 'short idle gpu-bound workers streams quick-waits'); do
    SLURM_JOB_ID=1 hip-job \$mode >>healthy.out
done
SLURM_JOB_ID=2 rocminfo >>healthy.out
SLURM_JOB_ID=3 workload holder alloc=6M alloc=2M,0x80000001,1 alloc=1M,0x80000002,1 events=5 queue ready await
SLURM_JOB_ID=11 bad-dispatch wild >fault.out 2>&1 || true
SLURM_JOB_ID=12 kfdload alloc=65G exit=1 >/dev/null || true
SLURM_JOB_ID=13 kfdload queue evict=madvise,60 >/dev/null
SLURM_JOB_ID=14 workload events event-page exhaust exhaust ready await
SLURM_JOB_ID=15 bad-dispatch hang >hang.out 2>&1 &
SLURM_JOB_ID=16 kfdload alloc=8M stall=0 >/dev/null &
SLURM_JOB_ID=17 kfdload fill=16M,200 >/dev/null &
await fired
for job in \$(jobs -p); do
    [[ \$job == \$(</tmp/serve.tracer) ]] || { kill -KILL \$job && wait \$job 2>/dev/null || true; }
done
stop serve
await down
mkdir -p /sys/fs/cgroup/one-gpu
kfdload deny=/sys/fs/cgroup/one-gpu,/dev/dri/renderD129 >/dev/null
(echo 0 >/sys/fs/cgroup/one-gpu/cgroup.procs && exec kfdprof serve --listen :9464 2>hidden.err) &
await hidden
kill -INT \$!
wait \$!
rmdir /sys/fs/cgroup/one-gpu
END
}

watch_alerts() {
    for _ in {1..600}; do
        ! grep -qs ^Tracing serve.err || break
        sleep 0.1
    done
    start_prometheus "$PWD/rules" && gives up '. == 1' && touch scraped || return
    PATIENCE=300 fires KfdGpuFault && fires KfdCallStuck && fires KfdMemoryGrowing || return
    gives 'count(ALERTS{alertname="KfdQueueStuck"})' '. == 2' || return
    gives 'kfdprof_findings{job_id="15",rule="stuck_queue"}' '. == 1' || return
    date +%s.%N >moment
    curl -sf --noproxy '*' -o metrics "http://$(scrape_target)/metrics"
    ask query "query=$FIRED" >fired.json
    ask alerts >alerts.json
    touch fired
    fires KfdprofDown && touch down && fires KfdprofGpusHidden && touch hidden
}

run_jobs() {
    mkdir rules
    cp "$PACKAGING/prometheus/queries.yml" rules
    sed -E '/^ *for: /d; /(progress|queue)_seconds/ s/> [0-9]+$/> 10/' "$PACKAGING/prometheus/alerts.yml" >rules/alerts.yml
    run_in_guest 3>&- &
    local scene_pid=$! status=0
    watch_alerts || status=$?
    ((status == 0)) || touch abandoned
    wait $scene_pid
    return $status
}

@test "healthy jobs fire no alert, and each broken one fires its own" {
    has metrics 'kfdprof_processes\{job_id="1"} 0' 'kfdprof_processes\{job_id="2"} 0'
    same "$(printf '%s\n' '11 KfdGpuFault' '12 KfdOutOfMemory' '13 KfdEvictionStorm' '14 KfdCallsFailing' \
        '15 KfdQueueStuck' '16 KfdCallStuck' '17 KfdMemoryGrowing' '18 KfdQueueStuck')" \
        "$(jq -r '.result[].metric | "\(.job_id) \(.alertname)"' fired.json | sort)"
    lacks metrics '^kfdprof_findings\{job_id="[123]"'
}

@test "an alert names its job, and the command to run next" {
    jq -r '.alerts[].annotations[]' alerts.json >texts
    says texts '^Job 15 on 127.0.0.1:[0-9]+ has GPU work that makes no progress$' \
        '^.sudo kfdprof threads --stack --job 15. there'
}

@test "a job's memory by kind and GPU, its queues and its events are exact" {
    # The queue has two pages of GTT.
    same 'gtt 1048576,gtt 8192,userptr 0,userptr 0,vram 2097152,vram 6291456' \
        "$(sed -n 's/^kfdprof_memory_bytes{job_id="3",gpu="0x[0-9a-f]*",gpu_pci="[0-9:.]*",kind="\(.*\)"}/\1/p' metrics |
            LC_ALL=C sort | paste -sd,)"
    has metrics 'kfdprof_queues\{job_id="3",state="idle"} 1' 'kfdprof_queues\{job_id="15",state="stuck"} 1' \
        'kfdprof_longest_stuck_queue_seconds\{job_id="15"} [1-9][0-9]+\.[0-9]+' 'kfdprof_partial_ledgers\{job_id="3"} 0' \
        'kfdprof_signal_events\{job_id="3"} 5' 'kfdprof_signal_events\{job_id="14"} 4095' \
        'kfdprof_signal_events_limit\{job_id="14"} 4095' 'kfdprof_gpu_resets_total 0' 'kfdprof_hidden_gpus 0'
    promtool check metrics <./metrics
}

@test "a job that began before serve has the driver's total of VRAM, and says that its ledger is partial" {
    has metrics 'kfdprof_partial_ledgers\{job_id="18"} 1' 'kfdprof_memory_bytes\{job_id="18",.*,kind="vram"} '"$(<earlier.vram)"
}

@test "evictions have their cause, and add up to the count without one" {
    count=$(sed -n 's/^kfdprof_evictions_total{job_id="13",trigger="USERPTR"} //p' metrics)
    same 60 "$count"
    has metrics "kfdprof_evictions_by_cause_total\{job_id=\"13\",trigger=\"USERPTR\",cause=\"madvise\"} $count"
}

@test "serve says so if a device cgroup hides a GPU from it" {
    says hidden.err 'warning: a device cgroup hides 1 GPU from kfdprof'
    lacks serve.err 'device cgroup'
}

# filled NODE JOB: replaces the variables in standard input as Grafana would.
filled() {
    # shellcheck disable=SC2016 # the dollar signs are Grafana's
    sed 's/$__rate_interval/2m/g; s/$__range/1h/g; s/$by/job_id/g' | sed "s/\$node/$1/g; s/\$job/$2/g"
}

# results QUERY: prints the labels of each result, at the moment when every job was broken.
results() {
    ask query "query=$1" "time=$(<moment)" | jq -c '.result[] | select(.value[1] != "NaN").metric'
}

@test "each query of the dashboard has a result" {
    mapfile -t queries < <(jq -r '.panels[].targets[]?.expr' "$DASHBOARD" | filled "$(scrape_target)" '.*')
    ((${#queries[@]} > 0))
    for query in "${queries[@]}"; do
        echo "$query"
        [[ -n $(results "$query") ]]
    done
}

@test "the dashboard leads from the fleet to a node, and to one job's findings" {
    panel() { jq -r "[.panels[] | select(.title == \"$1\")][-1].targets[0].expr" "$DASHBOARD" | filled "${@:2}"; }
    choices() {
        [[ $(jq -r ".templating.list[] | select(.name == \"$1\").query" "$DASHBOARD" | filled "$2" '') =~ ^label_values\((.*),\ (.*)\)$ ]]
        ask "label/${BASH_REMATCH[2]}/values" "match[]=${BASH_REMATCH[1]}" | jq -r '.[]'
    }
    node=$(results "$(panel 'Jobs in trouble' '' '')" | jq -r 'select(.job_id == "16" and .rule == "stuck_call").instance')
    same "$node" "$(choices node '')"
    choices job "$node" | grep -x 16
    same '{"rule":"stuck_call","severity":"error"}' "$(results "$(panel Findings "$node" 16)")"
}
