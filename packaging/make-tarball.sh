#!/bin/sh
# make-tarball.sh TREE [LIBRARY...]: makes an installed tree self-contained, and packs it.
set -eu
"$(dirname "$0")/bundle-libraries.sh" "$@"
tree=$1

archive=$tree-linux-$(uname -m).tar
tar --create --file "$archive" --sort=name --owner=0 --group=0 --numeric-owner \
  ${SOURCE_DATE_EPOCH:+"--mtime=@$SOURCE_DATE_EPOCH"} --directory "${tree%/*}" "${tree##*/}"
gzip -n "$archive"
