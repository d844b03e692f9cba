#!/usr/bin/env bash
# Prints the path of a Python that has the libraries which tests compare weir with, for WEIR_TEST_PYTHON.
# The first run installs them under .cache. Needs Python 3.11 or later, with venv.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
venv=$root/.cache/python
requirements=$root/scripts/python-requirements.txt

if ! cmp -s "$requirements" "$venv/requirements.txt"; then
	python3 -m venv --clear "$venv" >&2
	"$venv/bin/pip" install --quiet --disable-pip-version-check --requirement "$requirements" >&2
	cp "$requirements" "$venv/requirements.txt"
fi
echo "$venv/bin/python"
