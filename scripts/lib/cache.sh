# shellcheck shell=bash
# The cache outside the checkout, and the ways to add an entry that is whole or absent.
#
# Callers may test these functions with `if`, which switches `set -e` off inside them,
# so they and the makers that they run check each step themselves.

CACHE=$(realpath --canonicalize-missing --no-symlinks "${XDG_CACHE_HOME:-$HOME/.cache}/ggml-npu")
readonly CACHE

# lock_entry ENTRY: waits for other runs to finish with the entry. The lock lasts until the
# calling subshell ends.
lock_entry() {
  local name=${1#"$CACHE"/} lock
  mkdir -p "$CACHE/locks" "$(dirname "$1")" ||
    die "cannot write to $CACHE; set XDG_CACHE_HOME to a folder of yours"
  exec {lock}>"$CACHE/locks/${name//\//-}" || exit
  flock --nonblock "$lock" && return
  say "Waiting for another run to finish with $name"
  flock "$lock"
}

# cache_entry ENTRY MAKER...: unless the entry exists, runs `MAKER... PATH` to make it
# elsewhere, then moves it into place.
cache_entry() (
  entry=$1
  [[ -e $entry ]] && exit
  lock_entry "$entry" || exit
  [[ -e $entry ]] && exit

  staging=$entry.partial
  trap 'rm -rf "$staging"' EXIT
  rm -rf "$staging" && mkdir "$staging" &&
    "${@:2}" "$staging/${entry##*/}" &&
    mv "$staging/${entry##*/}" "$entry"
)

# is_whole ENTRY: for entries of cache_entry_in_place.
is_whole() {
  [[ -e $1 && ! -e $1.unfinished ]]
}

# cache_entry_in_place ENTRY MAKER...: the same, for a folder that records its own path and
# so cannot move. A marker beside it tells the next run if this one was killed outright.
cache_entry_in_place() (
  entry=$1
  is_whole "$entry" && exit
  lock_entry "$entry" || exit
  is_whole "$entry" && exit

  trap 'is_whole "$entry" || rm -rf "$entry" "$entry.unfinished"' EXIT
  touch "$entry.unfinished" && rm -rf "$entry" &&
    "${@:2}" "$entry" &&
    rm "$entry.unfinished"
)
