#!/usr/bin/env bash
# Runs an Arm program with the libraries in ARM_SYSROOT, so that it can start further Arm programs.
#
# The kernel must know to give those to qemu. It is told so only within a new user namespace, which needs Linux 6.7.
set -euo pipefail

scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
# The journeys clear the environment, so qemu gets its settings as flags.
cat >"$scratch/qemu" <<SCRIPT
#!/bin/sh
program=\$1 name=\$2
shift 2
exec '$(command -v qemu-aarch64)' -cpu neoverse-n1 -L '$ARM_SYSROOT' -0 "\$name" "\$program" "\$@"
SCRIPT
chmod +x "$scratch/qemu"

# The start of an ELF header for AArch64, and the bits of it that count. P passes on the program's own name.
header='\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\xb7\x00'
mask='\xff\xff\xff\xff\xff\xff\xff\x00\xff\xff\xff\xff\xff\xff\xff\xff\xfe\xff\xff\xff'
mkdir "$scratch/formats"
# shellcheck disable=SC2016
unshare --map-root-user --mount bash -ec '
  mount -t binfmt_misc none "$0"
  printf %s "$1" >"$0/register"
  exec "${@:2}"' "$scratch/formats" ":arm64:M::$header:$mask:$scratch/qemu:P" "$@"
