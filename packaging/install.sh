#!/bin/sh
# Installs pmb on Linux or macOS, in ~/.local/bin or in the folder that PMB_INSTALL_DIR names.
# packaging/installers.py fills in the release.
set -eu

RELEASE='@RELEASE@'
# Each line has an archive's SHA-256 and its name.
ARCHIVES='@ARCHIVES@'

fail() {
  echo "pmb was not installed: $*" >&2
  exit 1
}

# Prints the targets whose builds may run here, the best first.
find_targets() {
  case $(uname -m) in
    x86_64 | amd64) processor=x86_64 ;;
    arm64 | aarch64) processor=aarch64 ;;
    *) fail "there is no build for $(uname -m); build it with cargo" ;;
  esac
  case $(uname -s) in
    Linux)
      if getconf GNU_LIBC_VERSION >/dev/null 2>&1; then echo "$processor-unknown-linux-gnu"; fi
      # This build is static, so it also serves where glibc is too old or in an unusual place.
      echo "$processor-unknown-linux-musl"
      ;;
    Darwin)
      # Under Rosetta, `uname` names the emulated processor.
      if [ "$(sysctl -n hw.optional.arm64 2>/dev/null)" = 1 ]; then processor=aarch64; fi
      echo "$processor-apple-darwin"
      ;;
    *) fail "there is no build for $(uname -s); on Windows, use install.ps1" ;;
  esac
}

download() {
  if command -v curl >/dev/null; then curl -fsSL -o "$2" "$1"; else wget -q -O "$2" "$1"; fi
}

checksum() {
  if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi <"$1" | cut -d ' ' -f 1
}

# Unpacks the first build that runs here into the folder $1. Sets `new` to its program, and `version`.
fetch_build() {
  problem="this release has no build for this system"
  for target in $targets; do
    line=$(echo "$ARCHIVES" | grep -e "-$target.tar.gz") || continue
    archive=${line##* }
    download "$RELEASE/$archive" "$1/archive" || fail "cannot download $RELEASE/$archive"
    [ "$(checksum "$1/archive")" = "${line%% *}" ] || fail "$archive has the wrong checksum; try again"
    tar -xzf "$1/archive" -C "$1"
    new=$1/${archive%.tar.gz}/pmb
    if version=$("$new" --version 2>&1); then return; fi
    problem="$archive does not run here ($version)"
  done
  fail "$problem; build pmb with cargo"
}

# All work is in a function, so that a script which arrives cut short does nothing.
main() {
  targets=$(find_targets)
  folder=${PMB_INSTALL_DIR:-$HOME/.local/bin}
  program=$folder/pmb
  # pmb-ai's `pmb` is a script, and a package manager's is a link.
  if [ -L "$program" ] || [ "$(head -c 2 "$program" 2>/dev/null)" = '#!' ]; then
    fail "$program belongs to another installation; remove that first, or set PMB_INSTALL_DIR"
  fi
  mkdir -p "$folder" || fail "set PMB_INSTALL_DIR to a folder that you can write to"
  scratch=$(mktemp -d "$folder/.pmb-install.XXXXXX") || fail "set PMB_INSTALL_DIR to a folder that you can write to"
  trap 'rm -rf "$scratch"' EXIT
  trap 'exit 1' HUP INT TERM

  fetch_build "$scratch"
  # A rename is one step, so a hook that starts meanwhile runs the old program or the new one.
  mv -f "$new" "$program"

  echo "Installed $version as $program."
  case :$PATH: in
    *:"$folder":*) echo "Now run: pmb setup" ;;
    *) echo "Add $folder to your PATH, and run: pmb setup" ;;
  esac
}

main
