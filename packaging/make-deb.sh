#!/bin/sh
# make-deb.sh TREE VERSION [LIBRARY...]: packs an installed tree as a .deb beside it.
# The libraries are those that tf2js opens at run time, which dpkg-shlibdeps cannot see.
set -eu
umask 022
tree=$(realpath "$1") version=$2
shift 2

strip "$tree/usr/bin/tf2js"
gzip -9n "$tree/usr/share/man/man1/tf2js.1"
install -D -m 644 LICENSE "$tree/usr/share/doc/tf2js/copyright"

# dpkg-shlibdeps insists on a source package around it.
mkdir "$tree/debian"
touch "$tree/debian/control"
depends=$(cd "$tree" && dpkg-shlibdeps -O usr/bin/tf2js 2> debian/log) || {
  cat "$tree/debian/log" >&2
  exit 1
}
rm -r "$tree/debian"
for library; do
  owner=$(dpkg-query --search "$library")
  depends="$depends, ${owner%%:*}"
done

architecture=$(dpkg --print-architecture)
mkdir "$tree/DEBIAN"
cat > "$tree/DEBIAN/control" << END
Package: tf2js
Version: $version
Architecture: $architecture
Maintainer: ${DEB_MAINTAINER:-tf2js maintainers <tf2js@localhost>}
Installed-Size: $(du -sk --apparent-size "$tree/usr" | cut -f1)
Depends: ${depends#shlibs:Depends=}
Suggests: libegl1, libgles2, libgl1-mesa-dri
Section: devel
Priority: optional
Description: converter from TensorFlow and Keras models to TensorFlow.js
 tf2js reads frozen graphs, SavedModels, checkpoints and Keras files, writes a
 model that TensorFlow.js loads, and verifies it against the source. It needs
 neither Python nor TensorFlow. The suggested packages serve --executor gl.
END
dpkg-deb --root-owner-group -Zxz --build "$tree" "${tree%/*}/tf2js_${version}_$architecture.deb"
