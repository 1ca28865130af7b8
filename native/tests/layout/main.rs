//! Keeps the layout that `doc/architecture.md` describes. Test code is exempt.

mod circles;
mod source;

use source::{collect_paths, dart_imports, dart_sources, dart_target, rust_sources};

/// Each may import only those after it, and the files directly in `lib/src`.
const DART_FOLDERS: [&str; 7] = [
    "database",
    "live",
    "channel",
    "transport",
    "wire",
    "results",
    "search",
];
const DART_PLATFORM: [&str; 3] = ["dart:ffi", "dart:io", "dart:isolate"];

/// Runs of path segments that reach threads, the clock or the file system.
const RUST_PLATFORM: [&str; 7] = [
    "std::thread",
    "std::fs",
    "std::os",
    "Instant::now",
    "SystemTime",
    "file_id",
    "libc",
];
/// The methods of `Instant` and `Path` that do so.
const RUST_PLATFORM_METHODS: [&str; 11] = [
    "elapsed",
    "canonicalize",
    "exists",
    "is_dir",
    "is_file",
    "is_symlink",
    "metadata",
    "read_dir",
    "read_link",
    "symlink_metadata",
    "try_exists",
];
const LOCKS: [&str; 5] = ["Mutex", "RwLock", "Condvar", ".lock", ".try_lock"];

/// The top modules, in the order of `lib.rs`.
fn modules() -> Vec<&'static str> {
    let lines = include_str!("../../src/lib.rs").lines();
    lines
        .filter_map(|line| line.trim_start_matches("pub ").strip_prefix("mod "))
        .map(|name| name.trim_end_matches(';'))
        .collect()
}

/// The top module that `path` leads into, if it leaves that of `file`.
fn target<'a>(file: &str, path: &'a str) -> Option<&'a str> {
    let depth = file.trim_end_matches("/mod.rs").split('/').count();
    let from_root = (path.strip_prefix("crate::")).or(path.strip_prefix(&"super::".repeat(depth)));
    from_root?.split("::").next()
}

/// Whether a file has to do without locks, threads and the real clock.
fn is_plain_logic(file: &str) -> bool {
    let has_locks = ["subscriptions/shared.rs", "subscriptions/sql_cache.rs"].contains(&file);
    file.starts_with("scheduler/") || file.starts_with("subscriptions/") && !has_locks
}

/// `file` is relative to `native/src`.
fn rust_faults(file: &str, source: &str) -> Vec<String> {
    let (modules, own) = (modules(), file.split(['/', '.']).next().unwrap());
    let Some(rank) = modules.iter().position(|it| *it == own) else {
        return vec![format!("{file}: is in no module of lib.rs")];
    };
    let broken_rule = |path: &str| {
        let has = |run: &&str| format!("::{path}::").contains(&format!("::{run}::"));
        let is_method = |name: &&str| {
            [".", "Instant::", "Path::"]
                .iter()
                .any(|owner| has(&&*format!("{owner}{name}")))
        };
        let uses_platform =
            RUST_PLATFORM.iter().any(has) || RUST_PLATFORM_METHODS.iter().any(is_method);
        let is_time_type = ["::Clock", "::Clocks", "::Instant"]
            .iter()
            .any(|it| path.ends_with(it));
        if target(file, path).is_some_and(|target| !modules[rank..].contains(&target)) {
            Some("points upward")
        } else if has(&"Engine") && !["engine", "ffi"].contains(&own) {
            Some("is for engine/ and ffi/")
        } else if uses_platform && !["platform", "driver"].contains(&own) {
            Some("is for platform/ and driver/")
        } else if is_plain_logic(file)
            && (has(&"platform") && !is_time_type || LOCKS.iter().any(has))
        {
            Some("is not plain logic")
        } else {
            None
        }
    };
    let mut paths = Vec::new();
    collect_paths(source.parse().expect(file), "", &mut paths);
    (paths.iter())
        .filter_map(|path| Some(format!("{file}: {path} {}", broken_rule(path)?)))
        .collect()
}

/// 0 for a public library, and higher further down. `None` for an unknown folder.
fn dart_rank(file: &[&str]) -> Option<usize> {
    match file {
        [_] => Some(0),
        ["src", _] => Some(DART_FOLDERS.len() + 1),
        ["src", folder, ..] => Some(DART_FOLDERS.iter().position(|it| it == folder)? + 1),
        _ => None,
    }
}

