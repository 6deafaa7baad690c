#!/usr/bin/env bash
## image [--test] [GIT_URL]   build build/traceconv-image.tar with buildah, from this tree or a clone; --test tries it
source scripts/common.sh

# Neither a daemon nor a registry is needed: the base is a debootstrap tree. It is kept here with the compiler on
# top, so remove this folder to get Debian's updates.
store=$cache/image
suite=bookworm
buildah=(buildah --root "$store/storage" --runroot "$store/run" --storage-driver vfs)

has_image() { as_root "${buildah[@]}" inspect --type image "$1" &>/dev/null; }

# The build reaches Debian the way that this machine's apt does.
use_apt_proxies() {
  local http='' https=''
  eval "$(apt-config shell http Acquire::http::Proxy https Acquire::https::Proxy)"
  proxies=("http_proxy=${http:-${http_proxy:-}}" "https_proxy=${https:-${https_proxy:-}}")
}

# The mirror that this machine's apt uses for a Debian suite, if any.
mirror_of() {
  # shellcheck disable=SC2016
  apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' "Codename: $1" | sed -n '/^http/p' | sed -n 1p
}

make_base() {
  local mirror container tree=$store/$suite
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
  container=$(as_root "${buildah[@]}" from scratch)
  as_root "${buildah[@]}" add --quiet "$container" "$tree" /
  as_root "${buildah[@]}" commit --quiet --rm "$container" "$1" >/dev/null
}

# build_image TAG BASE [OPTION...]
build_image() {
  as_root env "${proxies[@]}" "${buildah[@]}" build --isolation chroot --pull-never --no-cache --force-rm \
    --tag "$1" --build-arg "BASE=$2" "${@:3}" "$context"
}

run_tests=false
if [[ ${1:-} == --test ]]; then
  run_tests=true
  shift
fi
[[ $# -le 1 && ${1:-} != -* ]] || die "usage: ./dev image [--test] [GIT_URL]"

need_packages buildah debian-archive-keyring debootstrap git
use_apt_proxies
compiler_cache=${CCACHE_DIR:-$store/ccache}
mkdir -p "$store" "$compiler_cache" build

context=.
if (($#)); then
  context=$(mktemp -d)
  trap 'rm -rf "$context"' EXIT
  git -c advice.detachedHead=false clone --quiet --depth 1 "$1" "$context"
fi

base=localhost/traceconv-base:$suite
tools=localhost/traceconv-tools:$(sha256sum <"$context/scripts/packages/build.txt" | cut -c 1-12)
image=localhost/traceconv:latest
has_image "$base" || make_base "$base"
has_image "$tools" || build_image "$tools" "$base" --target tools
build_image "$image" "$tools" --volume "$compiler_cache:/ccache" \
  ${IMAGE_CMAKE_OPTIONS:+--build-arg "CMAKE_OPTIONS=$IMAGE_CMAKE_OPTIONS"}
as_root "${buildah[@]}" rmi --prune >/dev/null || say "some older images are in use, and were kept"

archive=build/traceconv-image.tar
rm -f "$archive"
as_root "${buildah[@]}" push --quiet "$image" "docker-archive:$archive:$image"
say "wrote $archive; 'docker load -i $archive' makes it $image"

if $run_tests; then
  ./dev package
  need_packages python3-pytest
  need_dotnet
  TRACECONV_BUILDAH="${buildah[*]@Q}" TRACECONV_IMAGE=$image TRACECONV_BASE_IMAGE=$base \
    "$python" -m pytest tests/test_shipping_containers.py
fi
