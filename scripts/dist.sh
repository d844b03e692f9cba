#!/usr/bin/env bash
# Builds static binaries, Debian packages and their checksums into dist.
# VERSION defaults to the commit's tag, and TARGETS to every system that is supported.
set -euo pipefail
cd "$(dirname "$0")/.."
umask 022
export CGO_ENABLED=0
read -ra targets <<<"${TARGETS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64}"

die() {
	echo "dist.sh: $*" >&2
	exit 1
}

# With no tag, later commits must still sort later, and every tagged version after them all.
untagged_version() {
	local last
	last=$(git describe --tags --abbrev=0 --match 'v[0-9]*' 2>/dev/null || echo v0.0.0)
	echo "$last$(TZ=UTC git log -1 --date=format-local:%Y%m%d%H%M%S --format=+%cd.%h 2>/dev/null)"
}

version=${VERSION:-$(git describe --tags --exact-match --match 'v[0-9]*' 2>/dev/null || untagged_version)}
version=${version#v}
[[ $version =~ ^[0-9][0-9A-Za-z.+-]*$ ]] || die "VERSION: '$version' is not a version such as 1.2.0 or 1.2.0-rc.1"
[[ ${targets[*]} != *linux/* ]] || command -v dpkg-deb >/dev/null || die "dpkg-deb not found: install dpkg, or leave Linux out of TARGETS"
export SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct 2>/dev/null || date +%s)}
stamp="-X $(go list -m)/internal/version.stamped=v$version"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# What every architecture's package holds.
lay_out_package() {
	local root=$scratch/common helper=$scratch/weir
	local share=$root/usr/share
	go build -trimpath -tags manpages -ldflags "$stamp" -o "$helper" ./cmd/weir
	mkdir -p "$root"/{DEBIAN,etc/weir,usr/bin,usr/lib/systemd/system} \
		"$share"/{man/man1,doc/weir,bash-completion/completions,zsh/vendor-completions,fish/vendor_completions.d}
	install -m 755 deploy/debian/{postinst,prerm,postrm} "$root/DEBIAN"
	install -m 644 deploy/debian/config.yaml "$root/etc/weir"
	install -m 644 deploy/debian/weir.service "$root/usr/lib/systemd/system"
	echo /etc/weir/config.yaml >"$root/DEBIAN/conffiles"
	"$helper" completion bash >"$share/bash-completion/completions/weir"
	"$helper" completion zsh >"$share/zsh/vendor-completions/_weir"
	"$helper" completion fish >"$share/fish/vendor_completions.d/weir.fish"
	"$helper" manpages "$share/man/man1"
	gzip -9n "$share"/man/man1/*.1
	"$helper" licenses >"$share/doc/weir/copyright"
	cp -R README.md docs "$share/doc/weir"
	chmod -R u=rwX,go=rX "$share"
}

package() {
	local binary=$1 architecture=$2 root=$scratch/$2
	local debian_version=${version//-/\~} # a tilde sorts before the release itself
	[[ -d $scratch/common ]] || lay_out_package
	cp -R "$scratch/common" "$root"
	install -m 755 "$binary" "$root/usr/bin/weir"
	sed -e "s/@VERSION@/$debian_version/" -e "s/@ARCHITECTURE@/$architecture/" -e "s/@SIZE@/$(du -sk "$root" | cut -f1)/" \
		deploy/debian/control >"$root/DEBIAN/control"
	(cd "$root" && find usr -type f | LC_ALL=C sort | xargs md5sum >DEBIAN/md5sums)
	dpkg-deb --root-owner-group -Zxz -z3 --build "$root" "dist/weir_${debian_version}_$architecture.deb" >/dev/null
}

rm -rf dist
mkdir dist
for target in "${targets[@]}"; do
	system=${target%/*} architecture=${target#*/}
	binary=dist/weir_${version}_${system}_$architecture
	[[ $system != windows ]] || binary+=.exe
	echo "building $binary" >&2
	GOOS=$system GOARCH=$architecture go build -trimpath -ldflags "-s -w $stamp" -o "$binary" ./cmd/weir
	[[ $system != linux ]] || package "$binary" "$architecture"
done
cp cmd/weir/licenses.txt dist/LICENSES.txt
checksum=(sha256sum)
command -v sha256sum >/dev/null || checksum=(shasum -a 256)
(cd dist && "${checksum[@]}" -- * >"$scratch/sums")
mv "$scratch/sums" dist/SHA256SUMS
ls -l dist
