#!/bin/sh
# Cross-compiles for aarch64 and runs the Check tests under qemu-user. It works in a root of its
# own, since Debian cannot hold HDF5's headers for two architectures. The root is kept for next time.
set -eu
. packaging/roots.sh

[ -d "$roots/aarch64" ] || new_root aarch64
in_root aarch64 'dpkg --add-architecture arm64'
install_in aarch64 make protobuf-c-compiler gcc-aarch64-linux-gnu binutils qemu-user \
  "$(printf '%s:arm64 ' libc6-dev pkgconf check libprotobuf-c-dev libcjson-dev zlib1g-dev \
    libssl-dev libjpeg-dev libpng-dev libzip-dev libhdf5-dev libpcre2-dev)"

checkout=$roots/aarch64/tf2js
mkdir -p "$checkout"
find "$checkout" -mindepth 1 -maxdepth 1 ! -name build -exec rm -r {} +
git ls-files -z | xargs -0 cp -p --parents -t "$checkout"
in_root aarch64 "cd /tf2js
  make -s --keep-going --jobs=$(nproc) CC=aarch64-linux-gnu-gcc PKG_CONFIG=aarch64-linux-gnu-pkg-config \
    CFLAGS=-O1 WERROR=1 RUN_WITH=qemu-aarch64 CK_TIMEOUT_MULTIPLIER=10 test-unit
  qemu-aarch64 build/tf2js convert --require-verify testdata/demo/shapes.pb build/demo"
