# shellcheck shell=bash
# Sourced by every command of ./dev, from the repository's root: installs what is missing, and builds.
set -euo pipefail

# Tools that Debian does not have are installed here, and linked from $cache/bin.
cache=${XDG_CACHE_HOME:-$HOME/.cache}/traceconv
export PATH=$cache/bin:$PATH DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_NOLOGO=1
# Lets .NET start on a machine without ICU.
export DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1
# Debian's python3-* packages serve only Debian's interpreter, which need not be the first on PATH.
# shellcheck disable=SC2034
python=/usr/bin/python3

say() { echo "dev: $*" >&2; }

die() {
  say "$@"
  exit 1
}

have() { command -v "$1" >/dev/null; }

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif have sudo; then
    sudo "$@"
  else
    die "this step needs root, and there is no sudo: $*"
  fi
}

# need_packages PACKAGE...: installs those Debian packages that are missing.
need_packages() {
  if ! have apt-get; then
    say "no apt-get here; assuming that you have the equivalents of: $*"
    return
  fi
  local installed package missing=()
  installed=$(dpkg-query -W -f='<${db:Status-Status} ${Package}>' "$@" 2>/dev/null || true)
  for package; do
    [[ $installed == *"<installed $package>"* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "installing ${missing[*]}"
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600)
  as_root "${apt[@]}" update
  as_root "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
  # The package starts a daemon for the whole system. Tests start their own.
  if [[ " ${missing[*]} " == *" lttng-tools "* && -d /run/systemd/system ]]; then
    as_root systemctl disable --now lttng-sessiond
  fi
}

# need_package_lists LIST...: the same for the packages in scripts/packages/LIST.txt.
need_package_lists() {
  local list packages=()
  for list; do
    mapfile -t -O "${#packages[@]}" packages <"scripts/packages/$list.txt"
  done
  need_packages "${packages[@]}"
}

link_tool() {
  mkdir -p "$cache/bin"
  ln -sf "$1" "$cache/bin/"
}

need_micromamba() {
  have micromamba && return
  need_packages ca-certificates curl
  local platform=linux-64
  [[ $(uname -m) == aarch64 ]] && platform=linux-aarch64
  say "downloading micromamba"
  mkdir -p "$cache/bin"
  curl -fsSL --retry 3 -o "$cache/bin/micromamba.part" \
    "https://github.com/mamba-org/micromamba-releases/releases/latest/download/micromamba-$platform"
  chmod +x "$cache/bin/micromamba.part"
  mv "$cache/bin/micromamba.part" "$cache/bin/micromamba"
}

# need_conda PACKAGE=VERSION [PROGRAM]: installs a conda-forge package in $cache/conda/PACKAGE-VERSION, and puts
# PROGRAM, a path inside it, on PATH.
need_conda() {
  local prefix=$cache/conda/${1/=/-}
  if [[ ! -e $prefix/ready ]]; then
    need_micromamba
    say "installing $1 from conda-forge"
    rm -rf "$prefix"
    micromamba create -q -y -p "$prefix" -c conda-forge "$1" >/dev/null
    touch "$prefix/ready"
  fi
  [[ -z ${2:-} ]] || link_tool "$prefix/$2"
}

need_dotnet() {
  if ! have dotnet || [[ $'\n'$(dotnet --list-sdks) != *$'\n10.'* ]]; then
    need_conda dotnet-sdk=10.0 lib/dotnet/dotnet
    hash -r
  fi
  # .NET tools find their runtime through this variable.
  DOTNET_ROOT=$(dirname "$(readlink -f "$(command -v dotnet)")")
  export DOTNET_ROOT
}

# `go tool pprof` compiles pprof on first use, so build it once and run it directly.
need_pprof() {
  [[ -x $cache/bin/pprof ]] && return
  need_conda go-nocgo=1.26 bin/go
  say "building pprof"
  CGO_ENABLED=0 GOTOOLCHAIN=local GOCACHE=$cache/go-build go build -o "$cache/bin/pprof" cmd/pprof
}

# The real consumers that the tests ask. Those in tools/ install themselves on first use.
need_oracles() {
  need_dotnet
  need_pprof
  need_micromamba
  # Other builds of Node.js than Debian's include npm, and conflict with Debian's package of it.
  have npm || need_packages npm
  tools/nettrace-check/run --help >/dev/null
  tools/perfview-views/run --help >/dev/null
  tools/perfetto-query --install >/dev/null
  tools/speedscope-check --install >/dev/null
  tools/devtools-check --install >/dev/null
  tools/firefox-check/run --install >/dev/null
  tools/browser --install >/dev/null
}

# configure FOLDER [CMAKE_OPTION...]. TRACECONV_WERROR=ON in the environment turns warnings into errors.
configure() {
  local options=("${@:2}")
  if [[ ! -e $1/CMakeCache.txt ]]; then
    options+=(-G Ninja)
    have ccache && options+=(-DCMAKE_CXX_COMPILER_LAUNCHER=ccache)
  fi
  [[ -n ${TRACECONV_WERROR:-} ]] && options+=("-DTRACECONV_WERROR=$TRACECONV_WERROR")
  cmake -S . -B "$1" --log-level=WARNING "${options[@]}" >/dev/null
}

# build TARGET...: builds in the folder "build".
build() {
  [[ -e build/build.ninja && -z ${TRACECONV_WERROR:-} ]] || configure build
  cmake --build build --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "$@"
}

# test_in_namespaces PYTEST_ARGUMENT...: for tests that start servers. Their network has only a loopback device, and
# their processes end with them.
test_in_namespaces() {
  [[ -n ${TRACECONV:-} ]] || build traceconv
  as_root env TRACECONV_IN_NAMESPACES=1 TRACECONV="${TRACECONV:-}" PATH="$PATH" PYTHONDONTWRITEBYTECODE=1 \
    unshare --net --uts --pid --mount-proc --kill-child \
    bash -c 'ip link set lo up && "$@"; exit' -- "$python" -m pytest -p no:cacheprovider "$@"
}
