#!/bin/sh
# Holds src/ to the rules of docs/internals/architecture.md that no compiler checks.
set -eu
status=0

# forbid RULE: fails if any lines come in on standard input.
forbid() {
  ! sed 's/^/  /' | grep . || { echo "$1" >&2; return 1; }
}

# Prints the beginnings of the paths that a folder may include, besides its own.
allowed() {
  graphs="base/ tensor/ ir/ ops/"
  case $1 in
  base) ;;
  cli) echo base/ ;;
  tensor) echo base/ ;;
  formats) echo base/ tensor/ ;;
  data) echo base/ tensor/ formats/ ;;
  ir) echo base/ tensor/ ;;
  ops | exec) echo "$graphs" ;;
  gl | passes) echo "$graphs" exec/ ;;
  targets) echo "$graphs" passes/ ;;
  keras) echo "$graphs" formats/ ;;
  readers) echo "$graphs" formats/ keras/ passes/match.h passes/control/scan.h ;;
  writers) echo "$graphs" formats/ keras/ passes/target.h targets/targets.h ;;
  check) echo "$graphs" formats/ keras/ readers/ passes/target.h targets/targets.h ;;
  verify) echo "$graphs" formats/ exec/ passes/ data/ ;;
  quantize) echo "$graphs" formats/ exec/ passes/ data/ verify/ ;;
  loader) echo "$graphs" formats/ exec/ passes/ data/ verify/ writers/ targets/targets.h ;;
  driver) echo "$graphs" formats/ exec/ gl/ passes/ readers/ writers/ check/ data/ verify/ \
    quantize/ loader/ targets/targets.h ;;
  esac
}

for folder in $(ls src); do
  paths=$(echo "$folder/" $(allowed "$folder") | tr ' ' '|')
  # The builder infers types as it goes, so it alone in ir/ lies above ops/.
  grep -rnE '^#include "[a-z]+/' "src/$folder" | grep -vE "#include \"($paths)|^src/ir/build/.*\"ops/" |
    forbid "src/$folder may include only: $paths" || status=1
done
grep -rn '#include "tf2js.h"' src | grep -vE '^src/(cli|driver)/' |
  forbid "only src/cli and src/driver include tf2js.h" || status=1
grep -rniE 'tf\.?js|tensorflow\.js|wasm|webgl|webgpu' src/tensor src/ir src/ops src/exec src/gl src/passes |
  grep -v '^src/ops/.*wasm_\(simd128\|relaxed_simd\|[fi]32x4\|v128\)' | forbid "what is known of TF.js belongs in src/targets/tfjs" || status=1
grep -rnE '\b(printf|puts|putchar|perror|exit)\(|\bstd(out|err)\b' src --include='*.c' |
  grep -vE '^src/(cli/|base/alloc\.c)' | forbid "only src/cli prints or exits" || status=1
grep -rnE '"([^"]*[ (])?--[a-z%]' src | grep -vE '^src/cli/|#define MARK ' |
  forbid "only src/cli spells a flag; see src/base/mention.h" || status=1
# An op that the table lacks has nothing but its name.
grep -rnE '\b(is_one_of|starts_with|ends_with|strstr|streq|strn?cmp)\([^"]*\bop_name\b[^"]*"' src |
  grep -v OP_Unknown | forbid "test an op's traits or its enum, not its spelling; see src/ir/op.h" || status=1
grep -rhoE '^(static |const |typedef )*struct \w+ \{' src | sed 's/.*struct/struct/' | sort | uniq -d |
  forbid "these struct tags are defined twice" || status=1
exit $status