/// `file` is relative to `lib`.
fn dart_faults(file: &str, source: &str) -> Vec<String> {
    let parts: Vec<_> = file.split('/').collect();
    let Some(rank) = dart_rank(&parts) else {
        return vec![format!("{file}: is in an unknown folder")];
    };
    let broken_rule = |import: &str| {
        if import.starts_with("dart:") {
            return (DART_PLATFORM.contains(&import) && !file.starts_with("src/transport/"))
                .then_some("is for transport/");
        }
        (dart_rank(&dart_target(file, import)) < Some(rank)).then_some("points upward")
    };
    (dart_imports(source).into_iter())
        .filter_map(|import| Some(format!("{file}: {import} {}", broken_rule(import)?)))
        .collect()
}

#[test]
fn the_core_keeps_its_layout() {
    let faults: Vec<_> = (rust_sources().iter())
        .filter(|(file, _)| file != "lib.rs")
        .flat_map(|(file, source)| rust_faults(file, source))
        .collect();
    assert_eq!(faults, [""; 0]);
}

#[test]
fn the_dart_side_keeps_its_layout() {
    let faults: Vec<_> = (dart_sources().iter())
        .flat_map(|(file, source)| dart_faults(file, source))
        .collect();
    assert_eq!(faults, [""; 0]);
}

fn assert_one_fault(faults: Vec<String>, file: &str, expected: &str) {
    assert_eq!(faults, [format!("{file}: {expected}")]);
}

#[test]
#[rustfmt::skip]
fn notices_each_fault_in_rust() {
    for (file, source, expected) in [
        ("exec/a.rs", "use crate::{sql::Sql, writer::Writer};", "crate::writer::Writer points upward"),
        ("exec/a.rs", "fn f() { super::super::reader::f() }", "super::super::reader::f points upward"),
        ("exec/mod.rs", "use super::driver;", "super::driver points upward"),
        ("context.rs", "use crate::*;", "crate::* points upward"),
        ("driver/a.rs", "fn f(it: &Engine) {}", "Engine is for engine/ and ffi/"),
        ("files/a.rs", "use std::{fs::File, io};", "std::fs::File is for platform/ and driver/"),
        ("engine/a.rs", "use std::thread as t;", "std::thread is for platform/ and driver/"),
        ("live/a.rs", "let a = b.then(Instant::now);", "Instant::now is for platform/ and driver/"),
        ("live/a.rs", "start.elapsed()", ".elapsed is for platform/ and driver/"),
        ("files/a.rs", "Path::new(a).exists()", ".exists is for platform/ and driver/"),
        ("files/a.rs", "a.filter(Path::is_dir)", "Path::is_dir is for platform/ and driver/"),
        ("sqlite/a.rs", "#[cfg(test)] mod tests; use libc::c;", "libc::c is for platform/ and driver/"),
        ("scheduler/a.rs", "use crate::platform::clock::{self, Clock};", "crate::platform::clock::self is not plain logic"),
        ("scheduler/a.rs", "self.state.lock()", ".lock is not plain logic"),
        ("subscriptions/a.rs", "self.state.lock()", ".lock is not plain logic"),
        ("new/a.rs", "", "is in no module of lib.rs"),
    ] {
        assert_one_fault(rust_faults(file, source), file, expected);
    }
}

#[test]
fn overlooks_comments_strings_and_test_code() {
    let source = r#"
        /// Not `Engine`, nor std::fs.
        fn f(elapsed: Duration) { super::g("crate::engine") }
        #[cfg(test)]
        mod tests { use std::thread; }
    "#;
    assert_eq!(rust_faults("exec/a.rs", source), [""; 0]);
}

#[test]
#[rustfmt::skip]
fn notices_each_fault_in_dart() {
    for (file, source, expected) in [
        ("src/wire/a.dart", "import 'dart:math';\nimport 'dart:ffi';", "dart:ffi is for transport/"),
        ("livelite.dart", "export \"dart:io\" show File;", "dart:io is for transport/"),
        ("src/live/a.dart", "import 'b.dart'\n  if (dart.library.io) 'dart:isolate';", "dart:isolate is for transport/"),
        ("src/transport/native/a.dart", "import '../../channel/b.dart';", "../../channel/b.dart points upward"),
        ("src/errors.dart", "import 'results/b.dart';", "results/b.dart points upward"),
        ("src/database/a.dart", "import 'package:livelite/livelite.dart';", "package:livelite/livelite.dart points upward"),
        ("src/new/a.dart", "", "is in an unknown folder"),
    ] {
        assert_one_fault(dart_faults(file, source), file, expected);
    }
}
