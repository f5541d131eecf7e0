#!/usr/bin/env bash
# check_symbols.sh ISA OBJECT...
# A function outside the instruction set's namespace could be linked into code that runs on any CPU.

set -euo pipefail
functions=$(nm --demangle --defined-only --extern-only "${@:2}" | grep ' [TW] ')
# nm leaves some of Clang's names mangled.
if grep --invert-match -e "npu::kernels::$1::" -e " _ZN3npu7kernels${#1}$1" <<<"$functions"; then
  echo "these functions are compiled for $1, but shared" >&2
  exit 1
fi
echo "$(wc --lines <<<"$functions") functions, all in npu::kernels::$1"
