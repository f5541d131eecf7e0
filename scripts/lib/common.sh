# shellcheck shell=bash
# What every script starts with: strict mode, messages, and the rest of this folder.
# Only results go to stdout, so a caller can capture them.

set -euo pipefail
shopt -s inherit_errexit

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
JOBS=$(nproc)
readonly ROOT JOBS

say() {
  printf '==> %s\n' "$*" >&2
}

die() {
  printf '%s: %s\n' "${0##*/}" "$*" >&2
  exit 1
}

# For a mistake on the command line.
die_of_usage() {
  printf '%s: %s\nTry "%s --help".\n' "${0##*/}" "$*" "$0" >&2
  exit 2
}

# Prints the running script's first comment, which is its manual.
show_help() {
  sed -n '2,/^$/s/^# \?//p' "$0"
}

# quietly COMMAND...: shows the command's output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) && return
  printf '%s\n' "$output" >&2
  return 1
}

# is_one_of WORD CHOICE...
is_one_of() {
  local word=$1 choice
  for choice in "${@:2}"; do
    [[ $word == "$choice" ]] && return
  done
  return 1
}

has_command() {
  command -v "$1" >/dev/null
}

source "$ROOT/scripts/lib/debian.sh"
source "$ROOT/scripts/lib/cache.sh"
source "$ROOT/scripts/lib/python.sh"
source "$ROOT/scripts/lib/hosts.sh"
source "$ROOT/scripts/lib/arm64.sh"
source "$ROOT/scripts/lib/models.sh"
source "$ROOT/scripts/lib/plugin.sh"
source "$ROOT/scripts/lib/install.sh"
