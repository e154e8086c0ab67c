#!/bin/sh
# Installs the Debian or Ubuntu packages that are missing: setup.sh build|packages|test|bench|ci
# Each includes build, bench includes test, and ci includes test and packages.
set -eu

case ${1:-} in
build | packages | test | bench | ci) ;;
*)
  echo "usage: $0 build|packages|test|bench|ci" >&2
  exit 2
  ;;
esac

packages="gcc libc6-dev make pkg-config protobuf-c-compiler libprotobuf-c-dev libcjson-dev
  zlib1g-dev libssl-dev libjpeg-dev libpng-dev libzip-dev libhdf5-dev libpcre2-dev libepoxy-dev
  libegl1 libgles2 libegl-mesa0 libgl1-mesa-dri"
if [ "$1" != build ]; then
  command -v npm > /dev/null || packages="$packages nodejs npm"
fi
if [ "$1" != build ] && [ "$1" != packages ]; then
  packages="$packages check zsh locales"
fi
if [ "$1" = packages ] || [ "$1" = ci ]; then
  packages="$packages dpkg-dev bzip2 xz-utils python3 python3-venv jq"
fi
if [ "$1" = bench ]; then
  packages="$packages time openssl chromium"
fi
if [ "$1" = ci ]; then
  packages="$packages clang libclang-rt-dev clang-format clang-tidy flake8 mypy mandoc shellcheck chromium"
fi

if ! command -v apt-get > /dev/null; then
  echo "setup: this is not Debian or Ubuntu. Install the equivalents of:" $packages >&2
  exit 1
fi

missing=
for package in $packages; do
  dpkg-query -W -f '${Status}' "$package" 2> /dev/null | grep -q 'ok installed' ||
    missing="$missing $package"
done

if [ -n "$missing" ]; then
  as_root=
  [ "$(id -u)" = 0 ] || as_root=sudo
  if [ -n "$as_root" ] && ! command -v sudo > /dev/null; then
    echo "setup: there is no sudo here. As root, run: apt-get install$missing" >&2
    exit 1
  fi
  echo "Installing:$missing"
  $as_root apt-get update -qq
  $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
fi
