name: Adapters

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        package: [sqflite_livelite, drift_livelite]
    runs-on: ubuntu-latest
    timeout-minutes: 30
    defaults:
      run:
        working-directory: packages/${{ matrix.package }}
    steps:
      - uses: actions/checkout@v4
      - uses: dart-lang/setup-dart@v1
        with:
          sdk: 3.12.1
      - run: rustup toolchain install 1.95.0 --profile minimal && rustup default 1.95.0
      - run: dart pub get
      - run: dart analyze --fatal-infos
      - run: dart test
