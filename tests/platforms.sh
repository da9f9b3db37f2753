#!/usr/bin/env bash
# Builds pmb for the other platforms, and tests it as far as an x86-64 Linux machine can.
#
#   tests/platforms.sh [windows] [arm64] [old-glibc] [alpine] [macos]
#
# Without names it takes them all. Needs micromamba, python3, and Debian or Ubuntu for what apt installs.
set -euo pipefail
cd "$(dirname "$0")/.."

all=(windows arm64 old-glibc alpine macos)
tools=$PWD/target/test-cache/platforms
export PATH=$tools/rust/bin:$tools/zig/bin:$PATH CARGO_TARGET_DIR=$PWD/target/platforms
export CARGO_ZIGBUILD_CACHE_DIR=$tools/zig/cache ZIG_GLOBAL_CACHE_DIR=$tools/zig/cache
# conda-forge lacks most targets' standard libraries, and a stable compiler builds one only with this set.
export RUSTC_BOOTSTRAP=1
flags=(--locked --config tests/platforms/cargo.toml)

fail() {
  echo "platforms.sh: $*" >&2
  exit 1
}

# from_conda FOLDER PACKAGE...
from_conda() {
  [ -d "$tools/$1" ] || micromamba create -qy -p "$tools/$1" -c conda-forge "${@:2}"
}

install_compilers() {
  from_conda rust rust=1.95.0 rust-src=1.95.0 sysroot_linux-64=2.17
  if [ ! -x "$tools/zig/bin/cargo-zigbuild" ]; then
    python3 -m venv "$tools/zig"
    "$tools/zig/bin/pip" install --quiet cargo-zigbuild==0.24.1 ziglang==0.15.2
  fi
}

# test_with PLATFORM COMMAND... gives the tests' filters to a command that is like `cargo test`.
test_with() {
  local journeys skipped
  mapfile -t journeys < <(grep '^[a-z]' tests/platforms/journeys.txt)
  mapfile -t skipped < <(grep -h '^[a-z]' tests/platforms/skipped{,-"$1"}.txt | sed 's/^/--skip=/')
  "${@:2}" --lib -- "${skipped[@]}"
  "${@:2}" --test journeys -- "${journeys[@]}" "${skipped[@]}"
}

windows() (
  tests/from-apt.sh wine wine wine64
  tests/from-apt.sh x86_64-w64-mingw32-gcc gcc-mingw-w64-x86-64-win32
  export WINEPREFIX=$tools/wine/prefix WINEPATH=$tools/wine/bin WINEDEBUG=-all LC_ALL=C.UTF-8
  # Wine must not fetch Mono or Gecko, add menu entries, or link its folders to the user's.
  export WINEDLLOVERRIDES=mscoree,mshtml,winemenubuilder.exe=
  mkdir -p "$WINEPATH"
  [ -d "$WINEPREFIX" ] || HOME=$tools/wine wineboot --init
  # Drive Z is a link to the whole disk. A linter would follow it, so it is there only while the tests run.
  ln -sfn / "$WINEPREFIX/dosdevices/z:"
  trap 'rm "$WINEPREFIX/dosdevices/z:"' EXIT
  # Git writes Unix paths into a worktree, and Wine finds those only from that drive.
  wine reg add 'HKCU\Environment' /v TMP /d 'Z:\tmp' /f >/dev/null
  local random=$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll
  [ -f "$random" ] || x86_64-w64-mingw32-gcc -shared -o "$random" tests/platforms/bcryptprimitives.def
  for program in git tar cp; do
    x86_64-w64-mingw32-gcc -Wall -Werror -municode -o "$WINEPATH/$program.exe" tests/platforms/unix_program.c
  done
  export CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER=wine
  test_with windows cargo test "${flags[@]}" -Zbuild-std --target x86_64-pc-windows-gnu
)

# This is built like the release, and runs on glibc 2.17 itself.
arm64() (
  tests/from-apt.sh qemu-aarch64 qemu-user
  from_conda arm-glibc sysroot_linux-aarch64=2.17
  export ARM_SYSROOT=$tools/arm-glibc/aarch64-conda-linux-gnu/sysroot
  export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER=$PWD/tests/platforms/with-qemu.sh
  test_with arm64 cargo-zigbuild test "${flags[@]}" -Zbuild-std --target aarch64-unknown-linux-gnu.2.17
)

old-glibc() {
  tests/from-apt.sh bwrap bubblewrap
  cargo-zigbuild zigbuild "${flags[@]}" --target x86_64-unknown-linux-gnu.2.17
  tests/platforms/main-job.sh "$CARGO_TARGET_DIR/x86_64-unknown-linux-gnu/debug/pmb" \
    "$tools/rust/x86_64-conda-linux-gnu/sysroot/lib64"
}

alpine() {
  tests/from-apt.sh bwrap bubblewrap
  # A standard library that is built here lacks musl's start files, so zig's are linked.
  cargo-zigbuild rustc "${flags[@]}" -Zbuild-std --target x86_64-unknown-linux-musl --bin pmb -- -C link-self-contained=no
  tests/platforms/main-job.sh "$CARGO_TARGET_DIR/x86_64-unknown-linux-musl/debug/pmb"
}

# Linking needs the frameworks of Apple's SDK, which is licensed only for Apple's machines.
macos() {
  cargo-zigbuild check "${flags[@]}" -Zbuild-std --target aarch64-apple-darwin --target x86_64-apple-darwin
}

[ $# -gt 0 ] || set -- "${all[@]}"
for platform in "$@"; do
  [[ " ${all[*]} " == *" $platform "* ]] || fail "there is no platform $platform; choose from: ${all[*]}"
done
install_compilers
for platform in "$@"; do
  "$platform"
  echo "$platform: ok"
done
