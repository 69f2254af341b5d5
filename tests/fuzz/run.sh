#!/bin/bash
# run.sh FOLDER TARGET SECONDS: fuzzes one target, from its seeds and from what earlier runs left in the folder.
set -euo pipefail
folder=$1 target=$2 seconds=$3
corpus=$folder/corpus/$target
log=$folder/$target.log
longest=4096
[ "$target" != history-file ] || longest=65536

# A seed is one line, with printf's escapes.
mkdir -p "$corpus"
number=0
while IFS= read -r seed; do
    number=$((number + 1))
    printf '%b' "$seed" >"$corpus/seed-$number"
done <"$(dirname "$0")/seeds/$target.txt"

if ! PMUD_SIM_MACHINE=$folder/machine.json "$folder/fuzz-$target" -max_total_time="$seconds" -max_len=$longest -timeout=60 \
    -print_final_stats=1 -artifact_prefix="$folder/$target-" "$corpus" >"$log" 2>&1; then
    tail -n 80 "$log"
    exit 1
fi
echo "fuzz $target: $(sed -n 's/^stat::number_of_executed_units: *//p' "$log") inputs in $seconds s, no finding"
