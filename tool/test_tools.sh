# shellcheck shell=bash
# Sourced after env.sh. Installs the other programs that the tests run against.

# apt_provide COMMAND PACKAGE...: installs Debian packages if COMMAND is missing.
apt_provide() {
  local command=$1 as_root=(env DEBIAN_FRONTEND=noninteractive)
  shift
  has "$command" && return
  if ! has apt-get; then
    echo "Install $command (in Debian: $*), then try again." >&2
    return 1
  fi
  ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" apt-get install -qq --no-install-recommends "$@" >/dev/null
}

# Real SQLCipher 4, to exchange encrypted files with.
provide_sqlcipher() {
  local venv=$LIVELITE_CACHE/sqlcipher
  export LIVELITE_SQLCIPHER_PYTHON=$venv/bin/python
  "$LIVELITE_SQLCIPHER_PYTHON" -c 'import sqlcipher3' 2>/dev/null && return
  python3 -m venv --clear "$venv"
  "$LIVELITE_SQLCIPHER_PYTHON" -m pip install --quiet --disable-pip-version-check sqlcipher3==0.6.2
}

provide_test_tools() {
  apt_provide sqlite3 sqlite3
  has google-chrome || apt_provide chromium chromium
  provide_sqlcipher
}
