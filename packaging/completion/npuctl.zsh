#compdef npuctl
# Completion of npuctl for zsh. npuctl itself says what may come next.

local -a lines
lines=(${(f)"$(${(Q)words[1]/#\~\//$HOME/} __complete "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)"})

case $lines[1] in
  :files)
    compset -P '--[^=]#='
    _files
    ;;
  :programs) _command_names -e ;;
  *)
    lines=("${(@)${(@)lines//:/\\:}/$'\t'/:}")
    _describe npuctl lines
    ;;
esac
