# shellcheck shell=bash
# Sourced by the commands that build containers.
source scripts/common.sh

need_packages buildah debian-archive-keyring debootstrap git

# Neither a daemon nor a registry is needed: the base is a debootstrap tree. It is kept here with the compilers on
# top, so remove this folder to get Debian's updates.
store=$cache/image
suite=bookworm
buildah=(buildah --root "$store/storage" --runroot "$store/run" --storage-driver vfs)
compiler_cache=${CCACHE_DIR:-$store/ccache}
mkdir -p "$store" "$compiler_cache" build
# In our own store, the tree has the name of the Dockerfile's default base.
base=$(sed -n 's/^ARG BASE=//p' Dockerfile)
context=.

# Containers reach Debian the way that this machine's apt does.
http='' https=''
eval "$(apt-config shell http Acquire::http::Proxy https Acquire::https::Proxy)"
proxies=("http_proxy=${http:-${http_proxy:-}}" "https_proxy=${https:-${https_proxy:-}}")

in_store() { as_root env "${proxies[@]}" "${buildah[@]}" "$@"; }

containers=()
clean_up() {
  ((${#containers[@]} == 0)) || in_store rm "${containers[@]}" >/dev/null
  in_store rmi --prune >/dev/null || say "some older images are in use, and were kept"
  [[ $context == . ]] || rm -rf "$context"
}
trap clean_up EXIT

has_image() { in_store inspect --type image "$1" &>/dev/null; }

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

need_base() {
  local container
  has_image "$base" && return
  need_debian_tree
  container=$(in_store from scratch)
  in_store add --quiet "$container" "$store/$suite" /
  in_store commit --quiet --rm "$container" "$base" >/dev/null
}

# build_image TAG [OPTION...]: builds the Dockerfile of $context.
build_image() {
  in_store build --isolation chroot --pull-never --no-cache --force-rm --volume "$compiler_cache:/ccache" \
    --tag "$1" "${@:2}" "$context"
}

# start IMAGE: sets $container to one that is removed at the end.
start() {
  container=$(in_store from --pull-never "$1")
  containers+=("$container")
}

# build_stages ARCHITECTURE, which may be empty: builds the stage "tools" unless it is kept, and then "build". It leaves
# that in $container, and sets $staged to the options with which the later stages take their files from it.
build_stages() {
  local key tools built cross=(${1:+--build-arg "ARCHITECTURE=$1"})
  key=$(cd "$context" && sed '/^FROM tools/q' Dockerfile | cat - scripts/packages/build.txt packaging/install_tools.sh |
    sha256sum | cut -c 1-12)
  tools=localhost/traceconv-tools:${1:-native}-$key
  built=localhost/traceconv-build:${1:-native}
  need_base
  has_image "$tools" || build_image "$tools" "${cross[@]}" --target tools
  build_image "$built" "${cross[@]}" --target build --build-context "tools=container-image://$tools"
  start "$built"
  # shellcheck disable=SC2034
  staged=(${1:+--platform "linux/$1"} --build-context "build=$(in_store mount "$container")")
}

# save_image TAG FILE
save_image() {
  rm -f "$2"
  in_store push --quiet "$1" "docker-archive:$2:$1"
  say "wrote $2; 'docker load -i $2' makes it $1"
}
