#!/bin/sh
# Includes point one way: a folder of src/ may use only the folders that its line names.
set -eu

allowed() {
  case $1 in
  base) echo "" ;;
  tensor) echo base ;;
  formats) echo base tensor ;;
  ir) echo base tensor ops ;;
  ops) echo base tensor ir ;;
  data) echo base tensor formats ;;
  exec | targets) echo base tensor ir ops ;;
  gl) echo base tensor ir ops exec ;;
  readers) echo base tensor ir ops formats ;;
  passes) echo base tensor ir ops exec targets ;;
  check) echo base tensor ir ops formats readers targets ;;
  writers) echo base tensor ir ops formats readers targets ;;
  verify) echo base tensor ir ops formats exec targets passes data ;;
  quantize) echo base tensor ir ops formats exec targets passes data verify ;;
  loader) echo base tensor ir formats targets passes data writers ;;
  cli) ls src ;;
  esac
}

status=0
for folder in $(ls src); do
  names=$(echo "$folder" $(allowed "$folder") | tr ' ' '|')
  if grep -rnE '^#include "[a-z]+/' "src/$folder" | grep -vE "#include \"($names)/"; then
    echo "src/$folder may include only: $names" >&2
    status=1
  fi
done
if grep -rnE '\b(printf|puts|putchar|perror)\(|\bstd(out|err)\b' src --include='*.c' |
  grep -vE '^src/(cli/|base/alloc\.c)'; then
  echo "only src/cli prints" >&2
  status=1
fi
exit $status
