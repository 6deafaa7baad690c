# shellcheck shell=bash
# Sourced by the commands that build containers.
source scripts/debian_tree.sh

need_packages buildah

# Neither a daemon nor a registry is needed: the base is the Debian tree.
buildah=(buildah --root "$store/storage" --runroot "$store/run" --storage-driver vfs)
compiler_cache=${CCACHE_DIR:-$store/ccache}
mkdir -p "$compiler_cache" build
# In our own store, the tree has the name of the Dockerfile's default base.
base=$(sed -n 's/^ARG BASE=//p' Dockerfile)
context=.

in_store() { as_root env "${proxies[@]}" "${buildah[@]}" "$@"; }

containers=()
clean_up() {
  ((${#containers[@]} == 0)) || in_store rm "${containers[@]}" >/dev/null
  in_store rmi --prune >/dev/null || say "some older images are in use, and were kept"
  [[ $context == . ]] || rm -rf "$context"
}
trap clean_up EXIT

has_image() { in_store inspect --type image "$1" &>/dev/null; }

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
