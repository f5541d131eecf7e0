# shellcheck shell=bash
# What a cross build for arm64 needs: the compiler, Debian's arm64 libraries, and a host to load the plugin.

# cmake/arm64_libraries.cmake looks here.
readonly ARM64_LIBRARIES=$CACHE/arm64/libraries
readonly ARM64_PACKAGES=(
  libcli11-dev libfdt-dev libfdt1 libflatbuffers-dev libfmt-dev libgmock-dev libgtest-dev librapidcheck-dev
  libstb-dev libxxhash-dev nlohmann-json3-dev
)

# unpack_arm64_packages FOLDER SUITE PACKAGE...: from the machine's own release and mirror, and from SUITE unless it is
# empty. Nothing is installed: apt keeps its lists in a folder of its own.
unpack_arm64_packages() {
  local target=$1 suite=$2 state=$1.apt mirror release package
  need_packages debian-archive-keyring
  # shellcheck disable=SC2016 # apt expands it
  read -r mirror release < <(apt-get indextargets --format '$(REPO_URI) $(CODENAME)' 'Label: Debian') ||
    die "apt knows no Debian mirror; on Debian, run apt-get update first"

  mkdir -p "$target" "$state"/{lists/partial,cache,parts} && touch "$state/status" || return
  for suite in "${release%-updates}" $suite; do
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main"
  done >"$state/sources.list" || return
  local options=(
    -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Acquire::Languages=none
    -o Dir::Etc::SourceList="$state/sources.list" -o Dir::Etc::SourceParts="$state/parts"
    -o Dir::State="$state" -o Dir::State::Status="$state/status" -o Dir::Cache="$state/cache"
  )
  (cd "$state" && quietly apt-get "${options[@]}" update && quietly apt-get "${options[@]}" download "${@:3}") || return
  for package in "$state"/*.deb; do
    dpkg-deb --extract "$package" "$target" || return
  done
}

unpack_arm64_libraries() {
  say "Fetching Debian's arm64 libraries"
  # Only fmt's headers are used, but its CMake package insists on the library, whose name has the release's version.
  local fmt
  fmt=$(apt-cache depends libfmt-dev | grep --only-matching --max-count=1 'libfmt[0-9]\+') &&
    unpack_arm64_packages "$1" "" "${ARM64_PACKAGES[@]}" "$fmt"
}

need_arm64() {
  need_packages g++-aarch64-linux-gnu cmake ninja-build
  cache_entry "$ARM64_LIBRARIES" unpack_arm64_libraries || die "could not fetch the arm64 libraries"
}

arm64_folder() { echo "$CACHE/arm64/$1-${ARCHIVE_VERSION[$1]}"; }

# need_arm64_host HOST TARGET...: the pinned source, built for any arm64 CPU.
need_arm64_host() (
  host=$1 targets=("${@:2}")
  need_arm64
  need_source "$host"
  build=$(arm64_folder "$host")
  lock_entry "$build"
  if [[ ! -f $build/build.ninja ]]; then
    read -ra flags <<<"${HOST_FLAGS[$host]}"
    # It only has to load the plugin, so it is optimised for the time of the build.
    quietly cmake --fresh -S "$(source_folder "$host")" -B "$build" -G Ninja "${flags[@]}" \
      -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_BUILD_TYPE=Release \
      -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ \
      -DCMAKE_CXX_FLAGS_RELEASE="-Og -DNDEBUG" -DGGML_NATIVE=OFF -DGGML_OPENMP=OFF -DGGML_CCACHE=OFF ||
      die "could not configure $host.cpp for arm64"
  fi
  [[ $(ninja -C "$build" -n "${targets[@]}") == *"no work to do"* ]] && exit
  say "Building ${targets[*]} for arm64, which takes minutes"
  ninja -C "$build" -j "$JOBS" "${targets[@]}" >&2 || die "could not build $host.cpp for arm64"
)
