#!/usr/bin/env bash
# Tries both ways of installing, outside the checkout: this machine's package in dist, unpacked,
# and go install from a git URL, for which the last commit stands in. It needs Linux.
set -euo pipefail
cd "$(dirname "$0")/.."
checkout=$PWD module=$(go list -m)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

die() {
	echo "test-dist.sh: $*" >&2
	exit 1
}

demo() {
	mkdir -p "$scratch/home"
	(cd "$scratch/home" && env -i HOME="$PWD" "$1" demo --duration 8s --listen 127.0.0.1:0 >rows 2>log) || die "$1 demo failed: $(<"$scratch/home/log")"
	grep -q '"window_end"' "$scratch/home/rows" || die "$1 demo printed no rows"
}

(cd dist && sha256sum --check --quiet SHA256SUMS)
packages=(dist/weir_*_"$(go env GOHOSTARCH)".deb)
root=$scratch/root
dpkg-deb --extract "${packages[0]}" "$root"
weir=$root/usr/bin/weir
if ldd "$weir" >/dev/null 2>&1; then die "the binary is not static"; fi
packaged=$(dpkg-deb --field "${packages[0]}" Version)
[[ $("$weir" version) == "weir v${packaged//\~/-} "* ]] || die "the binary's version is not the package's"
for command in $("$weir" __complete '' 2>/dev/null | sed -n 's/\t.*//p' | grep -vx help); do
	[[ -s $root/usr/share/man/man1/weir-$command.1.gz ]] || die "weir $command has no manual page"
done
bash -n "$root/usr/share/bash-completion/completions/weir"
if command -v systemd-analyze >/dev/null; then
	sed "s|/usr/bin/weir|$weir|" "$root/usr/lib/systemd/system/weir.service" >"$scratch/weir.service"
	complaints=$(systemd-analyze verify --man=no "$scratch/weir.service" 2>&1 | grep weir || true)
	[[ -z $complaints ]] || die "$complaints"
fi
demo "$weir"

git init -q --bare -b main "$scratch/weir.git"
git -C "$scratch/weir.git" fetch -q --update-shallow "$checkout" HEAD:main
(
	cd "$scratch"
	export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="url.file://$scratch/weir.git.insteadOf" GIT_CONFIG_VALUE_0="https://$module" GIT_ALLOW_PROTOCOL=file
	CGO_ENABLED=0 GOPRIVATE=$module GOBIN=$scratch/bin go install -trimpath "$module/cmd/weir@$(git -C "$checkout" rev-parse HEAD)"
)
demo "$scratch/bin/weir"
echo "the package and go install both work"
