#!/bin/sh
# A test of the kind that automake runs: it starts 20 small processes, three of which are the program in $1.
set -e
work=$(mktemp -d)
name=$(basename "$1")
for number in $(seq "$2" $(($2 + 2))); do
  "$1" "$number" | sed "s/^/$name: /" > "$work/$number.out"
done
cat "$work"/*.out | sort > "$work/sorted"
test "$(wc -l < "$work/sorted")" -eq 3
grep -q "^$name: " "$work/sorted"
cp "$work/sorted" "$work/copy"
cmp "$work/sorted" "$work/copy"
cut -d ' ' -f 2 "$work/copy" | tr '\n' ' ' | head -c 100
rm -r "$work"
