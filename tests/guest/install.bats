#!/usr/bin/env bats
# Installs kfdprof in each supported form, and profiles a workload with it. It runs on 5.10, the oldest kernel.

bats_require_minimum_version 1.5.0
load ../install/install

setup_file() {
    make_here static deb
    cp "$BUILD/kfdprof-static" "$BUILD/kfdprof_$(version)"_*.deb "$GUEST_SHARE"
}

setup() {
    cd "$(mktemp -d -p "$GUEST_SHARE")" || return
}

STEPS='version=30 clock=500,2 einval=3 wait=5'

# Checks that the CSV has the calls that the workload counted itself.
counts_agree() {
    [[ $(tail -n 1 counts) == 'total 536' ]]
    same counts "$(awk '$1 == "calls" { n[$2] += $4 } END { for (name in n) print name, n[name] }' counts)" \
        "$(awk -F , 'NR > 1 { n[$7] += $10 } END { for (name in n) print name, n[name] }' out.csv)"
    grep -q 'kfdload ([0-9]*): 536 calls, 3 failed' report
}

# profile_with PROGRAM: runs it with the checkout and the build directory hidden, and checks its counts.
profile_with() {
    guest <<END
cp "\$BUILD/guest/kfdload" . && unshare --mount sh -ec '
    mount -t tmpfs none "\$BUILD" && mount -t tmpfs none "\$CHECKOUT"
    $1 --csv out.csv -o report -- ./kfdload $STEPS >counts'
END
    counts_agree
}

# build_elsewhere clone|tarball COMPILER: installs under ./prefix from a source tree that is then removed.
build_elsewhere() {
    local source=$BATS_TEST_TMPDIR/work/clone
    mkdir "$BATS_TEST_TMPDIR/work"
    clone_into "$source"
    if [[ $1 == tarball ]]; then
        plain_make -C "$source" dist
        tar -C "$BATS_TEST_TMPDIR/work" -xf "$source"/build/kfdprof-*.tar.gz
        source=$BATS_TEST_TMPDIR/work/kfdprof-$(version)
    fi
    plain_make -C "$source" -j"$(($(nproc) + 2))" CC="$2" WERROR=-Werror CFLAGS=-O2 PREFIX="$PWD/prefix" install static
    cp "$source/build/kfdprof-static" prefix/bin
    rm -rf "$BATS_TEST_TMPDIR/work"
}

soak_build() {
    [[ ${SOAK:-} == 1 ]] || skip "only make soak runs this extra build"
    build_elsewhere "$@"
    profile_with prefix/bin/kfdprof
    rm counts out.csv report
    profile_with prefix/bin/kfdprof-static
}

@test "kfdprof works when clang builds it from a tarball" {
    build_elsewhere tarball clang
    readelf --string-dump=.comment prefix/bin/kfdprof | grep -q clang
    profile_with prefix/bin/kfdprof
}

@test "kfdprof works when gcc builds it from a clone" {
    soak_build clone gcc
}

@test "kfdprof works when clang builds it from a clone" {
    soak_build clone clang
}

@test "kfdprof works when gcc builds it from a tarball" {
    soak_build tarball gcc
}

@test "dpkg installs a package that works, and removes all of it" {
    # The guest's /usr is read-only, so dpkg gets a root of its own. No library is installed in that root.
    dpkg='dpkg --root=/tmp/packaged --force-script-chrootless --force-depends'
    guest "mkdir -p /tmp/packaged/var/lib/dpkg && $dpkg --install ../kfdprof_*.deb"
    run -0 guest "$dpkg --verify kfdprof"
    [[ -z $output ]]
    profile_with /tmp/packaged/usr/bin/kfdprof
    run -0 guest "$dpkg --purge kfdprof >/dev/null && cd /tmp/packaged && find . ! -type d ! -path './var/*'"
    [[ -z $output ]]
}

