# shellcheck shell=bash
# Debian's Prometheus runs on the host's loopback address, and scrapes `kfdprof serve` in the guest. Its files are in
# the current directory. Boot the guest with --forward PORT:9464.

need_scraping() {
    [[ ${GUEST_FORWARD:-} == *:9464 ]] || skip "needs --forward PORT:9464"
    need_prometheus
}

scrape_target() {
    echo "127.0.0.1:${GUEST_FORWARD%:*}"
}

# start_prometheus DIRECTORY: uses the shipped configuration, with the rules in that directory and short intervals.
start_prometheus() {
    {
        echo 'global: { evaluation_interval: 1s }'
        sed "s/node1:9464/$(scrape_target)/; s/30s/1s/; s|[a-z]*\.yml|$1/&|g" "$PACKAGING/prometheus/scrape.yml"
    } >prometheus.yml
    touch prometheus.log
    prometheus --config.file=prometheus.yml --storage.tsdb.path="$(mktemp -d -p "$BATS_FILE_TMPDIR")" \
        --web.listen-address=127.0.0.1:0 >prometheus.log 2>&1 3>&- &
    echo $! >"$BATS_FILE_TMPDIR/prometheus.pid"
    for _ in {1..300}; do
        sed -n 's/.*"Listening on" address=//p' prometheus.log >prometheus.address
        [[ ! -s prometheus.address ]] || return 0
        sleep 0.1
    done
    cat prometheus.log
    return 1
}

stop_prometheus() {
    [[ ! -e $BATS_FILE_TMPDIR/prometheus.pid ]] || kill "$(<"$BATS_FILE_TMPDIR/prometheus.pid")"
}

# ask PATH NAME=VALUE...: prints the data of an answer of Prometheus's API.
ask() {
    local parameter parameters=()
    for parameter in "${@:2}"; do parameters+=(--data-urlencode "$parameter"); done
    curl -sfG --noproxy '*' "http://$(<prometheus.address)/api/v1/$1" "${parameters[@]}" | jq .data
}

query() {
    ask query "query=$1" | jq -r '.result[].value[1]'
}

# gives QUERY JQ-CONDITION: waits until the query's first value meets the condition, for up to $PATIENCE seconds.
gives() {
    local deadline=$((SECONDS + ${PATIENCE:-90}))
    while ((SECONDS < deadline)); do
        [[ $(query "$1" | jq -s "length > 0 and (.[0] | $2)" 2>/dev/null) != true ]] || return 0
        sleep 0.3
    done
    echo "$1 gave '$(query "$1")', and not $2"
    return 1
}
