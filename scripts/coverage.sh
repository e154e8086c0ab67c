#!/bin/sh
# coverage.sh LEAST_PERCENT OBJECT...: names the files with the most lines that never ran, and fails
# if the total is too low. To see those lines: gcov --stdout OBJECT | grep '#####'
set -eu

least=$1
shift
gcov --no-output "$@" | awk -v least="$least" '
  /^File / { file = substr($2, 2, length($2) - 2) }
  /^Lines executed/ && file ~ /^src\// {
    split($2, percent, /[:%]/)
    missed = int($4 * (100 - percent[2]) / 100 + 0.5)
    all += $4
    ran += $4 - missed
    printf "%5d of %4d lines never ran in %s\n", missed, $4, file | "sort -rn | sed 20q"
  }
  /^(Lines executed|No executable)/ { file = "" }
  END {
    close("sort -rn | sed 20q")
    total = all ? 100 * ran / all : 0
    printf "%.1f%% of the %d lines in src/ ran; %d%% must\n", total, all, least
    exit total < least
  }'
