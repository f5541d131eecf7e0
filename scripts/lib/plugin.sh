# shellcheck shell=bash
# Configures and builds this project.

# shellcheck disable=SC2034  # Read by the scripts that source this file.
readonly NPUCTL=$ROOT/build/release/bin/npuctl

# configure_preset PRESET [CMAKE OPTION...]
configure_preset() (
  need_compiler
  need_packages libfmt-dev libcli11-dev nlohmann-json3-dev gcc-riscv64-unknown-elf clang-19 lld-19 \
    libfdt-dev libflatbuffers-dev libstb-dev libxxhash-dev
  if [[ $1 == arm64* ]]; then need_arm64; fi
  if [[ $1 == ?san ]]; then need_packages libclang-rt-19-dev; fi
  cd "$ROOT" || exit
  quietly cmake --preset "$@" || die "could not configure the $1 build"
)

# build_preset PRESET [TARGET...]: every target, if none is named.
build_preset() (
  preset=$1 targets=("${@:2}")
  cd "$ROOT" || exit
  say "Building ${targets[*]:-everything} ($preset)"
  cmake --build --preset "$preset" --parallel "$JOBS" --target "${targets[@]:-all}" >&2 ||
    die "the $preset build failed"
)
