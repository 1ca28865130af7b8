# shellcheck shell=bash
# Sourced by the other scripts, or by you: `source tool/env.sh`.
# Puts Dart, Rust and a C compiler on PATH, installing those that are missing
# into $LIVELITE_CACHE, and resolves the package at $LIVELITE_ROOT.

LIVELITE_ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
LIVELITE_CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/livelite
export LIVELITE_ROOT LIVELITE_CACHE
export DART_SUPPRESS_ANALYTICS=true DASH__SUPPRESS_ANALYTICS=true

has() { command -v "$1" >/dev/null; }

# Adds a folder only once, because each change to PATH reruns the build hook.
add_to_path() {
  [[ :$PATH: == *":$1:"* ]] || export PATH=$1:$PATH
}

# conda_install FOLDER ADVICE PACKAGE...
# Installs the packages into $LIVELITE_CACHE/FOLDER, unless they are there.
conda_install() {
  local prefix=$LIVELITE_CACHE/$1 advice=$2
  shift 2
  # micromamba records a request in the history once it has carried it out.
  grep -qs '^# update specs' "$prefix/conda-meta/history" && return
  if has micromamba; then
    echo "Installing $* into $prefix" >&2
    micromamba create --yes --quiet --prefix "$prefix" \
      --override-channels --channel conda-forge "$@" >&2 && return
  fi
  echo "livelite needs $advice" >&2
  has micromamba || echo "Or install micromamba, and this script will do the rest." >&2
  return 1
}

# conda_provide FOLDER ADVICE PACKAGE...: installs, then adds to PATH.
conda_provide() {
  conda_install "$@" && add_to_path "$LIVELITE_CACHE/$1/bin"
}

# is_at_least MINIMUM COMMAND: whether `COMMAND --version` names a version as new.
is_at_least() {
  local version
  version=$("$2" --version 2>/dev/null) || return
  [[ $version =~ ([0-9]+)\.([0-9]+) ]] || return
  ((BASH_REMATCH[1] * 1000 + BASH_REMATCH[2] >= ${1%.*} * 1000 + ${1#*.}))
}

provide_dart() {
  local version=3.12.1 minimum=3.10
  is_at_least $minimum dart && return
  conda_provide dart-$version "Dart $minimum or later: https://dart.dev/get-dart" \
    dart-sdk=$version || return
  # conda-forge's SDK lacks this file, and without it each `dart run` reruns the hook.
  local version_file=$LIVELITE_CACHE/dart-$version/version
  [[ -f $version_file ]] || echo $version >"$version_file"
}

provide_rust() {
  local version=1.95.0 minimum=1.95
  is_at_least $minimum cargo && return
  conda_provide rust-$version "Rust $minimum or later: https://rustup.rs" rust=$version
}

provide_c_compiler() {
  has cc && return
  case $OSTYPE in
    linux*)
      local sysroot=sysroot_linux-64
      [[ $(uname -m) == aarch64 ]] && sysroot=sysroot_linux-aarch64
      conda_provide gcc "a C compiler, as from: sudo apt-get install build-essential" \
        gcc binutils $sysroot=2.28
      ;;
    darwin*)
      echo "livelite needs a C compiler: xcode-select --install" >&2
      return 1
      ;;
  esac # On Windows, cargo finds Visual Studio's compiler by itself.
}

resolve_package() {
  # Where this folder exists the hook builds in it, so that the tests and every
  # app that depends on this checkout by path compile SQLite once between them.
  mkdir -p "$LIVELITE_ROOT/native/target"
  [[ $LIVELITE_ROOT/.dart_tool/package_config.json -nt $LIVELITE_ROOT/pubspec.yaml ]] ||
    dart pub get --offline --directory "$LIVELITE_ROOT" >/dev/null
}

provide_dart && provide_rust && provide_c_compiler && resolve_package
