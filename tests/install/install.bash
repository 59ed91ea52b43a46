# shellcheck shell=bash
# What the tests of installing share.

ROOT=$(realpath "$BATS_TEST_DIRNAME/../..")

# make, with none of the settings of the make that runs the tests.
plain_make() {
    env -u MAKEFLAGS -u MAKELEVEL -u MFLAGS -u BUILD make -s "$@"
}

# make in the checkout, on the build that is being tested.
make_here() {
    plain_make -C "$ROOT" BUILD="$BUILD" "$@"
}

# clone_into FOLDER: commits the checkout's files as they are now to a repository of their own, and clones its URL.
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

# same WHAT EXPECTED ACTUAL: two lists of lines, neither empty, in any order.
same() {
    [[ -n $2 ]] && diff -u --label "$1, expected" --label "$1, found" <(sort <<<"$2") <(sort <<<"$3")
}

# The views' names, from --help.
views() {
    "$BUILD/kfdprof" --help | sed -n '/^Views:/,/^$/s/^  kfdprof \([a-z]\+\) .*/\1/p'
}

# help_options [VIEW]: a line such as `-p, --pid PID[,PID]` for each option in --help.
help_options() {
    "$BUILD/kfdprof" "$@" --help | sed -En 's/^ {2,6}((-[a-zA-Z], )?--[a-z-]+( [A-Z[][^ ]*)?) .*/\1/p'
}

# help_values OPTION: the alternatives that its line in --help ends with, one to a line.
help_values() {
    "$BUILD/kfdprof" --help | grep -E -- "^ +$1 " | grep -oE '([a-z0-9-]+, )+[a-z0-9-]+ or [a-z0-9-]+$' |
        sed -E 's/, | or /\n/g'
}

version() {
    "$BUILD/kfdprof" --version | cut -d ' ' -f 2
}
