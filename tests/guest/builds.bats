#!/usr/bin/env bats
# Each way of getting kfdprof profiles one run of real HIP, with the checkout hidden. Their counts must equal strace's.

bats_require_minimum_version 1.5.0
load ../install/install
load scene
load strace
load ../fleet/package

# build_on_debian_13 COMPILER: builds the clone in a root that has only Debian 13's packages. The program then runs with
# that root's libraries.
build_on_debian_13() {
    local tree=$BATS_FILE_TMPDIR/debian-13
    if [[ ! -d $tree ]]; then
        cp -al "$COMPILERS" "$tree" 2>/dev/null || cp -a "$COMPILERS" "$tree"
        mkdir -p "$tree"/{dev,tmp}
        ln -s mawk "$tree/usr/bin/awk"
        cp -r "$CLONE" "$tree/source"
    fi
    # shellcheck disable=SC2016 # the inner shell expands them
    env -i PATH=/usr/bin:/usr/sbin unshare --map-root-user --mount sh -c 'mount --rbind /dev "$0/dev" && exec chroot "$0" "$@"' "$tree" \
        make -s -C /source -j"$(nproc)" CC="$1" BUILD="/$1" WERROR=-Werror >"$1.log"
    cp "$tree/$1/kfdprof" "$1"
    printf '#!/bin/sh\nexec %q/ld-linux-x86-64.so.2 --library-path %q %q "$@"\n' "$COMPILERS/usr/lib/x86_64-linux-gnu"{,} "$PWD/$1" >"programs/debian-13-$1"
    chmod +x "programs/debian-13-$1"
}

setup_file() {
    local status=0
    new_directory
    mkdir programs
    share_package
    make_here static
    cp "$BUILD/kfdprof-static" programs/static
    ln -s /usr/bin/kfdprof programs/package
    CLONE=$BATS_FILE_TMPDIR/clone
    clone_into "$CLONE"
    COMPILERS=$("$ROOT/tests/guest/rig/fetch-program" compilers) || status=$?
    ((status == 0 || status == 77))
    if ((status == 0)) && unshare --map-root-user --mount true; then
        build_on_debian_13 gcc
        build_on_debian_13 clang
    fi
    plain_make -C "$CLONE" -j"$(nproc)" PREFIX="$PWD/prefix" install
    ln -s ../prefix/bin/kfdprof programs/clone
    rm -rf "$CLONE"
    cp "$BUILD/guest/hip-life" .
    scene <<'END'
install_package today
names=$(ls programs)
for name in $names; do
    unshare --mount sh -c 'mount -t tmpfs none "$BUILD" && mount -t tmpfs none "$CHECKOUT" && exec "$@"' - \
        programs/$name --stack --json $name.json --record $name.kfd >$name.txt 2>$name.err &
    echo $! >/tmp/$name.tracer
done
ready $names
strace -f --seccomp-bpf -X raw -e trace=ioctl -o hip.strace ./hip-life 3 >hip.out
stop $names
chmod a+r ./*.kfd
END
}

setup() {
    cd "$SCENE_DIR" || return
}

is_exact() {
    [[ -e $1.status ]] || skip "Debian 13's packages cannot be downloaded, or this user cannot make a mount namespace"
    same 0 "$(<"$1.status")"
    says hip.out '^hip-life: 3 rounds'
    same "$(strace_calls hip.strace | counted)" "$(reported "$1.json" hip-life)"
    "$BUILD/kfdprof" trace -r "$1.kfd" --stack -e alloc_memory_of_gpu -o "$1.trace"
    says "$1.trace" '^ *hipMalloc '
}

@test "the package counts a HIP run exactly" {
    is_exact package
}

@test "the static program counts a HIP run exactly" {
    is_exact static
}

@test "a build from a git URL counts a HIP run exactly" {
    is_exact clone
}

@test "Debian 13's gcc and libbpf build it without a warning, and it counts a HIP run exactly" {
    is_exact debian-13-gcc
}

@test "Debian 13's clang and libbpf build it without a warning, and it counts a HIP run exactly" {
    is_exact debian-13-clang
}
