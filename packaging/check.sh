#!/usr/bin/env bash
# Installs pmb by each route into a scratch home, and runs its main job there. For Linux and macOS.
#
#   packaging/check.sh BINARY [--cargo]
#
# --cargo adds the two routes that compile: from the last commit, and from the `cargo package` archive.
# They share CARGO_TARGET_DIR, if it is set. With PMB_MODEL_DIR set, recall uses the models in that folder.
set -euo pipefail

fail() {
  echo "check.sh: ${route:+$route: }$*" >&2
  exit 1
}

route=
[[ -x ${1-} && $# -le 2 && ${2---cargo} == --cargo ]] || fail "usage: packaging/check.sh BINARY [--cargo]"
binary=$(realpath "$1")
with_cargo=${2-}
repo=$(cd "$(dirname "$0")/.." && pwd -P)
target=$(rustc --print host-tuple)
models=${PMB_MODEL_DIR:+$(realpath "$PMB_MODEL_DIR")}
scratch=$(realpath "$(mktemp -d)")
trap 'rm -rf "$scratch"' EXIT
mkdir -p "${CARGO_TARGET_DIR:=$scratch/target}"
CARGO_TARGET_DIR=$(realpath "$CARGO_TARGET_DIR")
export CARGO_TARGET_DIR
cd "$scratch"

python3 -m venv tools
python=$scratch/tools/bin/python
node_folder=$(dirname "$(node --print process.execPath)")
lesson="Use pnpm here, never npm"

# The space and the Cyrillic letters must survive the quoting of the hook commands.
begin() {
  route=$1
  home="$scratch/$route дом"
  prefix=$home/prefix
  mkdir -p "$home/project"
}

as_user() {
  (cd "$home/project" &&
    env -i HOME="$home" PATH="$prefix/bin:$node_folder:/usr/bin:/bin" PMB_MODEL_DIR="$models" "$@")
}

# expect TEXT COMMAND...
expect() {
  local printed
  printed=$(as_user "${@:2}") || fail "\`${*:2}\` failed"
  [[ $printed == *"$1"* ]] || fail "\`${*:2}\` did not print \"$1\", but: $printed"
}

# A lesson is injected once in a session, so each prompt starts another.
prompt() {
  printf '{"hook_event_name": "UserPromptSubmit", "session_id": "%s", "cwd": "%s", "prompt": "%s"}' \
    "$1" "$home/project" "should I use npm or pnpm to install lodash here?"
}

# Prints the prompt hook's command, once every hook is seen to name a native binary of this installation.
prompt_hook() {
  "$python" - "$home/.claude/settings.json" "$prefix" <<'PYTHON'
import json, shlex, sys
from pathlib import Path

hooks = json.loads(Path(sys.argv[1]).read_bytes())["hooks"]
for handler in (handler for groups in hooks.values() for group in groups for handler in group["hooks"]):
    program = Path(shlex.split(handler["command"])[0])
    if not program.is_relative_to(sys.argv[2]) or program.read_bytes()[:4] not in (b"\x7fELF", b"\xcf\xfa\xed\xfe"):
        sys.exit(f"{program} is not the installed native binary")
print(hooks["UserPromptSubmit"][0]["hooks"][0]["command"])
PYTHON
}

check_hook() {
  local command
  command=$(prompt_hook) || fail "the hooks name the wrong program"
  prompt "$1" | expect "$lesson" sh -c "$command"
}

check_main_job() {
  as_user pmb learn "$lesson" >/dev/null
  expect "$lesson" pmb recall "pnpm or npm?"
  as_user pmb connect claude-code >/dev/null
  check_hook installed
  if as_user pmb no-such-command 2>/dev/null; then fail "a failure's status is lost"; fi
}

check_old_names() {
  expect "$lesson" pmb-ai recall "pnpm or npm?"
  prompt old-names | expect "$lesson" pmb-hook prepare-context
  expect "pmb chat" pmb-chat --help
  local client='"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "check", "version": "1"}'
  echo "{\"jsonrpc\": \"2.0\", \"id\": 1, \"method\": \"initialize\", \"params\": {$client}}" |
    expect serverInfo pmb-mcp
}

# Both install the packages in the folder $1, and ask no registry.
install_wheel() {
  [[ -d $prefix ]] || "$python" -m venv "$prefix"
  as_user pip install --quiet --disable-pip-version-check --no-index --upgrade "$1"/*.whl
}

install_npm() {
  as_user "$(command -v npm)" install --global --prefix "$prefix" --offline --loglevel=error "$1"/*.tgz >/dev/null
}

"$python" -m pip install --quiet --disable-pip-version-check --requirement "$repo/packaging/requirements.txt"
"$python" "$repo/packaging/build.py" "$binary" "$target" --only wheel npm --out older --version 0.0.0
"$python" "$repo/packaging/build.py" "$binary" "$target" --only wheel npm --out current

for kind in wheel npm; do
  begin "$kind"
  "install_$kind" "$scratch/older"
  check_main_job
  "install_$kind" "$scratch/current"
  check_hook upgraded
  check_old_names
  echo "$route: ok"
done

if [[ $with_cargo ]]; then
  begin cargo-git
  # In a shared folder, cargo would take a build of the working tree for one of the commit.
  cargo clean --quiet --release --package pmb --manifest-path "$repo/Cargo.toml"
  cargo install --locked --root "$prefix" --git "file://$repo" pmb
  check_main_job
  echo "$route: ok"

  begin cargo-package
  cargo package --locked --allow-dirty --no-verify --manifest-path "$repo/Cargo.toml" --target-dir packed
  archive=$(echo packed/package/pmb-*.crate)
  (($(wc -c <"$archive") < 10000000)) || fail "the archive is over the 10 MB that crates.io takes"
  mkdir unpacked
  tar -xzf "$archive" -C unpacked --strip-components=1
  cargo install --locked --root "$prefix" --path unpacked
  check_main_job
  echo "$route: ok"
fi
