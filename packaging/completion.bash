# Bash completion for traceconv @VERSION@. It does not need the bash-completion package.

_traceconv() {
  local word=$2 previous=$3 command='' commands=()
  local -A flags # What each offers as its value; empty if it takes none.
  ((COMP_CWORD > 1)) && command=${COMP_WORDS[1]}
  # @COMMANDS@

  # Bash splits --to=json into three words.
  [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
  [[ $word == = ]] && word=''
  local offer=${previous:+${flags[$previous]-}}

  COMPREPLY=()
  case $offer in
    nothing) ;;
    files) compopt -o default ;;
    folders) compopt -o dirnames ;;
    words*) mapfile -t COMPREPLY < <(compgen -W "${offer#words}" -- "$word") ;;
    *)
      if [[ $word == -* ]]; then
        mapfile -t COMPREPLY < <(compgen -W "${!flags[*]}" -- "$word")
        return
      fi
      compopt -o default
      # The first word is a command or an input.
      ((COMP_CWORD == 1)) && mapfile -t COMPREPLY < <(compgen -W "${commands[*]}" -- "$word")
      if ((${#COMPREPLY[@]})); then
        compopt -o filenames
        mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$word")
      fi
      ;;
  esac
}

complete -F _traceconv traceconv
