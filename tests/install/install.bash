# shellcheck shell=bash
# Functions for the tests of installation, the manual and the completions.

ROOT=$(realpath "$BATS_TEST_DIRNAME/../..")

# Runs make with none of the settings of the make that runs the tests.
plain_make() {
    env -u MAKEFLAGS -u MAKELEVEL -u MFLAGS -u BUILD make -s "$@"
}

# Runs make in the checkout, on the build that is being tested.
make_here() {
    plain_make -C "$ROOT" BUILD="$BUILD" "$@"
}

# clone_into DIRECTORY: commits the checkout's files as they are now to a repository of their own, and clones its URL.
clone_into() {
    local git=(git -c user.name=test -c user.email=test@test.example -c commit.gpgsign=false -c core.hooksPath=/dev/null
        -C "$ROOT" --git-dir="$1.git" --work-tree="$ROOT")
    git init -q --bare "$1.git"
    mkdir -p "$1.git/info"
    echo "${BUILD#"$ROOT"}/" >"$1.git/info/exclude"
    "${git[@]}" add --all
    "${git[@]}" commit -q -m Snapshot
    git clone -q "file://$1.git" "$1"
}

# same WHAT EXPECTED ACTUAL: the two have the same lines, in any order, and are not empty.
same() {
    [[ -n $2 ]] && diff -u --label "$1, expected" --label "$1, found" <(sort <<<"$2") <(sort <<<"$3")
}

# Prints the views' names from --help.
views() {
    "$BUILD/kfdprof" --help | sed -n '/^Views:/,/^$/s/^  kfdprof \([a-z]\+\) .*/\1/p'
}

# help_options [VIEW]: prints a line such as `-p, --pid PID[,PID]` for each option in --help.
help_options() {
    "$BUILD/kfdprof" "$@" --help | sed -En 's/^ {2,6}((-[a-zA-Z], )?--[a-z-]+( [A-Z[][^ ]*)?) .*/\1/p'
}

# help_values OPTION: prints the values that its line in --help lists, one on each line.
help_values() {
    "$BUILD/kfdprof" --help | grep -E -- "^ +$1 " | sed 's/ (default [^)]*)$//' |
        grep -oE '([a-z0-9_-]+, )+[a-z0-9_-]+ or [a-z0-9_-]+$' |
        sed -E 's/, | or /\n/g'
}

version() {
    "$BUILD/kfdprof" --version | cut -d ' ' -f 2
}
