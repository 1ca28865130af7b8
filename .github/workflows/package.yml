# Builds a library for every target, then the one archive that holds them all.
name: Package

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  library:
    strategy:
      matrix:
        include:
          - { system: ubuntu-latest, target: android-arm, triple: armv7-linux-androideabi }
          - { system: ubuntu-latest, target: android-arm64, triple: aarch64-linux-android }
          - { system: ubuntu-latest, target: android-ia32, triple: i686-linux-android }
          - { system: ubuntu-latest, target: android-x64, triple: x86_64-linux-android }
          - { system: ubuntu-latest, target: linux-arm, triple: armv7-unknown-linux-gnueabihf, gcc: arm-linux-gnueabihf }
          - { system: ubuntu-latest, target: linux-arm64, triple: aarch64-unknown-linux-gnu, gcc: aarch64-linux-gnu }
          - { system: ubuntu-latest, target: linux-riscv64, triple: riscv64gc-unknown-linux-gnu, gcc: riscv64-linux-gnu }
          - { system: ubuntu-latest, target: linux-x64, triple: x86_64-unknown-linux-gnu }
          - { system: macos-latest, target: ios-arm64, triple: aarch64-apple-ios }
          - { system: macos-latest, target: ios-simulator-arm64, triple: aarch64-apple-ios-sim }
          - { system: macos-latest, target: ios-simulator-x64, triple: x86_64-apple-ios }
          - { system: macos-latest, target: macos-arm64, triple: aarch64-apple-darwin }
          - { system: macos-latest, target: macos-x64, triple: x86_64-apple-darwin }
          - { system: windows-latest, target: windows-arm64, triple: aarch64-pc-windows-msvc }
          - { system: windows-latest, target: windows-x64, triple: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.system }}
    # A Linux library needs its builder's glibc, and runners with an old one get retired.
    container: ${{ startsWith(matrix.target, 'linux-') && 'ubuntu:22.04' || '' }}
    timeout-minutes: 30
    steps:
      - name: Equip the container
        if: startsWith(matrix.target, 'linux-')
        env:
          DEBIAN_FRONTEND: noninteractive
        run: |
          apt-get update
          apt-get install --yes build-essential ca-certificates curl git unzip
          curl --proto =https -sSf https://sh.rustup.rs | sh -s -- -y --default-toolchain none
          echo "$HOME/.cargo/bin" >>"$GITHUB_PATH"
      - uses: actions/checkout@v4
      - uses: dart-lang/setup-dart@v1
      - run: rustup toolchain install 1.95.0 --target ${{ matrix.triple }} && rustup default 1.95.0
      - if: matrix.gcc
        run: apt-get install --yes gcc-${{ matrix.gcc }}
      - run: tool/package --library=${{ matrix.target }}
      - uses: actions/upload-artifact@v4
        with:
          name: library-${{ matrix.target }}
          path: build/prebuilt/

  archive:
    needs: library
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: library-*
          merge-multiple: true
          path: ${{ runner.temp }}/libraries
      - uses: actions/checkout@v4
      - uses: dart-lang/setup-dart@v1
      - run: rustup toolchain install 1.96.0 --target wasm32-unknown-unknown && rustup default 1.96.0
      - run: tool/package --import="$RUNNER_TEMP/libraries" --repository="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
      - uses: actions/upload-artifact@v4
        with:
          name: archive
          path: build/livelite-*.tar.gz
