#!/usr/bin/env bats
# Every view and format prints, byte for byte, what tests/expected/output holds. `make expected` writes that again.

EXPECTED=$(realpath "$BATS_TEST_DIRNAME/../expected")

setup_file() {
    "$EXPECTED/generate" "$EXPECTED/commands" "$BATS_FILE_TMPDIR/output"
}

# is_unchanged VIEW
is_unchanged() {
    cd "$BATS_TEST_TMPDIR" && mkdir expected actual || return
    cp "$EXPECTED/output/$1"[.-]* expected
    cp "$BATS_FILE_TMPDIR/output/$1"[.-]* actual
    diff -ru expected actual
}

@test "the output of summary is as expected" {
    is_unchanged summary
}

@test "the output of trace is as expected" {
    is_unchanged trace
}

@test "the output of threads is as expected" {
    is_unchanged threads
}

@test "the output of resources is as expected" {
    is_unchanged resources
}

@test "the output of diff is as expected" {
    is_unchanged diff
}

@test "the output of html is as expected" {
    is_unchanged html
}

@test "the output of timeline is as expected" {
    is_unchanged timeline
}

@test "the output of folded is as expected" {
    is_unchanged folded
}

@test "the output of top is as expected" {
    is_unchanged top
}

@test "the output of serve is as expected" {
    is_unchanged serve
}

@test "the output of info is as expected" {
    is_unchanged info
}

@test "the output of list is as expected" {
    is_unchanged list
}

@test "the output of help is as expected" {
    is_unchanged help
}
