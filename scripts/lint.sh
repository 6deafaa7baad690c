#!/usr/bin/env bash
## lint [PATH...]             check layout, includes, C++, shell, Python and workflows, everywhere or below the paths
source scripts/common.sh

paths=("${@:-.}")
for path in "${paths[@]}"; do
  [[ -e $path ]] || die "no such file or folder: $path"
done
need_package_lists build lint
need_conda ruff=0.16 bin/ruff
need_conda actionlint=1 bin/actionlint

cpp=() c=() shell=() py=() typed_py=() workflows=()
while IFS= read -r -d '' file; do
  [[ -f $file ]] || continue
  case $file in
    testdata/*) ;; # Sources there must stay as they were when the recordings were made.
    *.cc | *.h) cpp+=("$file") ;;
    *.c) c+=("$file") ;;
    tests/*.py) py+=("$file") ;;
    *.py) py+=("$file") typed_py+=("$file") ;;
    .github/workflows/*) workflows+=("$file") ;;
    *.sh) shell+=("$file") ;;
    *) if [[ -x $file ]] && head -n 1 "$file" | grep -Eqa '^#!.*[/ ](ba)?sh$'; then shell+=("$file"); fi ;;
  esac
done < <(git ls-files -z --cached --others --exclude-standard -- "${paths[@]}")

failed=()
# check COMMAND... -- FILE...: runs the command on the files, if there are any, and remembers a failure.
check() {
  [[ ${*: -1} == -- ]] && return
  local start=$SECONDS
  "$@" || failed+=("$1")
  say "$1: $((SECONDS - start)) s"
}

includes() { "$python" scripts/check_includes.py "$@"; }

tidy() {
  configure build-lint -DTRACECONV_TESTS=ON &&
    cmake --build build-lint --target generated >/dev/null &&
    "$python" scripts/tidy.py build-lint "$@"
}

check clang-format --dry-run --Werror -- "${cpp[@]}" "${c[@]}"
check includes -- "${cpp[@]}"
check shellcheck --external-sources -- "${shell[@]}"
check actionlint -- "${workflows[@]}"
check ruff check --quiet -- "${py[@]}"
check ruff format --quiet --diff -- "${py[@]}"
check mypy --strict --no-error-summary -- "${typed_py[@]}"
check tidy -- "${cpp[@]}"

((${#failed[@]} == 0)) || die "failed: ${failed[*]}"
say "lint passed"
