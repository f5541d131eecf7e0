# shellcheck shell=bash
# Puts files in place so that a failure leaves the earlier ones as they were.

# install_tree SOURCE DESTINATION: copies each file to a hidden name beside its place, and renames them only when all
# are whole. A program that is running keeps its old files.
install_tree() (
  source=$1 destination=$2 copies=() places=()
  mkdir -p "$destination" && exec {lock}<"$destination" && flock "$lock" || exit

  trap 'rm -f "${copies[@]}"' EXIT
  while IFS= read -r -d '' file; do
    place=$destination/$file
    [[ -d $place ]] && die "$place is a folder, where a file belongs"
    places+=("$place") copies+=("${place%/*}/.${place##*/}.partial")
    mkdir -p "${place%/*}" &&
      cp --no-dereference --preserve=mode --remove-destination "$source/$file" "${copies[-1]}" || exit
  done < <(find "$source" -not -type d -printf '%P\0')
  wait $! || exit

  trap '' HUP INT QUIT TERM
  for index in "${!places[@]}"; do
    mv --force --no-target-directory "${copies[index]}" "${places[index]}" || exit
  done
)

# Sets STAGE to an empty folder in build/, which goes when the script ends.
make_stage() {
  STAGE=$(mktemp --directory "$ROOT/build/stage.XXXXXX")
  trap 'rm -rf "$STAGE"' EXIT
}
