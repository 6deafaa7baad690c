#compdef traceconv
# Zsh completion for traceconv @VERSION@.

_traceconv() {
  local command='' result=1
  local -a commands flags
  ((CURRENT > 2)) && command=$words[2]
  # @COMMANDS@

  # The first word is a command or an input.
  if ((CURRENT == 2)) && [[ $PREFIX != -* ]]; then
    _describe -t commands command commands && result=0
  fi
  _arguments -S $flags '*:input:_files' && result=0
  return result
}

_traceconv "$@"
