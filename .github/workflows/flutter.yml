# Tests the widgets and their example. It also makes a Flutter app that depends on
# livelite, and follows a live query in it.
name: Flutter

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  widgets:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
        working-directory: packages/livelite_flutter
    steps:
      - uses: actions/checkout@v4
      - uses: subosito/flutter-action@v2
        with:
          channel: stable
      - run: rustup toolchain install 1.95.0 --profile minimal && rustup default 1.95.0
      - run: sudo apt-get update && sudo apt-get install --yes clang libgtk-3-dev lld llvm ninja-build
      - run: flutter pub get && flutter pub get --directory example
      - run: flutter analyze --no-fatal-infos
      - run: flutter test
      - name: Test and build the example
        working-directory: packages/livelite_flutter/example
        run: |
          flutter test
          flutter create --empty --platforms=linux .
          flutter build linux --target main.dart

  app:
    name: ${{ matrix.platform }}
    strategy:
      fail-fast: false
      matrix:
        # Flutter may ask the hook for more architectures than the device has.
        include:
          - platform: android
            system: ubuntu-latest
            triples: x86_64-linux-android,aarch64-linux-android,armv7-linux-androideabi
          - platform: ios
            system: macos-latest
            triples: aarch64-apple-ios-sim,x86_64-apple-ios
          - platform: linux
            system: ubuntu-latest
            triples: x86_64-unknown-linux-gnu
          - platform: macos
            system: macos-latest
            triples: aarch64-apple-darwin,x86_64-apple-darwin
          - platform: windows
            system: windows-latest
            triples: x86_64-pc-windows-msvc
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          path: livelite
      - uses: subosito/flutter-action@v2
        with:
          channel: stable
      # As the default, because RUSTUP_TOOLCHAIN does not reach a hook.
      - run: rustup toolchain install 1.95.0 --target ${{ matrix.triples }} && rustup default 1.95.0
      - if: matrix.platform == 'linux'
        run: sudo apt-get update && sudo apt-get install --yes clang libgtk-3-dev lld llvm ninja-build xvfb

      - name: Make the app
        run: |
          flutter create --empty --no-pub --platforms=${{ matrix.platform }} app
          cp -R livelite/.github/flutter/. app
          cd app
          rm analysis_options.yaml
          flutter pub get

      - name: Test without a device
        if: matrix.platform != 'android' && matrix.platform != 'ios'
        working-directory: app
        run: flutter test

      - name: Test on Linux
        if: matrix.platform == 'linux'
        working-directory: app
        run: xvfb-run --auto-servernum flutter test integration_test -d linux

      - name: Test on macOS or Windows
        if: matrix.platform == 'macos' || matrix.platform == 'windows'
        working-directory: app
        run: flutter test integration_test -d ${{ matrix.platform }}

      - name: Test on an iOS simulator
        if: matrix.platform == 'ios'
        working-directory: app
        run: |
          device=$(xcrun simctl list devices available --json |
            jq --exit-status --raw-output '[.devices[][] | select(.name | startswith("iPhone"))][0].udid')
          xcrun simctl bootstatus "$device" -b
          flutter test integration_test -d "$device"

      - if: matrix.platform == 'android'
        uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: 17
      - name: Let the emulator use KVM
        if: matrix.platform == 'android'
        run: |
          echo 'KERNEL=="kvm", GROUP="kvm", MODE="0666", OPTIONS+="static_node=kvm"' |
            sudo tee /etc/udev/rules.d/99-kvm.rules
          sudo udevadm control --reload-rules
          sudo udevadm trigger --name-match=kvm
      - name: Test on an Android emulator
        if: matrix.platform == 'android'
        uses: reactivecircus/android-emulator-runner@v2
        with:
          # Before API 33 an app has no temporary folder, which is the harder case.
          api-level: 30
          arch: x86_64
          working-directory: app
          script: flutter test integration_test -d emulator-5554
