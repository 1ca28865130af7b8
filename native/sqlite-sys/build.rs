//! Compiles the amalgamation, changed by `patches/`, together with `src/internals.c`.

mod patching;

use std::fs;
use std::path::PathBuf;

/// `test/files/build_options_test.dart` tests each, or names the test that does.
const OPTIONS: &[(&str, &str)] = &[
    // A connection is used by one thread at a time, so it needs no mutex.
    ("SQLITE_THREADSAFE", "2"),
    // Else a declared foreign key is silently not enforced.
    ("SQLITE_DEFAULT_FOREIGN_KEYS", "1"),
    // Else each subquery's scratch table starts by allocating 20 pages.
    ("SQLITE_DEFAULT_PCACHE_INITSZ", "0"),
    // Else `cache=shared` in an attachment's URI has readers and writer lock each other out.
    ("SQLITE_OMIT_SHARED_CACHE", "1"),
    // Else a number in a file's header overrides the cache's size.
    ("SQLITE_OMIT_DEPRECATED", "1"),
    // drift and sqflite_common_ffi set no limit, and query builders join thousands of terms by OR.
    ("SQLITE_MAX_EXPR_DEPTH", "10000"),
    // As on Apple's systems. A connection starts with a lower limit, which sqflite's dialect lifts.
    ("SQLITE_MAX_VARIABLE_NUMBER", "500000"),
    // Else an extension that asks for a column's origin calls a null pointer.
    ("SQLITE_ENABLE_COLUMN_METADATA", "1"),
    // How live queries learn of changed rows.
    ("SQLITE_ENABLE_PREUPDATE_HOOK", "1"),
    // Files made on Android often hold FTS3 and FTS4 tables.
    ("SQLITE_ENABLE_FTS4", "1"),
    ("SQLITE_ENABLE_FTS3_PARENTHESIS", "1"),
    // What the `sqlite3` shell has, so that SQL which was tried there works here.
    ("SQLITE_ENABLE_FTS5", "1"),
    ("SQLITE_ENABLE_RTREE", "1"),
    ("SQLITE_ENABLE_DBSTAT_VTAB", "1"),
    ("SQLITE_ENABLE_MATH_FUNCTIONS", "1"),
    ("SQLITE_ENABLE_REGEXP", "1"),
    // What an encrypted database spills must not reach the disk as plain text.
    ("SQLITE3MC_ENCRYPT_TEMP_FILES", "1"),
    // Lets a rekey wipe the memory that held its key.
    ("SQLITE3MC_SECURE_MEMORY", "1"),
    // Only the two ciphers that are part of the file format.
    ("HAVE_CIPHER_CHACHA20", "1"),
    ("HAVE_CIPHER_SQLCIPHER", "1"),
    ("HAVE_CIPHER_AES_128_CBC", "0"),
    ("HAVE_CIPHER_AES_256_CBC", "0"),
    ("HAVE_CIPHER_RC4", "0"),
    ("HAVE_CIPHER_ASCON128", "0"),
    ("HAVE_CIPHER_AEGIS", "0"),
];

/// In a browser there is one thread, and the core's `sqlite/memory/browser.rs` is the system.
const WEB_OPTIONS: &[(&str, &str)] = &[
    ("__wasi__", "1"),
    ("__WASM__", "1"),
    ("SQLITE_OS_OTHER", "1"),
    ("SQLITE_THREADSAFE", "0"),
    ("HAVE_LOCALTIME_R", "1"),
    // SQLite recurses for each level, and a worker's stack is small.
    ("SQLITE_MAX_EXPR_DEPTH", "1000"),
    // LIKE and GLOB recurse for each wildcard, and 6,000 overflow a worker's stack.
    ("SQLITE_MAX_LIKE_PATTERN_LENGTH", "5000"),
];

/// A page has to download SQLite. So there, what lies between the starts of these two files is
/// compiled for size: all but the pager, the b-tree and the machine that runs statements.
const SMALL_ON_WEB: [(&str, &str); 2] = [
    (
        "walker.c",
        "#pragma clang attribute push(__attribute__((minsize)), apply_to = function)",
    ),
    ("stmt.c", "#pragma clang attribute pop"),
];

/// The name and text of each change to SQLite, in the order of their names.
fn patches() -> Vec<(PathBuf, String)> {
    let entries = fs::read_dir("patches").expect("the folder of patches");
    let mut patches: Vec<_> = (entries.map(|entry| entry.expect("a readable folder").path()))
        .filter(|path| path.extension().is_some_and(|it| it == "patch"))
        .map(|path| (path.clone(), fs::read_to_string(path).expect("a patch")))
        .collect();
    patches.sort();
    patches
}

