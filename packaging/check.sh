#!/usr/bin/env bash
# Installs pmb by each route into a scratch home, and runs its main job there. For Linux and macOS.
#
#   packaging/check.sh BINARY [--cargo]
#
# Three routes are tried only if their program is on the PATH: the PowerShell installer (pwsh), with this machine's
# binary in place of Windows', the Homebrew formula (ruby), without Homebrew itself, and cargo-binstall.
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
servers=()
# A hook's background process may still be writing, and stops when it finds its store gone.
trap '((${#servers[@]} == 0)) || kill "${servers[@]}"; rm -rf "$scratch" 2>/dev/null || { sleep 5; rm -rf "$scratch"; }' EXIT
mkdir -p "${CARGO_TARGET_DIR:=$scratch/target}"
CARGO_TARGET_DIR=$(realpath "$CARGO_TARGET_DIR")
export CARGO_TARGET_DIR
cd "$scratch"

python3 -m venv tools
python=$scratch/tools/bin/python
node_folder=$(dirname "$(node --print process.execPath)")
package=pmb-memory
version=$(sed -n 's/^version = "\(.*\)"/\1/p' "$repo/Cargo.toml")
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

# No route downloads the model.
setup=(setup claude-code)
[[ $models ]] || setup+=(--no-model)

check_main_job() {
  expect "Restart your agent" pmb "${setup[@]}"
  as_user pmb learn "$lesson" >/dev/null
  expect "$lesson" pmb recall "pnpm or npm?"
  check_hook installed
  if as_user pmb no-such-command 2>/dev/null; then fail "a failure's status is lost"; fi
}

