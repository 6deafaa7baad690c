# shellcheck shell=bash
# Sourced by the commands that need a bare Debian.
source scripts/common.sh

need_packages debian-archive-keyring debootstrap git

# The tree is kept here, as are the images made from it, so remove this folder to get Debian's updates.
store=$cache/image
suite=bookworm
mkdir -p "$store"

# The tree reaches Debian the way that this machine's apt does.
http='' https=''
eval "$(apt-config shell http Acquire::http::Proxy https Acquire::https::Proxy)"
proxies=("http_proxy=${http:-${http_proxy:-}}" "https_proxy=${https:-${https_proxy:-}}")

# The mirror that this machine's apt uses for a Debian suite, if any.
mirror_of() {
  # shellcheck disable=SC2016
  apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' "Codename: $1" | sed -n '/^http/p' | sed -n 1p
}

# Leaves a bare Debian in $store/$suite.
need_debian_tree() {
  local mirror tree=$store/$suite
  if [[ ! -d $tree ]]; then
    say "making a Debian tree in $tree"
    mirror=$(mirror_of "$suite")
    as_root rm -rf "$tree.part"
    as_root env "${proxies[@]}" debootstrap --variant=minbase "$suite" "$tree.part" ${mirror:+"$mirror"} >/dev/null
    as_root mv "$tree.part" "$tree"
  fi
  mirror=$(mirror_of "$suite-security")
  if [[ -n $mirror ]]; then
    echo "deb $mirror $suite-security main" | as_root tee "$tree/etc/apt/sources.list.d/security.list" >/dev/null
  fi
  as_root find "$tree/var/cache/apt" "$tree/var/lib/apt/lists" -type f -delete
}