/// Writes a patched copy of the amalgamation, and returns its folder.
fn write_source(is_web: bool) -> PathBuf {
    let original = sqlite3mc_src::source_dir().join(sqlite3mc_src::SOURCE_FILE);
    let original = fs::read_to_string(original).expect("the amalgamation");
    let mut lines: Vec<_> = original.lines().collect();
    let mut patches = patches();
    if cfg!(feature = "stock") {
        patches.retain(|(path, _)| path.to_string_lossy().contains("required-"));
    }
    for (path, patch) in &patches {
        if let Err(error) = patching::apply(&mut lines, patch) {
            panic!("{} does not fit SQLite: {error}", path.display());
        }
    }
    if is_web {
        for (file, pragma) in SMALL_ON_WEB {
            let heading = format!("/************** Begin file {file} ");
            let at = lines.iter().position(|line| line.starts_with(&heading));
            lines.insert(at.expect(file), pragma);
        }
    }
    let folder = PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets it"));
    let copy = folder.join(sqlite3mc_src::SOURCE_FILE);
    fs::write(copy, lines.join("\n") + "\n").expect("a writable OUT_DIR");
    folder
}

fn main() {
    println!("cargo::rerun-if-changed=src");
    println!("cargo::rerun-if-changed=patches");
    // Linting links nothing, and would compile the C once more for each target.
    if cfg!(clippy) {
        return;
    }
    let is_release = std::env::var("OPT_LEVEL").is_ok_and(|level| level == "3");
    let is_web = std::env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|arch| arch == "wasm32");
    let mut build = cc::Build::new();
    if is_web {
        build.opt_level_str("s");
        build.flags(["-msimd128", "-mbulk-memory"]);
    } else if is_release {
        build.opt_level(2);
        let compiler = build.get_compiler();
        if compiler.is_like_clang() {
            // About as gcc does. Its own choices add 250 KB, and save under 3% of the instructions.
            build.flags(["-mllvm", "-inline-threshold=60", "-fno-unroll-loops"]);
        } else if compiler.is_like_gnu() {
            // As clang does: only functions and loops are padded.
            build.flags(["-fno-align-jumps", "-fno-align-labels"]);
        }
    }
    build
        .file("src/internals.c")
        .include(write_source(is_web))
        .include("patches")
        .include(sqlite3mc_src::source_dir())
        .warnings(false);
    let own = if is_web { WEB_OPTIONS } else { &[] };
    let is_kept = |(name, _): &&(&str, &str)| own.iter().all(|(other, _)| other != name);
    for (name, value) in OPTIONS.iter().filter(is_kept).chain(own) {
        build.define(name, *value);
    }
    // Memory statistics cost a lock, but only with them does SQLite round each
    // allocation up to 8 bytes. Without that, on 32-bit targets, 3.54.0's
    // sqlite3VdbeMakeReady writes 4 bytes past an array of 51 opcodes.
    let is_64_bit = std::env::var("CARGO_CFG_TARGET_POINTER_WIDTH").is_ok_and(|bits| bits == "64");
    build.define(
        "SQLITE_DEFAULT_MEMSTATUS",
        if is_64_bit { "0" } else { "1" },
    );
    if !build.get_compiler().is_like_msvc() {
        // Hidden, so that another SQLite in the process cannot take our calls.
        build.flag("-std=gnu17").flag("-fvisibility=hidden");
    }
    if std::env::var_os("CARGO_CFG_UNIX").is_some() {
        // `localtime` shares its result with every other thread of the app.
        build.define("HAVE_LOCALTIME_R", "1");
    }
    let os = std::env::var("CARGO_CFG_TARGET_OS").unwrap_or_default();
    // In KiB, for each connection. With SQLite's 2 MB, a search reads and decrypts the same
    // pages again and again. A phone's system kills the apps that hold the most.
    let is_phone = os == "android" || os == "ios";
    let cache_size = if is_phone { "-4096" } else { "-8192" };
    build.define("SQLITE_DEFAULT_CACHE_SIZE", cache_size);
    if os == "linux" || os == "android" {
        // Spares each sync a write of the file's times.
        build.define("HAVE_FDATASYNC", "1");
        if is_release {
            // 165 KB that only a backtrace would read: no panic unwinds through C.
            build.flag("-fno-asynchronous-unwind-tables");
            build.flag("-fno-unwind-tables");
        }
    }
    // For `native/differential`, which compiles stock SQLite with the same options.
    let compiler = build.get_compiler();
    let defines = compiler.args().iter().filter_map(|it| it.to_str());
    let defines: Vec<_> = defines.filter(|it| it.starts_with("-D")).collect();
    println!("cargo::metadata=defines={}", defines.join(" "));
    build.compile("sqlite3mc");
    if std::env::var_os("CARGO_CFG_WINDOWS").is_some() {
        // For the ciphers' random numbers.
        println!("cargo::rustc-link-lib=advapi32");
    }
}
