#!/usr/bin/env bash
# Checks all code, tests too. `make lint` gives it the build folder and the number of jobs.
set -euo pipefail
build=$1
jobs=$2
cd "$(dirname "$0")/.."

files() { git ls-files --cached --others --exclude-standard "$@"; }

files '*.cpp' '*.hpp' '*.cu' | xargs clang-format --dry-run --Werror
ruff check
ruff format --check
MYPYPATH="$build/python" mypy bench tools

# clang-tidy comes without a compiler's own headers, such as stddef.h, so it borrows those of GCC.
builtin_headers=$(x86_64-conda-linux-gnu-g++ -print-file-name=include)
run-clang-tidy -quiet -hide-progress -j "$jobs" -p "$build" -extra-arg="-idirafter$builtin_headers" \
  "^$PWD/(examples|python|src|tests)/.*\.cpp$"
