# shellcheck shell=bash

# await_line PID TEXT FILE: waits for a line that starts with the text. It fails if the process ends first.
await_line() {
    until grep -qs "^$2" "$3"; do
        kill -0 "$1"
        sleep 0.2
    done
}
