#!/bin/sh
# Run every experiment on the survey's findings: run.sh FOLDER [--quick] [--jobs N]
set -eu
results=${1:?name a folder for the results}
shift
here=$(dirname "$0")
case " $* " in
*" --quick "*) ;;
*) [ -n "${LIANG_DATA:-}" ] || { export LIANG_DATA="$PWD/liang-data"; python "$here/liang_data.py"; } ;;
esac
for file in "$here"/*.toml; do
    dsmt experiment "$file" -o "$results/$(basename "$file" .toml)" --work "$results/work" "$@"
done
