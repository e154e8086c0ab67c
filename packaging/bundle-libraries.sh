#!/bin/sh
# bundle-libraries.sh TREE [LIBRARY...]: adds to a tree with bin/tf2js every library that it needs
# but the C library. The libraries named are those that tf2js opens at run time.
set -eu
umask 022
tree=$1
shift
docs=$tree/share/doc/tf2js

# bundle FILE: under the name that the loader looks for, and with its package's licence.
bundle() {
  file=$(realpath "$1")
  install -D -m 644 "$file" "$tree/lib/tf2js/$(objdump -p "$file" | sed -n 's/^ *SONAME *//p')"
  # dpkg may know it under /lib, where /usr is merged.
  package=$(dpkg-query --search "*${file#/usr}" | sed -n '1s/:.*//p')
  install -D -m 644 "/usr/share/doc/$package/copyright" "$docs/licenses/$package"
}

for library in "$@" $(ldd "$tree/bin/tf2js" "$@" | awk '$2 == "=>" { print $3 }' | sort -u); do
  case ${library##*/} in
  libc.so* | libm.so* | libdl.so* | libpthread.so* | libresolv.so* | librt.so*) ;;
  *) bundle "$library" ;;
  esac
done
install -m 644 LICENSE "$docs"
