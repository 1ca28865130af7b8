# shellcheck shell=bash
# Sourced after env.sh, by the scripts that run an example.

# run_example NAME TARGET ARGUMENT...
# Builds the Dart file TARGET into build/NAME if a source has changed, and runs it.
#
# It is compiled ahead of time, as an app would be. Each `dart run` also rewrites
# the native library in place, which would crash an example that is still running.
run_example() {
  local name=$1 target=$2 bundle=$LIVELITE_ROOT/build/$1 program
  shift 2
  program=$bundle/bundle/bin/$(basename "$target" .dart)
  if ! is_up_to_date "$program"; then
    echo "Building the $name. The first time, compiling SQLite takes a few minutes." >&2
    (cd "$LIVELITE_ROOT" && dart build cli --target "$target" --output "$bundle" >/dev/null)
  fi
  exec "$program" "$@"
}

is_up_to_date() {
  [[ -x $1 ]] &&
    [[ -z $(cd "$LIVELITE_ROOT" && find lib example hook tool/native_build native pubspec.yaml \
      -name target -prune -o -newer "$1" -print -quit) ]]
}
