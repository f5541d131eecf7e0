# shellcheck shell=sh
# The board's side of `npuctl run --target`. npuctl sends this text to sh, followed by calls of its functions.
# It uses only what coreutils, BusyBox and Android's toybox all have. Answers start with "npu", since a login may
# print lines of its own.
#
#   v1/SLOT/current     a link to the version in use. A slot holds the installation, a program or a model.
#   v1/SLOT/ID/         a version, with a .manifest that has a line "DIGEST SIZE NAME" for each file
#   v1/work/ID/         one run: its launch script, pid, status, stats and trace, and in stage/ its new versions
#
# An ID is that of a run, and starts with "on-".

unset CDPATH

answer() {
  echo
  printf 'npu %s\n' "$*"
}

fail() {
  printf '%s\n' "$*" >&2
  exit 1
}

# Sets $size. BusyBox's wc would read the whole file.
measure() {
  # shellcheck disable=SC2012  # Only the columns before the name are used.
  size=$(ls -ln "$1" | { read -r _ _ _ _ bytes _ && echo "$bytes"; })
}

# Lists the files that are as they were installed, without reading them.
list_files() {
  for manifest in */current/.manifest; do
    [ -f "$manifest" ] || continue
    while IFS= read -r line; do
      rest=${line#* }
      file=${manifest%.manifest}${rest#* }
      # shellcheck disable=SC3013  # All these shells have -nt.
      if [ -f "./$file" ] && ! [ "./$file" -nt "./$manifest" ] && measure "./$file" && [ "$size" = "${rest%% *}" ]; then
        answer file "${line%% *} $file"
      fi
    done <"$manifest"
  done
}

has_program() {
  case $1 in
    */*) [ -f "$1" ] ;;
    *) (
      IFS=:
      set -f
      for folder in $PATH; do
        [ -f "$folder/$1" ] && exit
      done
      exit 1
    ) ;;
  esac
}

# survey FOLDER PROGRAM
survey() {
  answer machine "$(uname -m)"
  if has_program "$2"; then answer program; fi
  has_program sha256sum || fail "it has no sha256sum, which verifies the copies"
  case $1 in
    /*) root=$1 ;;
    \~/*) root=$HOME/${1#??} ;;
    ?*) root=$PWD/$1 ;;
    *)
      root=${XDG_CACHE_HOME:-$HOME/.cache}/ggml-npu/board
      if [ -w /data/local/tmp ]; then root=/data/local/tmp/ggml-npu; fi
      ;;
  esac
  { mkdir -p "$root/v1/work" && cd "$root/v1"; } || fail "name another folder with --folder"
  answer root "$PWD"
  for run in work/*; do
    if [ -d "$run" ]; then answer work "${run#work/}"; fi
  done
  list_files
}

# enter ROOT ID: comes before all the calls below.
enter() {
  cd "$1" || exit
  id=$2
  work=work/$id
}

# Removes the versions that are out of use. It leaves them for now if a program that has just started may need one.
prune() {
  [ -z "$(find work/*/launch -mmin -10 2>/dev/null)" ] || return 0
  for version in */on-*; do
    name=${version#*/}
    # shellcheck disable=SC3013  # All these shells have -ef.
    if ! [ -d "work/$name/links" ] && ! [ "$version" -ef "${version%/*}/current" ] && [ "${version%/*}" != work ]; then
      rm -rf "./$version"
    fi
  done
}

# open_work [ID OF AN ABANDONED RUN...]
open_work() {
  for run; do
    rm -rf "work/$run"
  done
  # Copies that were cut off, whichever machine began them
  find work/*/stage -prune -mtime +1 -exec rm -rf {} \; 2>/dev/null
  prune
  mkdir -m 700 "$work" || exit
  answer free "$(df -Pk . 2>/dev/null | { read -r _ && read -r _ _ _ free _ && echo "$free"; })"
}

# make_room FOLDER
make_room() {
  mkdir -p "$work/stage/$1" || exit
}

# reuse OLD NEW. Android allows no hard links.
reuse() {
  ln "./$1" "$work/stage/$2" 2>/dev/null || duplicate "$@"
}

duplicate() {
  cp "./$1" "$work/stage/$2" || exit
}

# verify FILE DIGEST
verify() {
  sum=$(sha256sum <"$work/stage/$1")
  [ "${sum%% *}" = "$2" ] || fail "the copy of ${1#*/} differs from its original"
}

# record SLOT NAME DIGEST SIZE MODE
record() {
  chmod "$5" "$work/stage/$1/$2" || exit
  printf '%s\n' "$3 $4 $2" >>"$work/stage/$1/.manifest" || fail "no space is left for a list of the files"
  sync "$work/stage/$1/$2" "$work/stage/$1/.manifest" 2>/dev/null || sync
}

# try_npuctl SLOT
try_npuctl() {
  LD_LIBRARY_PATH=$PWD/$work/stage/$1/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} \
    "$work/stage/$1/bin/npuctl" --version >/dev/null ||
    fail "the new npuctl does not start there; give --installation one that was built for the board's system"
}

# switch SLOT...: first all that needs space. Then one rename each, which replaces the link or leaves it.
switch() {
  trap '' HUP INT PIPE TERM
  for slot; do
    { mkdir -p "$slot" "$work/links/$slot" && ln -s "$id" "$work/links/$slot/current"; } || exit
  done
  for slot; do
    { mv "$work/stage/$slot" "$slot/$id" && mv -f "$work/links/$slot/current" "$slot/"; } || exit
  done
  rm -rf "$work/stage" "$work/links"
  prune
}

# send_signal NAME. The program may be just about to start, or have ended.
send_signal() {
  for _ in 1 2 3 4 5; do
    if [ -f "$work/status" ]; then return; fi
    if [ -s "$work/pid" ]; then break; fi
    sleep 1
  done
  kill -s "$1" "$(cat "$work/pid")"
}

tell_status() {
  if [ -f "$work/status" ]; then answer status "$(cat "$work/status")"; fi
}

# send_file NAME: its bytes follow the answer.
send_file() {
  if [ -f "$work/$1" ]; then
    measure "$work/$1"
    answer bytes "$size"
    cat "$work/$1"
  fi
}

close_work() {
  if [ -s "$work/pid" ] && ! [ -f "$work/status" ]; then kill "$(cat "$work/pid")" 2>/dev/null; fi
  rm -rf "$work"
}
