#!/usr/bin/env bash
# Copies uPlot from node_modules into the console. With "check", fails if the copy differs instead.
# The directory is not called vendor, since Go leaves those out of a published module.
set -euo pipefail
cd "$(dirname "$0")/../internal/console"

action="cp"
if [[ ${1:-} == check ]]; then action="cmp"; fi
for file in dist/uPlot.iife.min.js:uPlot.iife.min.js dist/uPlot.min.css:uPlot.min.css LICENSE:uPlot.LICENSE.txt; do
	"$action" "node_modules/uplot/${file%%:*}" "static/uplot/${file##*:}"
done
