#!/usr/bin/env bash
## bench [CASE...]            time traceconv beside its peers; --help lists the cases and the options
source scripts/common.sh

if [[ " $* " =~ \ (-h|--help)\  ]] && [[ -x $python ]]; then
  exec "$python" bench/main.py --help
fi

need_package_lists build bench
have npm || need_packages npm
need_conda samply=0.13 bin/samply
need_dotnet
if [[ ! -x $cache/dotnet-trace/dotnet-trace ]]; then
  say "installing dotnet-trace"
  dotnet tool install dotnet-trace --tool-path "$cache/dotnet-trace" >/dev/null
fi
link_tool "$cache/dotnet-trace/dotnet-trace"

[[ -n ${TRACECONV:-} ]] || build traceconv simdjson_walk
exec "$python" bench/main.py "$@"
