"""Packs a built pmb binary as a release archive, a wheel or npm packages."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
OLD_NAMES = ["pmb-ai", "pmb-mcp", "pmb-hook", "pmb-chat"]
COMPLETIONS = {"bash": "pmb.bash", "zsh": "_pmb", "fish": "pmb.fish", "powershell": "_pmb.ps1"}
NOTICES = "THIRD-PARTY.txt"
# Every manylinux system has these.
SYSTEM_LIBRARY = re.compile(r"(lib(c|m|dl|rt|pthread|gcc_s)|ld-linux[\w-]*)\.so\.\d+")


@dataclass(frozen=True)
class Platform:
    os: str
    cpu: str
    wheel_tag: str
    libc: str | None = None


# The systems, processors and C libraries go by npm's names.
# macOS binaries are built with MACOSX_DEPLOYMENT_TARGET=11.0.
PLATFORMS = {
    "x86_64-unknown-linux-gnu": Platform("linux", "x64", "manylinux_{glibc}_x86_64", "glibc"),
    "aarch64-unknown-linux-gnu": Platform("linux", "arm64", "manylinux_{glibc}_aarch64", "glibc"),
    "x86_64-unknown-linux-musl": Platform("linux", "x64", "musllinux_1_1_x86_64", "musl"),
    "aarch64-unknown-linux-musl": Platform("linux", "arm64", "musllinux_1_1_aarch64", "musl"),
    "x86_64-apple-darwin": Platform("darwin", "x64", "macosx_11_0_x86_64"),
    "aarch64-apple-darwin": Platform("darwin", "arm64", "macosx_11_0_arm64"),
    "x86_64-pc-windows-msvc": Platform("win32", "x64", "win_amd64"),
    "aarch64-pc-windows-msvc": Platform("win32", "arm64", "win_arm64"),
}


@dataclass(frozen=True)
class Release:
    name: str
    version: str
    description: str
    license: str
    binary: Path
    target: str
    notices: str

    @property
    def platform(self) -> Platform:
        return PLATFORMS[self.target]

    @property
    def other_names(self) -> list[str]:
        """The commands beside `pmb`. `npx` and `uvx` run the one that is named after the package."""
        return [self.name, *OLD_NAMES]

    def copy_binary(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(self.binary, copy := folder / ("pmb.exe" if self.platform.os == "win32" else "pmb"))
        copy.chmod(0o755)

    def copy_licenses(self, folder: Path) -> None:
        write(folder / NOTICES, self.notices)
        shutil.copy(ROOT / "LICENSE", folder)


def run(program: str | Path, *arguments: str | Path) -> str:
    """Returns what the program printed. `which` is what finds `npm.cmd` on Windows."""
    command = [shutil.which(program) or program, *arguments]
    environment = {**os.environ, "LC_ALL": "C"}
    return subprocess.run(command, cwd=ROOT, env=environment, check=True, stdout=subprocess.PIPE).stdout.decode()


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="\n")


def third_party_notices(target: str) -> str:
    """The licences of the crates and of the dashboard's library, which ask to travel with the binary."""
    metadata = json.loads(run("cargo", "metadata", "--locked", "--format-version=1", "--filter-platform", target))
    tree = run("cargo", "tree", "--locked", "--edges=normal,no-proc-macro", "--prefix=none", "--target", target)
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    crates: list[str] = []
    holders: dict[str, list[str]] = {}
    for crate in metadata["packages"]:
        if crate["source"] is None or (crate["name"], f"v{crate['version']}") not in linked:
            continue
        crates.append(f"{crate['name']} {crate['version']}: {crate['license']}; {crate['repository'] or 'crates.io'}")
        for file in sorted(Path(crate["manifest_path"]).parent.iterdir()):
            if file.is_file() and file.name.upper().startswith(("LICENSE", "LICENCE", "COPYING", "NOTICE")):
                holders.setdefault(file.read_text("utf-8", "replace").strip(), []).append(crate["name"])
    sections = [
        "\n".join(["pmb is built from these crates. Their licence files follow.", "", *crates]),
        *(f"{', '.join(names)}\n\n{text}" for text, names in holders.items()),
        (ROOT / "dashboard/vendor/LICENSES.txt").read_text("utf-8"),
    ]
    return f"\n\n{'=' * 80}\n".join(sections)


def checked_elf(release: Release) -> str:
    """What `readelf` says of a Linux binary, once that is seen to fit its target."""
    elf = run("readelf", "--wide", "--file-header", "--dynamic", "--version-info", release.binary)
    if not re.search(rf"Machine:.*{'X86-64' if release.platform.cpu == 'x64' else 'AArch64'}", elf):
        sys.exit(f"{release.binary} was not built for {release.target}")
    for library in re.findall(r"\(NEEDED\).*\[(.+)\]", elf):
        if release.platform.libc == "musl":
            sys.exit(f"{release.binary} needs {library}, but a build for {release.target} must be static")
        if not SYSTEM_LIBRARY.fullmatch(library):
            sys.exit(f"{release.binary} needs {library}, which a manylinux wheel cannot count on")
    return elf


def wheel_tags(release: Release) -> list[str]:
    """A manylinux tag names the oldest glibc that can load the binary."""
    if release.platform.libc != "glibc":
        return [release.platform.wheel_tag]
    minors = [int(minor) for minor in re.findall(r"Name: GLIBC_2\.(\d+)", checked_elf(release))]
    # Rust's standard library needs 2.17.
    tag = release.platform.wheel_tag.format(glibc=f"2_{max([17, *minors])}")
    # The old pip of such old systems knows that tag only by its former name.
    return sorted({tag, tag.replace("manylinux_2_17", "manylinux2014")})


