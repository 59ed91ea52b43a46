# shellcheck shell=bash
# For the tests that a report names a cause.

# leads FILE PATTERN...: as `says`, for the first 15 lines, joined into one.
leads() {
    head -n 15 "$1" | xargs -d '\n' | tr -s ' ' >"$1.top"
    says "$1.top" "${@:2}"
}

# never_says FILE PATTERN: as `lacks`, for all the lines joined into one.
never_says() {
    xargs -d '\n' <"$1" | tr -s ' ' >"$1.joined"
    lacks "$1.joined" "$2"
}

# problems JSON: prints the rules of the errors and warnings, or "none".
problems() {
    jq -r '[.findings[] | select(.severity != "note").rule] | if . == [] then "none" else join(" ") end' "$1"
}

# replays NAME: the recording NAME.kfd gives the findings and the driver's messages of NAME.json.
replays() {
    "$BUILD/kfdprof" -r "$1.kfd" --json "$1.replayed" --html "$1.html" --perfetto "$1.timeline" >/dev/null
    same "$(jq -c '[.findings, .driver_messages]' "$1.json")" "$(jq -c '[.findings, .driver_messages]' "$1.replayed")"
}

# The following functions run in the guest.

# traced NAME ARGUMENT...: runs a tracer to its end, with a report in JSON and a recording.
traced() {
    kfdprof ${ATTACH:+--attach "$ATTACH"} -o "$1.txt" --json "$1.json" --record "$1.kfd" "${@:2}" >"$1.out" 2>"$1.err" || true
    chmod a+r "$1.kfd"
}

# The driver wipes VRAM before it gives it out again.
vram_is_free() {
    (($(</sys/class/drm/renderD128/device/mem_info_vram_used) < 1 << 30))
}

GUEST_FUNCTIONS+=$'\n'$(declare -f traced vram_is_free)
