# shellcheck shell=bash disable=SC2154 # bats sets $output

# expect 'KFDLOAD STEPS' PATTERN...: each pattern must match a whole line of the output.
expect() {
    local pattern
    run -0 guest "kfdload $1"
    for pattern in "${@:2}"; do
        grep -qxE -- "$pattern" <<<"$output" || {
            printf 'no line is: %s\n%s\n' "$pattern" "$output"
            return 1
        }
    done
}