def build_archive(release: Release, stage: Path, out: Path) -> None:
    """Runs the binary for the completions and the man page, so it needs a machine of the target's kind."""
    folder = stage / f"{release.name}-{release.version}-{release.target}"
    release.copy_binary(folder)
    release.copy_licenses(folder)
    shutil.copy(ROOT / "README.md", folder)
    shutil.copytree(ROOT / "docs", folder / "docs")
    write(folder / "man/pmb.1", run(release.binary, "man"))
    for shell, file in COMPLETIONS.items():
        write(folder / "completions" / file, run(release.binary, "completions", shell))
    kind = "zip" if release.platform.os == "win32" else "gztar"
    shutil.make_archive(str(out / folder.name), kind, root_dir=stage, base_dir=folder.name)


def build_wheel(release: Release, stage: Path, out: Path) -> None:
    """`pmb` is the binary itself, which installers copy to the scripts folder. Only the other names run Python."""
    tags = "".join(f"Tag: py3-none-{tag}\n" for tag in wheel_tags(release))
    stem = f"{release.name.replace('-', '_')}-{release.version}"
    info = stage / f"{stem}.dist-info"
    release.copy_binary(stage / f"{stem}.data/scripts")
    release.copy_licenses(info / "licenses")
    shutil.copy(HERE / "launcher.py", stage / "pmb_launcher.py")
    scripts = "".join(f"{name} = pmb_launcher:main\n" for name in release.other_names)
    write(info / "entry_points.txt", f"[console_scripts]\n{scripts}")
    write(info / "WHEEL", f"Wheel-Version: 1.0\nGenerator: pmb\nRoot-Is-Purelib: false\n{tags}")
    fields = [
        "Metadata-Version: 2.4",
        f"Name: {release.name}",
        f"Version: {release.version}",
        f"Summary: {release.description}",
        f"License-Expression: {release.license}",
        "License-File: LICENSE",
        f"License-File: {NOTICES}",
        "Requires-Python: >=3.8",
        "Description-Content-Type: text/markdown",
    ]
    write(info / "METADATA", "\n".join([*fields, "", (ROOT / "README.md").read_text("utf-8")]))
    run(sys.executable, "-m", "wheel", "pack", "--dest-dir", out, stage)


def build_npm(release: Release, stage: Path, out: Path) -> None:
    """This platform's package, and the main one, which is the same for every target."""

    def carrier(platform: Platform) -> str:
        return f"{release.name}-{platform.os}-{platform.cpu}{'-musl' if platform.libc == 'musl' else ''}"

    def pack(folder: Path, name: str, **fields: object) -> None:
        shared = {"version": release.version, "description": release.description, "license": release.license}
        write(folder / "package.json", json.dumps({"name": name, **shared, **fields}, indent=2) + "\n")
        run("npm", "pack", "--loglevel=error", "--pack-destination", out, folder)

    platform, native, main = release.platform, stage / "native", stage / "main"
    release.copy_binary(native / "bin")
    release.copy_licenses(native)
    libc = {"libc": [platform.libc]} if platform.libc else {}
    pack(native, carrier(platform), os=[platform.os], cpu=[platform.cpu], preferUnplugged=True, **libc)

    # A file for each name, since npm's shims on Windows do not pass on the name that they were called by.
    scripts = {name: f"bin/{name}.js" for name in ["pmb", *release.other_names]}
    for name, script in scripts.items():
        write(main / script, f'#!/usr/bin/env node\nrequire("../launcher.js").launch("{name}");\n')
    for file in [HERE / "launcher.js", ROOT / "README.md", ROOT / "LICENSE"]:
        shutil.copy(file, main)
    carriers = {carrier(each): release.version for each in PLATFORMS.values()}
    pack(main, release.name, bin=scripts, optionalDependencies=carriers, engines={"node": ">=18"})


def main() -> None:
    builders = {"archive": build_archive, "wheel": build_wheel, "npm": build_npm}
    package = tomllib.loads((ROOT / "Cargo.toml").read_text("utf-8"))["package"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("target", choices=PLATFORMS, metavar="target", help=", ".join(PLATFORMS))
    parser.add_argument("--only", nargs="+", choices=builders, default=list(builders), help="default: all")
    parser.add_argument("--out", type=Path, default=ROOT / "target/dist", help="default: target/dist")
    parser.add_argument("--version", default=package["version"], help="default: the one in Cargo.toml")
    given = parser.parse_args()
    if not given.binary.is_file():
        parser.error(f"{given.binary} is not a file; run `cargo build --release` first")
    if not re.fullmatch(r"\d+\.\d+\.\d+", given.version):
        parser.error("the version must be three numbers, the form that Cargo, PyPI and npm spell alike")

    given.out.mkdir(parents=True, exist_ok=True)
    release = Release(
        name=package["name"],
        version=given.version,
        description=package["description"],
        license=package["license"],
        binary=given.binary.resolve(),
        target=given.target,
        notices=third_party_notices(given.target),
    )
    if release.platform.os == "linux":
        checked_elf(release)
    for kind in given.only:
        with tempfile.TemporaryDirectory() as stage:
            builders[kind](release, Path(stage), given.out.resolve())


if __name__ == "__main__":
    try:
        main()
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"cannot build the packages: {error}")
