#!/bin/bash
# run.sh TARGET SECONDS [LIBFUZZER_OPTION...]: fuzzes one target. `make fuzz` builds what it needs.
set -u

target=$1 seconds=$2 log=build/fuzz/$1.log
shift 2
mkdir -p build/fuzz/findings
export FUZZ_TARGET=$target UBSAN_OPTIONS=${UBSAN_OPTIONS:-halt_on_error=1:print_stacktrace=1}
TIMEFORMAT='%0R s, of which CPU %0U s user and %0S s system'

# The targets have a limit of their own on CPU time, so libFuzzer's on wall time is left high.
# With this many edges, its entropic schedule would take nine tenths of the time.
{ time build/fuzz/fuzzer "build/fuzz/corpus/$target" -max_total_time="$seconds" -max_len=131072 \
  -entropic=0 -print_funcs=0 -timeout=600 -report_slow_units=600 -malloc_limit_mb=512 -close_fd_mask=3 -print_final_stats=1 \
  -artifact_prefix="build/fuzz/findings/$target-" "$@"; } > "$log" 2>&1
status=$?

[ $status = 0 ] || tail -n 80 "$log"
echo "$target: $(sed -n 's/^stat::number_of_executed_units: *//p' "$log") inputs in $(tail -n 1 "$log")"
exit $status
