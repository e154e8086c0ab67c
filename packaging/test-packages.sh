#!/bin/sh
# test-packages.sh DIST: installs tf2js in three ways, each in a minimal Debian root, and converts
# models there. The clone is of the last commit.
set -eu
. packaging/roots.sh
dist=$1

# Between them, these read PNG, HDF5 and zip files.
convert_in() {
  mkdir "$roots/$1/models"
  cp -r testdata/demo/. testdata/cases/keras/classifier_keras2.h5 \
    testdata/cases/keras/classifier_keras3.keras "$roots/$1/models"
  in_root "$1" 'cd /models
    if ls /usr/bin/python* 2> /dev/null; then echo "Python got installed" >&2; exit 1; fi
    tf2js convert --quiet --require-verify shapes.pb graph --data images --image-range 0,1 --loader
    tf2js convert --quiet --require-verify classifier_keras2.h5 h5
    tf2js convert --quiet --require-verify classifier_keras3.keras keras
    tf2js check graph h5 keras'
  rm -rf "${roots:?}/$1"
  echo "ok: $1"
}

new_root tarball
tar -xf "$dist"/tf2js-*.tar.gz -C "$roots/tarball/opt"
in_root tarball 'ln -s /opt/tf2js-*/bin/tf2js /usr/local/bin'
convert_in tarball

new_root deb
cp "$dist"/tf2js_*.deb "$roots/deb/tmp/tf2js.deb"
install_in deb /tmp/tf2js.deb
convert_in deb

new_root clone
git clone -q --bare --no-hardlinks . "$roots/clone/srv/tf2js.git"
install_in clone git make
in_root clone 'git clone -q file:///srv/tf2js.git /tmp/tf2js
  make -s -C /tmp/tf2js setup demo install > /var/log/make.log
  rm -rf /tmp/tf2js'
convert_in clone
