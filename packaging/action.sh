#!/bin/bash
# The step of action.yml, whose inputs come in the environment.
set -euo pipefail

# A job's later steps find the program installed.
home=$RUNNER_TEMP/tf2js
if [ -n "$PACKAGE" ]; then
  program=$home/node_modules/.bin/tf2js
  [ -e "$program" ] || npm install --prefix "$home" --no-audit --no-fund "$PACKAGE"
elif [ "$RUNNER_OS" = Linux ]; then
  program=$home/build/tf2js
  [ -e "$program" ] || make --silent -C "$GITHUB_ACTION_PATH" BUILD="$home/build" setup "$program"
else
  echo "tf2js: on $RUNNER_OS, set the input 'package' to the file that 'make npm' builds" >&2
  exit 2
fi

case $REQUIRE_VERIFY in
true) words=(--require-verify) ;;
false) words=() ;;
*)
  echo "tf2js: the input 'require-verify' takes true or false" >&2
  exit 2
  ;;
esac
# xargs splits and unquotes as a shell does, but expands and runs nothing.
split=$(xargs printf '%s\n' <<< "$OPTIONS")
while IFS= read -r word; do
  [ -z "$word" ] || words+=("$word")
done <<< "$split"

report=$(mktemp "$home/report-XXXXXX")
echo "report=$report" >> "$GITHUB_OUTPUT"
"$program" convert "$MODEL" "$OUT_DIR" --json ${words[@]+"${words[@]}"} > "$report"
jq -r '"verified=\(.verified)\nmax-error=\(.max_error)\ndownload-bytes=\(.download_bytes)"' "$report" |
  tee -a "$GITHUB_OUTPUT"

# Ops that the conversion was allowed to keep are no fault.
allowed=()
for ((i = 0; i < ${#words[@]}; i++)); do
  case ${words[i]} in
  --allow-op) allowed+=("${words[i]}" "${words[i + 1]}") ;;
  --allow-op=* | --allow-unknown-ops) allowed+=("${words[i]}") ;;
  esac
done
"$program" check "$OUT_DIR" ${allowed[@]+"${allowed[@]}"}
