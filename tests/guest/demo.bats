#!/usr/bin/env bats
# Tests `make demo`, first as it runs in a guest. Then the guest plays a machine that has /dev/kfd and ROCm.

bats_require_minimum_version 1.5.0
load scene

# demo SHELL-TEXT: runs the text, and then the demo as a user who has sudo. kfdprof is not built again, and set-up only
# writes down its arguments.
demo() {
    new_directory
    GUEST_TIMEOUT=900 guest <<END
set -e
id visitor >/dev/null 2>&1 || useradd -m visitor
echo 'visitor ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/visitor
cd \$(mktemp -d) && chmod 777 . && mkdir -m 777 build && cp "\$BUILD/kfdprof" build
mkdir -p tests/guest && cp "\$CHECKOUT/tests/demo" tests && cp -r "\$CHECKOUT"/tests/guest/{workloads,gpu} tests/guest
printf '#!/bin/sh\necho "\$@" >>installed\n' >tests/set-up && chmod -R a+rx tests
status=0
unshare --mount bash -ec '$1; setpriv --reuid visitor --regid visitor --init-groups env -i HOME=/home/visitor \
    PATH=/usr/bin BUILD_PACKAGES=user/packages.txt MAKE=true tests/demo' >out 2>&1 || status=\$?
((status == 0)) || cat out
install -m 644 out installed build/demo.csv '$SCENE_DIR'
exit \$status
END
    same user/packages.txt "$(<installed)"
}

@test "without /dev/kfd, the demo shows a HIP program's histograms and leaves their CSV" {
    new_directory
    mkdir build
    (cd "$GUEST_SHARE" && BUILD=$SCENE_DIR/build "$BATS_TEST_DIRNAME/../demo" --in-guest) >out
    says out '^hip-life \([0-9]+\): [0-9,]+ calls' '^  ALLOC_MEMORY_OF_GPU$' '^ +[0-9.]+ [mnu]?s \.\. +[0-9.]+ [mnu]?s +[1-9]'
    says build/demo.csv ',hip-life,AMDKFD_IOC_WAIT_EVENTS,'
}

@test "if hipcc does not work, the demo profiles rocminfo, says why, and installs only what the build needs" {
    demo 'mount --bind /bin/false /usr/bin/hipcc'
    says out 'hipcc could not build the HIP program' '^rocminfo \([0-9]+\): [0-9]+ calls'
    says demo.csv ',rocminfo,AMDKFD_IOC_ACQUIRE_VM,'
}

@test "with hipcc, the demo builds the HIP program and profiles it" {
    [[ ${SOAK:-} == 1 ]] || skip "only make soak runs this extra build"
    demo true
    says out '^hip-life: 40 rounds on HIP 5' '^hip-life \([0-9]+\): [0-9,]+ calls'
    says demo.csv ',hip-life,AMDKFD_IOC_WAIT_EVENTS,'
}
