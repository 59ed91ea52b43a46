# shellcheck shell=bash
# Builds the Debian package, and installs it in a guest that was booted with --systemd.

ROOT=$(realpath "${BASH_SOURCE[0]%/*}/../..")

# share_package: copies today's package to the shared directory, as today.deb.
share_package() {
    [[ ! -e $GUEST_SHARE/today.deb ]] || return 0
    env -u MAKEFLAGS -u MAKELEVEL -u MFLAGS make -s -C "$ROOT" BUILD="$BUILD" deb >/dev/null
    cp "$BUILD/kfdprof_$("$BUILD/kfdprof" --version | cut -d ' ' -f 2)"_*.deb "$GUEST_SHARE/today.deb"
}

# In the guest. The trigger of man-db would index every manual page of the host.
install_package() {
    dpkg --no-triggers --install "$GUEST_SHARE/$1.deb"
}

GUEST_FUNCTIONS+=$'\n'$(declare -f install_package)
