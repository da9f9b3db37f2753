#!/usr/bin/env bash
# Runs pmb's main job on a system that has nothing but the binary, and the C library in the folder LIBRARIES.
#
#   tests/platforms/main-job.sh BINARY [LIBRARIES]
set -euo pipefail

home=$(mktemp -d)
trap 'rm -rf "$home"' EXIT
mkdir "$home/shop"
system=(--unshare-all --proc /proc --dev /dev --tmpfs /tmp --ro-bind "$1" /bin/pmb --bind "$home" /home/dev)
if [ $# -gt 1 ]; then system+=(--ro-bind "$2" /lib64); fi

# expect TEXT ARGUMENT...
expect() {
  local printed
  printed=$(bwrap "${system[@]}" --clearenv --setenv HOME /home/dev --chdir /home/dev/shop /bin/pmb "${@:2}" 2>&1) || true
  if [[ $printed != *"$1"* ]]; then
    echo "main-job.sh: \`pmb ${*:2}\` did not print \"$1\", but: $printed" >&2
    exit 1
  fi
}

lesson="Use pnpm here, never npm"
expect "updated" setup claude-code --no-model
expect "4000" config set hooks.deadline_ms 4000
expect "lesson" learn "$lesson"
expect "$lesson" recall "pnpm or npm?"
echo '{"session_id": "one", "cwd": "/home/dev/shop", "prompt": "should I use npm or pnpm to install lodash here?"}' |
  expect "$lesson" hook auto-recall --host claude-code
client='"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "check", "version": "1"}'
echo "{\"jsonrpc\": \"2.0\", \"id\": 1, \"method\": \"initialize\", \"params\": {$client}}" | expect serverInfo mcp

# Only a binary with a C library can try to load ONNX Runtime.
if [ $# -gt 1 ]; then refusal="install it"; else refusal="is static"; fi
# The worker ends with its input, without waiting for a reply to be ready.
(echo '"a text"' && sleep 3) | expect "$refusal" onnx-worker /home/dev
