# A tag such as v1.2.0 makes a GitHub release with the archives, their installers, the wheels and the npm packages.
# Nothing is sent to a package registry.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"
  # The wheels' tags promise this.
  MACOSX_DEPLOYMENT_TARGET: "11.0"
  # So that pmb.exe needs no Visual C++ runtime.
  CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
  CARGO_TARGET_AARCH64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static

defaults:
  run:
    shell: bash

jobs:
  test:
    uses: ./.github/workflows/test.yml

  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu, glibc: ".2.17", image: manylinux2014_x86_64 }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu, glibc: ".2.17", image: manylinux2014_aarch64 }
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-musl, image: musllinux_1_2_x86_64 }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl, image: musllinux_1_2_aarch64 }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
          - { runner: windows-11-arm, target: aarch64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    env:
      TARGET: ${{ matrix.target }}
      BINARY: target/${{ matrix.target }}/release/pmb${{ contains(matrix.target, 'windows') && '.exe' || '' }}
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v6
      - name: Check that the tag names this version
        run: grep -Fx "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TARGET"
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v6
        with:
          node-version: 22
      - name: Build with zig, which links against an older glibc than the runner's, or against musl
        if: runner.os == 'Linux'
        env:
          GLIBC: ${{ matrix.glibc }}
        run: |
          python -m pip install cargo-zigbuild==0.24.1 ziglang==0.15.2
          cargo zigbuild --release --locked --target "$TARGET$GLIBC"
      - name: Build
        if: runner.os != 'Linux'
        run: cargo build --release --locked --target "$TARGET"
      - name: Pack
        run: |
          python -m pip install --requirement packaging/requirements.txt
          python packaging/build.py "$BINARY" "$TARGET" --out dist
      - name: Install and run the packages
        if: runner.os != 'Windows'
        run: packaging/check.sh "$BINARY"
      - name: Run the wheel on glibc 2.17, or on Alpine
        if: runner.os == 'Linux'
        env:
          IMAGE: quay.io/pypa/${{ matrix.image }}
        run: |
          docker run --rm --volume "$PWD/dist:/dist" "$IMAGE" sh -ec '
            python3.11 -m venv /tmp/venv
            /tmp/venv/bin/pip install --no-index /dist/*.whl
            /tmp/venv/bin/pmb learn "Use pnpm here, never npm"
            /tmp/venv/bin/pmb recall "pnpm or npm?" | grep "never npm"'
      - name: Keep one copy of the main npm package
        if: strategy.job-index != 0
        run: rm "dist/pmb-memory-${GITHUB_REF_NAME#v}.tgz"
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ matrix.target }}
          path: dist
          if-no-files-found: error

  release:
    needs: [test, build]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v6
      - uses: actions/download-artifact@v8
        with:
          path: dist
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          python3 packaging/installers.py dist "$GITHUB_SERVER_URL/$GH_REPO/releases/download/$GITHUB_REF_NAME"
          cd dist
          sha256sum pmb* install.* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes ./*

  # These routes download from the release, and packaging/check.sh has only stand-ins for their systems.
  install:
    needs: release
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, windows-2025, windows-11-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 20
    env:
      RELEASE: ${{ github.server_url }}/${{ github.repository }}/releases/download/${{ github.ref_name }}
    steps:
      - name: Homebrew
        if: runner.os == 'macOS'
        run: |
          brew tap-new --no-git local/pmb
          curl -fsSL -o "$(brew --repository local/pmb)/Formula/pmb-memory.rb" "$RELEASE/pmb-memory.rb"
          brew install local/pmb/pmb-memory
          brew test local/pmb/pmb-memory
      - name: Windows PowerShell
        if: runner.os == 'Windows'
        shell: powershell
        run: |
          Invoke-RestMethod "$env:RELEASE/install.ps1" | Invoke-Expression
          $pmb = "$env:LOCALAPPDATA\Programs\pmb\pmb.exe"
          & $pmb learn 'Use pnpm here, never npm'
          if (-not (& $pmb recall pnpm | Select-String 'never npm')) { exit 1 }
