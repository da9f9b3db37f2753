#!/usr/bin/env bash
# Runs the tests, after installing what they cannot fetch themselves: Chromium and Firefox.
set -euo pipefail
cd "$(dirname "$0")/.."

if [ -z "${CHROMIUM:-}$(command -v chromium chromium-browser google-chrome || true)" ]; then
  tests/from-apt.sh chromium chromium
fi
if [ -z "${FIREFOX:-}$(command -v firefox-esr firefox || true)" ]; then
  tests/from-apt.sh firefox-esr firefox-esr
fi
cargo test --locked "$@"
