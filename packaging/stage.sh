#!/usr/bin/env bash
# Adds to an installed tree what one way of shipping needs. It asks dpkg for licences, so it runs on Debian and its kin.
#   stage.sh DEB PREFIX            follows Debian's layout
#   stage.sh TGZ PREFIX            bundles the libraries, except the C and C++ runtimes
#   stage.sh image ROOT PROGRAM    makes a root file system for the program alone
set -euo pipefail
shopt -s inherit_errexit
umask 022
here=$(dirname "$(readlink -f "$0")")

# Linked statically, or all in headers.
compiled_in=(libarchive-dev libboost-program-options-dev libiberty-dev libprotobuf-dev libutfcpp-dev libxxhash-dev
  robin-map-dev)

# As ldd, but also for another processor's program, which EMULATOR runs.
libraries_of() {
  local loader
  loader=$(LC_ALL=C readelf --program-headers "$1" | sed -n 's/.*interpreter: \(.*\)]/\1/p')
  ${EMULATOR:-} "$loader" --list "$1" | grep -o '/[^ ]*' | sort -u
}

# With a merged /usr, dpkg knows a library under only one of its two names.
package_of() {
  local path
  path=$(readlink -f "$1")
  { dpkg-query --search "$path" 2>/dev/null || dpkg-query --search "${path#/usr}"; } | sed -n '$s/: .*//p'
}

# add_notices FOLDER [LIBRARY...]: the licences of these libraries and of the code that is compiled in.
add_notices() {
  local folder=$1/third-party packages=("${compiled_in[@]}") library package
  for library in "${@:2}"; do
    packages+=("$(package_of "$library")")
  done
  mkdir -p "$folder"
  for package in "${packages[@]%:*}"; do
    cp "/usr/share/doc/$package/copyright" "$folder/$package.copyright"
  done
  cp -r /usr/share/common-licenses "$folder"
  {
    echo "traceconv comes with unchanged code from these Debian packages. NAME.copyright has the terms of each."
    echo "'apt-get source SOURCE=VERSION' fetches its source, and Debian's snapshot archive keeps old versions."
    echo
    # shellcheck disable=SC2016
    dpkg-query --show --showformat '${Package}: ${source:Package}=${source:Version}\n' "${packages[@]}" | sort -u
  } >"$folder/README"
}

stage_deb() {
  gzip -9n "$1/share/man/man1/traceconv.1"
  mv "$1/share/zsh/site-functions" "$1/share/zsh/vendor-completions"
  mv "$1/share/doc/traceconv/LICENSE" "$1/share/doc/traceconv/copyright"
  add_notices "$1/share/doc/traceconv"
}

# cmake/Package.cmake points the program and libtraceconv at lib/traceconv.
stage_archive() {
  local libraries
  mapfile -t libraries < <(libraries_of "$1/bin/traceconv" |
    grep -Ev '/(ld-linux[^/]*|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+))\.so')
  install -D -m 644 -t "$1/lib/traceconv" "${libraries[@]}"
  add_notices "$1/share/doc/traceconv" "${libraries[@]}"
}

stage_image() {
  local libraries file
  mapfile -t libraries < <(libraries_of "$2")
  for file in "$2" "${libraries[@]}"; do
    install -D "$file" "$1$file"
  done
  install -d -m 1777 "$1/tmp" "$1/data"
  install -D -m 644 -t "$1/usr/share/doc/traceconv" "$here/../LICENSE"
  add_notices "$1/usr/share/doc/traceconv" "${libraries[@]}"
}

case ${1:-} in
  DEB) stage_deb "$2" ;;
  TGZ) stage_archive "$2" ;;
  image) stage_image "$2" "$3" ;;
  *)
    echo "stage.sh: the kind must be DEB, TGZ or image, not '${1:-}'" >&2
    exit 2
    ;;
esac
