#!/usr/bin/env bash
# Reports on the recording that ships with the project, and writes a page of it into the build folder given.
set -euo pipefail
input=(-f -i tests/data/demo/perf.data --symfs tests/data/demo)
"$1/perfly" report --stdio -g graph,2 "${input[@]}" | cat
"$1/perfly" view --no-open "${input[@]}" -o "$1/demo.html"
