#!/usr/bin/env bash
# Runs the tests, after installing the one thing that they cannot fetch themselves: Chromium.
set -euo pipefail
cd "$(dirname "$0")/.."

if [ -z "${CHROMIUM:-}$(command -v chromium chromium-browser google-chrome || true)" ]; then
  if [ "$(id -u)" = 0 ]; then as_root=(env); else as_root=(sudo); fi
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qqy --no-install-recommends chromium
fi
cargo test --locked "$@"
