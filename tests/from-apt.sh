#!/usr/bin/env bash
# Installs Debian or Ubuntu packages, unless the program or file that shows them to be there is found.
#
#   tests/from-apt.sh PROGRAM_OR_FILE PACKAGE...
set -euo pipefail

if command -v "$1" >/dev/null || [[ $1 == /* && -e $1 ]]; then exit; fi
if [ "$(id -u)" = 0 ]; then as_root=(env); else as_root=(sudo); fi
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qqy --no-install-recommends "${@:2}"
