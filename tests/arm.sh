#!/usr/bin/env bash
# Checks the Arm kernels against the portable one under qemu, and counts the instructions that each needs.
# Needs micromamba, and Debian or Ubuntu for what apt installs.
set -euo pipefail
cd "$(dirname "$0")/.."

target=aarch64-unknown-linux-gnu
tools=$PWD/target/test-cache/arm
program=$tools/kernels
tests/from-apt.sh qemu-aarch64 qemu-user
tests/from-apt.sh aarch64-linux-gnu-gcc gcc-aarch64-linux-gnu libc6-dev-arm64-cross
# A standard library fits only the compiler of its own version, so both come from conda-forge.
[ -d "$tools/lib/rustlib/$target" ] ||
  micromamba create -qy -p "$tools" -c conda-forge rust=1.94.0 "rust-std-$target=1.94.0"
"$tools/bin/clippy-driver" --edition 2024 -O -D warnings --target "$target" -C linker=aarch64-linux-gnu-gcc \
  -o "$program" tests/arm/kernels.rs

emulate() {
  qemu-aarch64 -L /usr/aarch64-linux-gnu "$@"
}

# Each processor must be given the best kernel that it can run, and no better one.
for expected in cortex-a53:Portable neoverse-n1:Dotprod max:I8mm; do
  kernels=$(emulate -cpu "${expected%:*}" "$program")
  echo "${expected%:*}: $kernels"
  [[ $kernels == *"${expected#*:})]" ]]
done

# qemu logs a line for each instruction, and the difference of two runs leaves out the program's start.
instructions() {
  PMB_KERNEL=$1 emulate -cpu max -singlestep -d exec,nochain -D /dev/stdout "$program" "$2" | wc -l
}
for kernel in portable dotprod i8mm; do
  echo "$kernel: $(($(instructions "$kernel" 2) - $(instructions "$kernel" 1))) instructions a tile"
done
