# shellcheck shell=bash
# Puts files in place so that a failure leaves the earlier ones as they were.

# install_tree SOURCE DESTINATION: copies each file to a hidden name beside its place, and renames them only when all
# are whole. A program that is running keeps its old files.
install_tree() (
  source=$1 destination=$2 copies=() places=()
  mkdir -p "$destination" && exec {lock}<"$destination" && flock "$lock" || exit

  trap 'rm -f "${copies[@]}"' EXIT
  shopt -s globstar dotglob
  for file in "$source"/**/*; do
    [[ -d $file && ! -L $file ]] && continue
    place=$destination/${file#"$source"/}
    [[ -d $place ]] && die "$place is a folder, where a file belongs"
    places+=("$place") copies+=("${place%/*}/.${place##*/}.partial")
    mkdir -p "${place%/*}" &&
      cp --no-dereference --preserve=mode --remove-destination "$file" "${copies[-1]}" || exit
  done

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
