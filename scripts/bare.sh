#!/usr/bin/env bash
## bare                       run the commands of README.md on a bare Debian 12, as a user with sudo; needs root
source scripts/debian_tree.sh

need_debian_tree
root=$store/bare
home=$root/home/newcomer
as_root rm -rf "$root"
trap 'as_root rm -rf --one-file-system "$root"' EXIT
as_root cp -a "$store/$suite" "$root"

# Browsers cannot start their sandboxes in a chroot, so the tree becomes the root of a mount namespace.
inside() {
  # shellcheck disable=SC2016
  as_root unshare --mount --pid --fork --kill-child bash -ec '
    mount --bind "$0" "$0" && cd "$0"
    mount -t proc proc proc && mount --rbind /sys sys && mount --rbind /dev dev && mount -t tmpfs tmpfs dev/shm
    pivot_root . mnt && umount --lazy /mnt && cd /
    env -i PATH=/usr/sbin:/usr/bin "$@"; exit' "$root" "${proxies[@]}" "$@"
}

# It reaches the network as this machine does, and has nothing else of it.
as_root cp -L /etc/resolv.conf /etc/hosts "$root/etc"
echo "127.0.1.1 $(uname -n)" | as_root tee -a "$root/etc/hosts" >/dev/null
[[ ! -d /usr/local/share/ca-certificates ]] || as_root cp -rL /usr/local/share/ca-certificates "$root/usr/local/share"
printf '#!/bin/sh\nexit 101\n' | as_root install /dev/stdin "$root/usr/sbin/policy-rc.d" # Packages start no daemon.
inside sh -c 'apt-get -qq update && apt-get -qq install -y --no-install-recommends sudo >/dev/null'
inside useradd --create-home --shell /bin/bash newcomer
echo 'newcomer ALL=(ALL) NOPASSWD:SETENV: ALL
Defaults env_keep += "http_proxy https_proxy"' | as_root tee "$root/etc/sudoers.d/newcomer" >/dev/null
if have micromamba; then
  say "the tree gets this machine's micromamba, so its download is not tested"
  as_root install "$(command -v micromamba)" "$root/usr/local/bin"
fi

as_root mkdir "$home/traceconv"
git archive HEAD | as_root tar -xC "$home/traceconv"
inside chown -R newcomer: /home/newcomer

# shellcheck disable=SC2016
mapfile -t commands < <(sed -n '/^```sh$/,/^```$/{/^```$/q;/^```/!p}' README.md)
((${#commands[@]})) || die "README.md has no commands"
for command in "${commands[@]}"; do
  say "running $command"
  inside NODE_EXTRA_CA_CERTS=/etc/ssl/certs/ca-certificates.crt \
    sudo --user=newcomer --preserve-env=NODE_EXTRA_CA_CERTS bash -lc "cd ~/traceconv && $command"
done
say "the commands of README.md passed"
