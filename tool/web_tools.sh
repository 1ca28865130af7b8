# shellcheck shell=bash
# Sourced after env.sh and test_tools.sh. Installs what builds the engine for browsers.

provide_web_tools() {
  apt_provide clang-19 clang-19 llvm-19
  [[ -f /usr/lib/wasm32-wasi/libc.a ]] || apt_provide wasi-libc wasi-libc
  [[ -d $(rustc --print sysroot)/lib/rustlib/wasm32-unknown-unknown ]] && return
  # conda-forge has this standard library for 1.96, and not for 1.95.
  conda_install rust-web "Rust for the web: rustup target add wasm32-unknown-unknown" \
    rust=1.96.0 rust-std-wasm32-unknown-unknown=1.96.0
  export LIVELITE_WEB_RUST=$LIVELITE_CACHE/rust-web/bin
}
