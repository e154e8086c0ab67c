#compdef tf2js

local -a known subcommands=(
@COMMANDS@
)

case $words[2] in
@OPTIONS@
esac

if (( CURRENT > 2 )); then
  shift words
  (( CURRENT-- ))
  _arguments -S $known '*:file:_files'
elif [[ $PREFIX == -* ]]; then
  _arguments $known
else
  _describe command subcommands
fi
