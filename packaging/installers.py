"""Writes the two installers and the Homebrew formula for a folder of release archives, with their checksums."""

import argparse
import hashlib
import re
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

from build import HERE, PLATFORMS, ROOT, write

# A formula without an address for each of these keeps its whole tap from loading.
HOMEBREW_TARGETS = {
    "macos": {"intel": "x86_64-apple-darwin", "arm": "aarch64-apple-darwin"},
    "linux": {"intel": "x86_64-unknown-linux-gnu", "arm": "aarch64-unknown-linux-gnu"},
}
HOMEBREW_ENDING = """
  def install
    bin.install "pmb"
    man1.install "man/pmb.1"
    bash_completion.install "completions/pmb.bash" => "pmb"
    zsh_completion.install "completions/_pmb"
    fish_completion.install "completions/pmb.fish"
  end

  test do
    assert_match version.to_s, shell_output("#{bin}/pmb --version")
    system bin/"pmb", "learn", "Use pnpm here, never npm"
    assert_match "never npm", shell_output("#{bin}/pmb recall pnpm")
  end
end
"""


@dataclass(frozen=True)
class Archive:
    name: str
    checksum: str


def find_archives(folder: Path, stem: str) -> dict[str, Archive]:
    """The archives that are there, by their targets."""
    archives = {}
    for target, platform in PLATFORMS.items():
        file = folder / f"{stem}-{target}.{'zip' if platform.os == 'win32' else 'tar.gz'}"
        if file.is_file():
            archives[target] = Archive(file.name, hashlib.sha256(file.read_bytes()).hexdigest())
    return archives


def formula(package: dict[str, str], address: str, archives: dict[str, Archive]) -> str:
    lines = [
        f"class {package['name'].title().replace('-', '')} < Formula",
        f'  desc "{package["description"]}"',
        f'  homepage "{address.partition("/releases/")[0]}"',
        f'  version "{package["version"]}"',
        f'  license "{package["license"]}"',
    ]
    for system, targets in HOMEBREW_TARGETS.items():
        lines += ["", f"  on_{system} do"]
        for processor, target in targets.items():
            lines += [f"    on_{processor} do", f'      url "{address}/{archives[target].name}"']
            lines += [f'      sha256 "{archives[target].checksum}"', "    end"]
        lines.append("  end")
    return "\n".join([*lines, HOMEBREW_ENDING])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the archives, and gets the installers")
    parser.add_argument("address", help="the URL below which the archives can be downloaded")
    given = parser.parse_args()
    address = given.address.rstrip("/")
    if not re.fullmatch(r"https?://[\w.:/%~+-]+", address):
        parser.error("the address must be a plain http or https URL")
    package = tomllib.loads((ROOT / "Cargo.toml").read_text("utf-8"))["package"]
    archives = find_archives(given.folder, f"{package['name']}-{package['version']}")
    if not archives:
        sys.exit(f"{given.folder} has no archive of version {package['version']}; run packaging/build.py first")

    listed = "\n".join(f"{archive.checksum} {archive.name}" for archive in archives.values())
    for name in ["install.sh", "install.ps1"]:
        template = (HERE / name).read_text("utf-8")
        write(given.folder / name, template.replace("@RELEASE@", address).replace("@ARCHIVES@", listed))
    missing = [target for targets in HOMEBREW_TARGETS.values() for target in targets.values() if target not in archives]
    if missing:
        print(f"There is no Homebrew formula, since it needs archives for {', '.join(missing)} too.", file=sys.stderr)
    else:
        write(given.folder / f"{package['name']}.rb", formula(package, address, archives))


if __name__ == "__main__":
    main()
