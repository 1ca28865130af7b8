//! Compiles the amalgamation, together with `src/internals.c`.

const OPTIONS: &[(&str, &str)] = &[
    // A connection is used by one thread at a time, so it needs no mutex.
    ("SQLITE_THREADSAFE", "2"),
    ("SQLITE_DEFAULT_FOREIGN_KEYS", "1"),
    ("SQLITE_DEFAULT_CACHE_SIZE", "-16384"),
    ("SQLITE_DEFAULT_PCACHE_INITSZ", "0"),
    // The default of 50 can run out while another connection runs a script of DDL.
    ("SQLITE_MAX_SCHEMA_RETRY", "1000"),
    ("SQLITE_TEMP_STORE", "1"),
    ("SQLITE_OMIT_SHARED_CACHE", "1"),
    ("SQLITE_OMIT_DEPRECATED", "1"),
    ("SQLITE_ENABLE_COLUMN_METADATA", "1"),
    ("SQLITE_ENABLE_PREUPDATE_HOOK", "1"),
    // Files made on Android often hold FTS3 and FTS4 tables.
    ("SQLITE_ENABLE_FTS4", "1"),
    ("SQLITE_ENABLE_FTS3_PARENTHESIS", "1"),
    ("SQLITE_ENABLE_FTS5", "1"),
    ("SQLITE_ENABLE_RTREE", "1"),
    ("SQLITE_ENABLE_MATH_FUNCTIONS", "1"),
    ("SQLITE_ENABLE_REGEXP", "1"),
    ("SQLITE3MC_ENCRYPT_TEMP_FILES", "1"),
    ("SQLITE3MC_SECURE_MEMORY", "1"),
    ("HAVE_CIPHER_CHACHA20", "1"),
    ("HAVE_CIPHER_SQLCIPHER", "1"),
    ("HAVE_CIPHER_AES_128_CBC", "0"),
    ("HAVE_CIPHER_AES_256_CBC", "0"),
    ("HAVE_CIPHER_RC4", "0"),
    ("HAVE_CIPHER_ASCON128", "0"),
    ("HAVE_CIPHER_AEGIS", "0"),
];

fn main() {
    println!("cargo::rerun-if-changed=src/internals.c");
    let mut build = cc::Build::new();
    build
        .file("src/internals.c")
        .include(sqlite3mc_src::source_dir())
        .warnings(false);
    for (name, value) in OPTIONS {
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
    if std::env::var("OPT_LEVEL").is_ok_and(|level| level == "3") {
        build.opt_level(2);
    }
    if std::env::var_os("CARGO_CFG_UNIX").is_some() {
        build
            .define("HAVE_USLEEP", "1")
            .define("HAVE_LOCALTIME_R", "1");
    }
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux" || os == "android") {
        build.define("HAVE_FDATASYNC", "1");
    }
    build.compile("sqlite3mc");
    if std::env::var_os("CARGO_CFG_WINDOWS").is_some() {
        // For the ciphers' random numbers.
        println!("cargo::rustc-link-lib=advapi32");
    }
}
