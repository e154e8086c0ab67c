# bash completion for tf2js. Where it offers nothing, bash offers file names.

_tf2js() {
  local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]}
  local command='' entry offers=() known
  local commands=(
@COMMANDS@
  )

  for entry in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    [[ -z $command && " ${commands[*]} " == *" $entry "* ]] && command=$entry
  done
  case $command in
@OPTIONS@
  esac

  # bash splits --to=graph into three words.
  if [[ $word == = ]]; then
    word=
  elif [[ $before == = ]]; then
    before=${COMP_WORDS[COMP_CWORD - 2]}
  fi

  if [[ $word == -* ]]; then
    offers=("${known[@]%%=*}")
  elif [[ -z $command ]]; then
    offers=("${commands[@]}")
  fi
  for entry in "${known[@]}"; do
    if [[ $entry =~ ^"$before"=([a-z0-9]+(\|[a-z0-9]+)+)$ ]]; then
      offers=("${BASH_REMATCH[1]//|/ }")
    fi
  done
  COMPREPLY=()
  while read -r entry; do
    COMPREPLY+=("$entry")
  done < <(compgen -W "${offers[*]}" -- "$word")
}

complete -o default -F _tf2js tf2js
