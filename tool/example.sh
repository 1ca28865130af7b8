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
  [[ -e $1 ]] &&
    [[ -z $(cd "$LIVELITE_ROOT" && find lib example hook tool/native_build native pubspec.yaml \
      -name target -prune -o -newer "$1" -print -quit) ]]
}

# serve_page [PORT]
# Builds example/messenger/web into build/web, and serves that.
serve_page() {
  local sources=$LIVELITE_ROOT/example/messenger/web site=$LIVELITE_ROOT/build/web
  mkdir -p "$site/livelite"
  if [[ -n ${LIVELITE_WEB_MODULE:-} ]]; then
    cp "$LIVELITE_WEB_MODULE" "$site/livelite/livelite.wasm"
    cp "$LIVELITE_ROOT"/assets/*.js "$site/livelite"
  else
    source "$LIVELITE_ROOT/tool/test_tools.sh"
    source "$LIVELITE_ROOT/tool/web_tools.sh"
    provide_web_tools
    dart "$LIVELITE_ROOT/bin/web.dart" "$site/livelite" >/dev/null
  fi
  if ! is_up_to_date "$site/main.js"; then
    echo "Compiling the page." >&2
    dart compile js -O2 --no-source-maps --output "$site/main.js" "$sources/main.dart" >&2
    rm "$site/main.js.deps"
  fi
  cp "$sources/index.html" "$sources/style.css" "$site"
  exec dart "$sources/serve.dart" "$site" "${1:-8080}"
}
