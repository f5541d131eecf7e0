# shellcheck shell=bash
# Completion of npuctl for bash. npuctl itself says what may come next.

_npuctl() {
  # bash cuts words at =, : and @, and they are joined again here.
  local line=${COMP_LINE:0:COMP_POINT} words=() word candidate
  for word in "${COMP_WORDS[@]:0:COMP_CWORD+1}"; do
    [[ ${#words[@]} == 0 || $line == [[:blank:]]* ]] && words+=("")
    line=${line#"${line%%[![:blank:]]*}"}
    words[-1]+=${line:0:${#word}}
    line=${line:${#word}}
  done

  COMPREPLY=()
  while IFS=$'\t' read -r candidate _; do
    case $candidate in
      :files) compopt -o default ;;
      :programs)
        compopt -o default
        [[ $2 == */* ]] || mapfile -t COMPREPLY < <(compgen -c -- "$2")
        ;;
      *) COMPREPLY+=("${candidate:${#words[-1]}-${#2}}") ;;
    esac
  done < <("${1/#\~\//$HOME/}" __complete "${words[@]:1}" 2>/dev/null)
}

complete -F _npuctl npuctl
