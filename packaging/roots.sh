# shellcheck shell=sh
# Minimal Debian roots under build/roots, for the scripts that source this file.
# DEBIAN_SUITE and DEBIAN_MIRROR go to debootstrap.

roots=$PWD/build/roots

if [ "$(id -u)" != 0 ] || ! command -v debootstrap > /dev/null; then
  echo "$0: this needs root and debootstrap; see docs/internals/testing.md" >&2
  exit 1
fi

# new_root NAME: a fresh copy of the base system, which is downloaded once.
new_root() {
  if [ ! -d "$roots/base" ]; then
    rm -rf "$roots/partial"
    mkdir -p "$roots"
    debootstrap --variant=minbase "${DEBIAN_SUITE:-bookworm}" "$roots/partial" \
      ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"} > "$roots/debootstrap.log"
    echo force-unsafe-io > "$roots/partial/etc/dpkg/dpkg.cfg.d/unsafe-io"
    mv "$roots/partial" "$roots/base"
  fi
  rm -rf "${roots:?}/$1"
  cp -a "$roots/base" "$roots/$1"
}

# in_root NAME SCRIPT: /proc is mounted in a namespace of its own, so nothing stays mounted.
in_root() {
  unshare --mount --pid --fork --mount-proc="$roots/$1/proc" chroot "$roots/$1" \
    env -i PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin HOME=/root \
    DEBIAN_FRONTEND=noninteractive ${http_proxy:+"http_proxy=$http_proxy"} sh -ec "$2"
}

# install_in NAME PACKAGE...
install_in() {
  install_root=$1
  shift
  in_root "$install_root" "apt-get update -qq
    apt-get install -y -qq --no-install-recommends $* > /var/log/install.log"
}
