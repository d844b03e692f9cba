#!/usr/bin/env bash
# Gathers the licences and notices of everything in the binary into cmd/weir/licenses.txt.
# With "check", it fails if that file is out of date instead.
set -euo pipefail
cd "$(dirname "$0")/.."
export LC_ALL=C CGO_ENABLED=0
target=cmd/weir/licenses.txt
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# show NAME FILE prints a text once, and after that only says whose it is.
show() {
	local sum
	sum=$(tr -d '[:space:]' <"$2" | cksum | tr ' ' -)
	printf '\n======== %s\n\n' "$1"
	if [[ -f $scratch/$sum ]]; then
		echo "The same text as for $(<"$scratch/$sum")."
	else
		echo "$1" >"$scratch/$sum"
		tr -d '\r' <"$2"
	fi
}

# A package can have a licence of its own, so every directory from it up to its module's is searched.
find_files() {
	for system in linux darwin windows; do
		GOOS=$system go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}}|{{.Dir}}|{{$.Dir}}{{end}}{{end}}' ./cmd/weir
	done | sort -u | while IFS='|' read -r module root dir; do
		found=
		while [[ $dir == "$root"* ]]; do
			while read -r file; do
				echo "$module${file#"$root"}|$file"
				found=yes
			done < <(find "$dir" -maxdepth 1 -type f \( -iname 'licen[sc]e*' -o -iname 'copying*' -o -iname 'notice*' -o -iname 'patents*' \) ! -name '*.go')
			dir=${dir%/*}
		done
		if [[ -z $found ]]; then
			echo "licenses.sh: $module has no licence file" >&2
			exit 1
		fi
	done | sort -u -t'|' -k1,1
}

find_files >"$scratch/files"
# Some distributions of Go move its LICENSE. The Go project's modules have the same.
go_license=$(go list -m -f '{{.Dir}}' golang.org/x/text)/LICENSE
{
	echo "The licence of weir, and then the licences and notices of the software that its binary contains."
	show weir LICENSE
	show "Go's runtime and standard library" "$go_license"
	show "uPlot, in the console" internal/console/static/uplot/uPlot.LICENSE.txt
	while IFS='|' read -r name file; do
		show "$name" "$file"
	done <"$scratch/files"
} >"$scratch/all"

if [[ ${1:-} != check ]]; then
	cp "$scratch/all" "$target"
elif ! cmp -s "$scratch/all" "$target"; then
	echo "licenses.sh: $target is out of date; run make licenses" >&2
	exit 1
fi
