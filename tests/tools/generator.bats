#!/usr/bin/env bats
# Tests the generator of the ABI tables on small made-up headers, and the build's check of the generated files.

bats_require_minimum_version 1.5.0

ROOT=$BATS_TEST_DIRNAME/../..

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    cat >upstream.h <<'END'
#include <drm/drm.h>
#include <linux/ioctl.h>
#define KFD_IOCTL_MAJOR_VERSION 1
#define KFD_IOCTL_MINOR_VERSION (90 + 9)
#define KFD_TASTE_SWEET (1 << 0)
#define KFD_TASTE_HOT (1 << 31)
/* #define KFD_TASTE_COMMENTED 4 */
enum { KFD_STEP_STIR, KFD_STEP_BAKE };
struct kfd_cook_args {
    __u64 items_ptr;
    __u32 item_count, flags, op;
    union { __u32 turns; __u32 degrees; };
};
#define AMDKFD_IOWR(nr, type) _IOWR('K', nr, type)
#define AMDKFD_IOC_COOK \
    AMDKFD_IOWR(0x01, struct kfd_cook_args)
END
    # The second header gives the same struct another layout, and gives ioctl number 1 another name.
    sed 's/__u64 items_ptr;/__u32 guests; &/; s/IOC_COOK/IOC_BOIL/' upstream.h >other.h
    echo '#define AMDKFD_IOC_FEAST AMDKFD_IOWR(0x80, struct kfd_cook_args)' >>other.h
    cat >annotations.toml <<'END'
[ioctls]
COOK = { send = true }
[names]
taste = { prefix = "KFD_TASTE_" }
step = { prefix = "KFD_STEP_" }
[structs.kfd_cook_args]
_tag = "op"
items_ptr = { array = "items", of = "gpu", count = "item_count" }
flags = { flags = "taste" }
op = { enum = "step" }
turns = { when = ["STIR"] }
degrees = { when = ["BAKE"] }
END
}

generate() {
    PATH=$PATH:/usr/sbin PYTHONPATH=$ROOT/user/abi python3 -B -m generator . upstream.h other.h
}

# refuses SED-SCRIPT WORDS: after that change to the annotations, the generator prints the words and writes nothing.
refuses() {
    cp annotations.toml good.toml
    sed -i "$1" annotations.toml
    run -1 generate
    [[ $output == "generator: "*"$2"* && ! -e tables.gen.c && ! -e layout.gen.h ]] || {
        echo "$output"
        return 1
    }
    mv good.toml annotations.toml
}

@test "names, layout and values come from the compiler, and headers merge by number" {
    generate
    grep -q 'abi_tables_version.* "1.99"' tables.gen.c
    grep -qF '{"HOT", 0x80000000}' tables.gen.c
    grep -qF '.pointer_offset = 8, .count_offset = 16, .stride = 4' tables.gen.c
    grep -qF 'ABI_COOK_degrees = 20,' layout.gen.h
    grep -qF 'ABI_FEAST_degrees = 28,' layout.gen.h
    run -1 grep -E 'COMMENTED|BOIL' tables.gen.c layout.gen.h
    cc -std=c11 -Wall -Werror -fsyntax-only -I"$ROOT/include" -I"$ROOT/user" -include layout.gen.h tables.gen.c
    sha256sum --check --quiet checksums.gen
}

@test "a pointer, flags or union field without an annotation is refused" {
    refuses '/^items_ptr/d' 'kfd_cook_args.items_ptr has 64 bits'
    refuses 's/^items_ptr.*/items_ptr = { dir = "out" }/' 'items_ptr has 64 bits'
    refuses '/^flags/d' 'kfd_cook_args.flags is named like flags'
    refuses '/^degrees/d' 'kfd_cook_args.degrees is in a union'
    refuses 's/^degrees.*/degrees = "number"/' 'degrees is in a union'
}

@test "flags can be given as bits, and a combined flag must come before its parts" {
    sed -i 's/^taste.*/taste = { bits = { BOTH = [1, 4], SOUR = 1 } }/' annotations.toml
    refuses 's/BOTH = .1, 4., SOUR = 1/SOUR = 1, BOTH = [1, 4]/' 'BOTH has all the bits of SOUR'
    refuses 's/SOUR = 1/SOUR = 64/' "SOUR must be a bit's number"
    generate
    grep -qF '{"BOTH", 0x12}' tables.gen.c
}

@test "a stale annotation is refused" {
    refuses 's/^COOK/ROAST/' 'nothing in the headers uses ioctls.ROAST'
    refuses 's/^_tag/salt = "hex"\n&/' 'nothing in the headers uses structs.kfd_cook_args.salt'
    refuses 's/^.names./[structs.kfd_gone]\n&/' 'nothing in the headers uses structs.kfd_gone'
    refuses 's/KFD_TASTE_/KFD_SMELL_/' 'no constant begins with KFD_SMELL_'
    refuses 's/"item_count"/"size"/' 'kfd_cook_args has no field size'
    refuses 's/"BAKE"/"FRY"/' 'has no value FRY'
}

@test "copy_at_exit is refused if the driver overwrites an input" {
    refuses 's/send = true/copy_at_exit = true/; s/^_tag/item_count = { dir = "inout" }\n&/' 'the driver overwrites item_count'
}

@test "a malformed annotation or header is refused" {
    refuses 's/send = true/sned = true/' 'ioctls.COOK.sned'
    refuses 's/send = true/send = "yes"/' 'must be of type bool'
    refuses 's/of = "gpu"/of = "cpu"/' 'cpu is no struct'
    refuses 's/^.names./[names/' 'annotations.toml'
    : >other.h
    refuses '' 'other.h defines no AMDKFD_IOC_ macro'
}

@test "the build stops when the annotations or the generated files have changed" {
    mkdir user
    for file in annotations.toml tables.gen.c layout.gen.h; do
        cp -r "$ROOT/user/abi" user/
        MAKEFLAGS='' make -s -f user/abi/abi.mk BUILD=before before/abi/checked
        echo >>"user/abi/$file"
        MAKEFLAGS='' run -2 make -s -f user/abi/abi.mk BUILD=after after/abi/checked
        [[ $output == *"$file"*'make abi'* ]]
    done
}
