#!/usr/bin/env bash
# Runs the tests, after installing the one thing that they cannot fetch themselves: Chromium.
set -euo pipefail
cd "$(dirname "$0")/.."

if [ -z "${CHROMIUM:-}$(command -v chromium chromium-browser google-chrome || true)" ]; then
  tests/from-apt.sh chromium chromium
fi
cargo test --locked "$@"