check_other_names() {
  expect "$lesson" "$package" recall "pnpm or npm?"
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

"$python" -m pip install --quiet --disable-pip-version-check --requirement "$repo/packaging/requirements.txt" uv
"$python" "$repo/packaging/build.py" "$binary" "$target" --only wheel npm --out older --version 0.0.0
"$python" "$repo/packaging/build.py" "$binary" "$target" --out current

for kind in wheel npm; do
  begin "$kind"
  "install_$kind" "$scratch/older"
  check_main_job
  "install_$kind" "$scratch/current"
  check_hook upgraded
  check_other_names
  echo "$route: ok"
done

# npx and uvx keep the binary in a cache, and the hooks must outlive that. check_runner CACHE COMMAND...
check_runner() {
  prefix=$home/.pmb
  expect "ran from a cache" "${@:2}" "${setup[@]}"
  as_user "${@:2}" learn "$lesson" >/dev/null
  rm -r "${home:?}/$1"
  check_hook installed
  echo "$route: ok"
}

begin npx
check_runner .npm "$(command -v npx)" --yes --offline --loglevel=error --package "$scratch/current/$package-$version.tgz" \
  --package "$(echo "$scratch/current/$package"-[a-z]*.tgz)" "$package"

begin uvx
check_runner .cache/uv "$scratch/tools/bin/uvx" --quiet --offline --python "$python" \
  --no-index --find-links "$scratch/current" "$package"

# The other routes download from a release on loopback, laid out as on GitHub. Its archives for other systems have
# a script that prints their target, which shows whether a route picks the right one.
release=$scratch/site/releases/download/v$version
mkdir -p "$release"
cp current/*.tar.gz "$release"
for other in {x86_64,aarch64}-{unknown-linux-gnu,unknown-linux-musl,apple-darwin,pc-windows-msvc}; do
  stem=$package-$version-$other
  mkdir "$stem"
  printf '#!/bin/sh\necho %s\n' "$other" >"$stem/pmb"
  chmod +x "$stem/pmb"
  if [[ $other == *windows* ]]; then
    mv "$stem/pmb" "$stem/pmb.exe"
    if [[ $other == x86_64-* ]]; then cp "$binary" "$stem/pmb.exe"; fi
    "$python" -m zipfile --create "$release/$stem.zip" "$stem"
  elif [[ $other != "$target" ]]; then
    tar -czf "$release/$stem.tar.gz" "$stem"
  fi
done

# serve [CERTIFICATE KEY] sets `address`.
serve() {
  rm -f address
  "$python" "$repo/packaging/check/serve.py" site "$@" >address &
  servers+=($!)
  until [[ -s address ]]; do
    kill -0 $! || fail "the release cannot be served"
    sleep 0.1
  done
  address=$(<address)
}

serve
"$python" -B "$repo/packaging/installers.py" "$release" "$address/releases/download/v$version"

# refuses TEXT COMMAND...
refuses() {
  local printed
  if printed=$(as_user "${@:2}" 2>&1); then fail "\`${*:2}\` did not fail"; fi
  [[ $printed == *"$1"* ]] || fail "\`${*:2}\` did not print \"$1\", but: $printed"
}

# check_installer ARCHIVE COMMAND... installs, upgrades, and must keep that when the archive is damaged.
check_installer() {
  local install=(env PMB_INSTALL_DIR="$prefix/bin" "${@:2}")
  expect "pmb setup" "${install[@]}"
  expect "pmb setup" "${install[@]}"
  cp "$1" sound
  echo >>"$1"
  refuses "checksum" "${install[@]}"
  mv sound "$1"
  [[ $(find "$prefix/bin" -mindepth 1 | wc -l) -eq 1 ]] || fail "the installer left files behind"
}

# picks TARGET SYSTEM PROCESSOR GETCONF runs install.sh with a `uname` and a `getconf` that play another machine.
picks() {
  local fakes=$home/$1-$4
  mkdir "$fakes"
  printf '#!/bin/sh\ncase $%s in -s) echo %s ;; -m) echo %s ;; esac\n' 1 "$2" "$3" >"$fakes/uname"
  printf '#!/bin/sh\n%s\n' "$4" >"$fakes/getconf"
  printf '#!/bin/sh\nfalse\n' >"$fakes/sysctl"
  chmod +x "$fakes"/*
  expect "Installed $1 " env PATH="$fakes:/usr/bin:/bin" PMB_INSTALL_DIR="$fakes" sh "$release/install.sh"
}

begin install.sh
mkdir -p "$home/.local/bin"
echo '#!/usr/bin/python' >"$home/.local/bin/pmb"
refuses "another installation" sh "$release/install.sh"
check_installer "$release/$package-$version-$target.tar.gz" sh "$release/install.sh"
check_main_job
for processor in x86_64 aarch64; do
  picks "$processor-unknown-linux-musl" Linux "$processor" false
  [[ $target == "$processor-unknown-linux-gnu" ]] || picks "$processor-unknown-linux-gnu" Linux "$processor" true
  [[ $target == "$processor-apple-darwin" ]] || picks "$processor-apple-darwin" Darwin "${processor/aarch/arm}" false
done
echo "$route: ok"

# Sets `program` to the one that the route needs, or says that the route is left out.
needs() {
  program=$(command -v "$1") && return
  echo "$route: not tried, since $1 is not on the PATH"
  return 1
}

begin install.ps1
if needs pwsh; then
  installer=(env DOTNET_ROOT="${DOTNET_ROOT-}" POWERSHELL_TELEMETRY_OPTOUT=1
    "$program" -NoProfile -File "$release/install.ps1")
  check_installer "$release/$package-$version-x86_64-pc-windows-msvc.zip" "${installer[@]}"
  install "$prefix/bin/pmb.exe" "$prefix/bin/pmb"
  check_main_job
  as_user env PROCESSOR_ARCHITECTURE=ARM64 PMB_INSTALL_DIR="$home/arm" "${installer[@]}" >/dev/null
  expect aarch64-pc-windows-msvc sh "$home/arm/pmb.exe"
  echo "$route: ok"
fi

begin formula
if needs ruby; then
  # Homebrew's prefix never has a space, and formulas count on that.
  prefix=$scratch/homebrew
  as_user "$program" "$repo/packaging/check/formula.rb" "$release/$package.rb" "$prefix" >/dev/null
  check_main_job
  # An upgrade moves the program to the folder of the new version, and keeps only the link.
  mv "$prefix/Cellar/$package/$version" "$prefix/Cellar/$package/next"
  ln -sf "$prefix/Cellar/$package/next/bin/pmb" "$prefix/bin/pmb"
  check_hook upgraded
  echo "$route: ok, by a stand-in for Homebrew"
fi

begin binstall
if needs cargo-binstall; then
  openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1 \
    -addext basicConstraints=CA:FALSE -keyout key.pem -out certificate.pem 2>/dev/null
  serve certificate.pem key.pem
  awk -v address="$address" '!/^repository =/; /^\[package\]/ { print "repository = \"" address "\"" }' \
    "$repo/Cargo.toml" >"$home/Cargo.toml"
  installer=("$program" "$package" --manifest-path "$home/Cargo.toml" --root-certificates "$scratch/certificate.pem"
    --strategies crate-meta-data --disable-telemetry --no-discover-github-token --no-confirm --log-level error)
  as_user "${installer[@]}" --root "$prefix"
  check_main_job
  as_user "${installer[@]}" --root "$home/windows" --targets aarch64-pc-windows-msvc
  expect aarch64-pc-windows-msvc sh "$home/windows/bin/pmb.exe"
  echo "$route: ok"
fi

if [[ $with_cargo ]]; then
  # These routes show that nothing is missing from the source, so pmb's own code need not be optimised.
  cargo_install=(cargo install --locked --config "profile.release.package.$package.opt-level=0"
    --config "profile.release.package.$package.codegen-units=16")
  begin cargo-git
  # In a shared folder, cargo would take a build of the working tree for one of the commit.
  cargo clean --quiet --release --package "$package" --manifest-path "$repo/Cargo.toml"
  "${cargo_install[@]}" --root "$prefix" --git "file://$repo" "$package"
  check_main_job
  echo "$route: ok"

  begin cargo-package
  cargo package --locked --allow-dirty --no-verify --manifest-path "$repo/Cargo.toml" --target-dir packed
  archive=packed/package/$package-$version.crate
  (($(wc -c <"$archive") < 10000000)) || fail "the archive is over the 10 MB that crates.io takes"
  mkdir unpacked
  tar -xzf "$archive" -C unpacked --strip-components=1
  "${cargo_install[@]}" --root "$prefix" --path unpacked
  check_main_job
  echo "$route: ok"
fi