# bare COMMAND...: runs it in a root file system that has only static programs, /proc, /sys and /dev.
bare() {
    guest <<END
set -e
root=\$(mktemp -d) && chmod 755 \$root && mkdir \$root/{bin,dev,etc,proc,sys,here}
cp ../kfdprof-static \$root/bin/kfdprof && cp "\$(command -v busybox)" \$root/bin
[[ ! -e kfdload ]] || cp kfdload \$root/bin
[[ ! -d etc ]] || cp etc/* \$root/etc
for directory in dev proc sys; do binds+="mount --rbind /\$directory \$root/\$directory && "; done
exec unshare --mount sh -c "\$binds mount --bind . \$root/here && exec unshare --root=\$root --wd=/here \"\\\$@\"" - ${*@Q}
END
}

@test "the static program works in a root file system with no library" {
    plain_make -C "$ROOT" BUILD="$BATS_TEST_TMPDIR" CC='cc -static' "$BATS_TEST_TMPDIR/guest/kfdload"
    cp "$BATS_TEST_TMPDIR/guest/kfdload" .
    run -0 bare busybox find / -xdev -type f
    same files $'/bin/busybox\n/bin/kfdload\n/bin/kfdprof' "$output"
    # shellcheck disable=SC2086 # a word for each step
    bare kfdprof --csv out.csv -o report -- kfdload $STEPS >counts
    counts_agree
    bare kfdprof trace --stack -o trace -- kfdload version=1
    grep -q '^ *main (' trace
}

@test "the static program serves metrics with no library" {
    # shellcheck disable=SC2016 # the guest expands it
    run -0 bare busybox sh -c 'kfdprof serve -d 120 --listen 127.0.0.1:9470 & server=$!
        until busybox wget -qO- http://127.0.0.1:9470/metrics 2>/dev/null; do kill -0 $server || exit; busybox sleep 0.2; done
        kill $server && wait $server'
    [[ $output == *'# TYPE kfdprof_'* ]]
}

@test "with no getent, a user's groups come from /etc/passwd and /etc/group" {
    mkdir etc
    printf '%s\n' 'al:x:6999:6999::/:' 'alma:x:7000:7001::/home/alma:/bin/sh' >etc/passwd
    printf '%s\n' 'render:x:7002:bob,alma' 'other:x:7003:al,almanac' 'own:x:7001:alma' >etc/group
    run -0 --separate-stderr bare kfdprof -o /dev/null --user alma -- busybox grep -E '^(Uid|Gid|Groups):' /proc/self/status
    [[ $(xargs <<<"$output") == 'Uid: 7000 7000 7000 7000 Gid: 7001 7001 7001 7001 Groups: 7001 7002' ]]
}

@test "under sudo, the static program finds a user and groups that only an NSS library knows" {
    # libnss-extrausers takes the place of LDAP. Both are NSS libraries, which static glibc cannot load.
    run -0 --separate-stderr guest <<'END'
cp ../kfdprof-static /tmp/nss-kfdprof && exec unshare --mount bash -e <<'INNER'
mount -t tmpfs none /var/lib/extrausers && mount -t tmpfs -o mode=755 none /etc/sudoers.d
echo 'far 2:x:7100:7101::/far/home:/bin/sh' >/var/lib/extrausers/passwd
echo 'far 2:*:1::::::' >/var/lib/extrausers/shadow
printf '%s\n' 'staff-far:x:7101:' 'gpu-far:x:7102:far 2' >/var/lib/extrausers/group
printf '%s: files extrausers\n' passwd group shadow >/tmp/nsswitch.conf
mount --bind /tmp/nsswitch.conf /etc/nsswitch.conf
echo '#7100 ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/far
show='echo "$USER,$HOME,$(id -u),$(id -G)"'
env -u HOME setpriv --reuid 7100 --regid 7101 --clear-groups sudo /tmp/nss-kfdprof -o /dev/null -- sh -c "$show" </dev/null
/tmp/nss-kfdprof -o /dev/null --user 'far 2' -- id -G </dev/null
INNER
END
    [[ $output == $'far 2,/far/home,7100,7101 7102\n7101 7102' ]]
}

@test "--user refuses a number that would wrap around to root's" {
    for number in 4294967296 -0; do
        run -1 guest "kfdprof --user=$number -- id"
        [[ $output == *"there is no user '$number'"* ]]
    done
}
