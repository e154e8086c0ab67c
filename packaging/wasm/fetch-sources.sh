#!/bin/sh
# Unpacks Debian or Ubuntu source packages, with their patches: fetch-sources.sh FOLDER PACKAGE...
# apt works on lists of its own here, so this needs no root and changes no configuration.
set -eu
mkdir -p "$1"
cd "$1"
shift

state=$PWD/apt
rm -rf "$state" "$@"
mkdir -p "$state/parts" "$state/lists/partial"
distribution=$(. /etc/os-release && echo "$ID")
for file in /etc/apt/sources.list "/etc/apt/sources.list.d/$distribution.sources"; do
  [ ! -f "$file" ] ||
    sed -E 's/^deb /deb-src /; s/^Types:.*/Types: deb-src/' "$file" > "$state/parts/${file##*/}"
done

apt() {
  program=$1
  shift
  "apt-$program" -o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts="$state/parts" \
    -o Dir::State::Lists="$state/lists" -o Dir::Cache="$state" -o APT::Sandbox::User="$(id -un)" "$@"
}

# Newest first. A mirror can list a version that it does not hold yet.
versions() {
  apt cache showsrc --only-source "$1" | sed -n 's/^Version: //p' | sort -urV
}

unpack() {
  for version in $(versions "$1"); do
    if (cd "$state" && apt get -qq source --download-only --only-source "$1=$version" 2> errors); then
      dpkg-source -q --no-check --no-copy -x "$state/$1_${version#*:}.dsc" "$1" > /dev/null
      echo "FETCH $1 $version"
      return
    fi
    echo "fetch-sources: $1 $version cannot be downloaded" >&2
    cat "$state/errors" >&2
  done
  echo "fetch-sources: apt has no source for $1" >&2
  return 1
}

apt get -qq update
for package; do
  unpack "$package"
done
rm -r "$state"
