#!/usr/bin/env bash
# install_tools.sh ARCHITECTURE LIST: installs what build.sh needs, in a container. An empty architecture is its own.
set -euo pipefail
native=$(dpkg --print-architecture)
architecture=${1:-$native}
packages=(ccache dpkg-dev file)

if [[ $architecture != "$native" ]]; then
  dpkg --add-architecture "$architecture"
  packages+=("crossbuild-essential-$architecture" "libstdc++6:$architecture" qemu-user)
fi
apt-get -qq update
while read -r package; do
  # A library must be the target's. What has only headers serves all.
  if [[ $package == *-dev && $(apt-cache show "$package") != *$'\nArchitecture: all\n'* ]]; then
    package+=":$architecture"
  fi
  packages+=("$package")
done <"$2"
DEBIAN_FRONTEND=noninteractive apt-get -qq install -y --no-install-recommends "${packages[@]}" >/dev/null
apt-get clean
