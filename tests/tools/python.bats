#!/usr/bin/env bats
# Tests the generated table of CPython's layouts.

@test "the layouts are those of the interpreters' headers" {
    local pythons=("$BUILD"/python/conda-3.1{0,1,2,3,4,5}) python
    for python in "${pythons[@]}"; do
        [[ -x $python ]] || skip "it needs micromamba"
    done
    cd "$BATS_TEST_DIRNAME/../../user/unwind/python"
    ./generate-layouts "${pythons[@]}" | diff layouts.gen.c -
}
