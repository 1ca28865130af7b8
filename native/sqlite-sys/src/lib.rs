//! SQLite3 Multiple Ciphers, statically linked, with its bindings.

use std::ffi::{c_char, c_int, c_void};

pub use libsqlite3_sys::*;

/// One value of a result row, as [`llsql_row`] writes it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct llsql_cell {
    /// `SQLITE_INTEGER` or one of its kin; it says which field of `value` is set.
    pub kind: c_int,
    /// Set for text and blobs.
    pub length: c_int,
    pub value: llsql_cell_value,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub union llsql_cell_value {
    pub integer: i64,
    pub real: f64,
    /// UTF-8 or a blob; may be null when the length is zero.
    pub bytes: *const u8,
}

/// A connection's commit, rollback and WAL hooks, each with its data.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct llsql_hooks {
    pub commit: Option<unsafe extern "C" fn(*mut c_void) -> c_int>,
    pub commit_data: *mut c_void,
    pub rollback: Option<unsafe extern "C" fn(*mut c_void)>,
    pub rollback_data: *mut c_void,
    pub wal: Option<unsafe extern "C" fn(*mut c_void, *mut sqlite3, *const c_char, c_int) -> c_int>,
    pub wal_data: *mut c_void,
}

unsafe extern "C" {
    pub fn sqlite3_close_v2(db: *mut sqlite3) -> c_int;
    pub fn sqlite3_key_v2(
        db: *mut sqlite3,
        schema: *const c_char,
        key: *const c_void,
        length: c_int,
    ) -> c_int;
    pub fn sqlite3mc_cipher_index(name: *const c_char) -> c_int;
    pub fn sqlite3mc_config(db: *mut sqlite3, name: *const c_char, value: c_int) -> c_int;
    pub fn sqlite3mc_config_cipher(
        db: *mut sqlite3,
        cipher: *const c_char,
        name: *const c_char,
        value: c_int,
    ) -> c_int;
    pub fn sqlite3mc_vfs_create(wrapped: *const c_char, make_default: c_int) -> c_int;

    /// Reads the current row in one call, where the public API takes three per cell.
    pub fn llsql_row(statement: *mut sqlite3_stmt, cells: *mut llsql_cell, count: c_int) -> c_int;
    /// Sets what `changes()` and `total_changes()` return.
    pub fn llsql_set_change_counts(db: *mut sqlite3, last: i64, total: i64);
    /// How many savepoints are open.
    pub fn llsql_savepoint_count(db: *mut sqlite3) -> c_int;
    /// Sets whether a statement that is not running can undo itself, and says whether it could.
    /// Under a `max_page_count` it takes nothing away, and says no: reaching that limit would
    /// then end the app's whole transaction.
    pub fn llsql_swap_statement_journal(statement: *mut sqlite3_stmt, is_used: c_int) -> c_int;
    /// Exchanges the connection's hooks with `hooks`, and drops the automatic checkpoint. After a
    /// call with `is_chaining`, and until one without, hooks that others set go into `hooks` too.
    /// Only the former can fail, and it then changes nothing.
    pub fn llsql_swap_hooks(db: *mut sqlite3, hooks: *mut llsql_hooks, is_chaining: c_int)
    -> c_int;
    pub fn llsql_has_update_hook(db: *mut sqlite3) -> c_int;
    /// Whether the connection is in the middle of reading a schema and its statistics.
    pub fn llsql_is_loading_schema(db: *mut sqlite3) -> c_int;
    /// Whether LIKE calls SQLite's own function, with or without `case_sensitive_like`.
    pub fn llsql_has_own_like(db: *mut sqlite3) -> c_int;
    /// Inside the pre-update hook: whether the statement changes the row itself,
    /// and not through a trigger, a cascade or a virtual table.
    pub fn llsql_preupdate_is_direct(db: *mut sqlite3) -> c_int;
    /// Inside the pre-update hook: whether the table has rowids.
    pub fn llsql_preupdate_has_rowid(db: *mut sqlite3) -> c_int;
    /// Numbers that move when the connection notices a new schema, a change by another
    /// connection, and a commit. Reads no file.
    pub fn llsql_versions(db: *mut sqlite3, schema: *mut u64, foreign: *mut u64, commits: *mut u64);
    /// Whether the file of this schema, which must exist, has its WAL open.
    pub fn llsql_has_wal(db: *mut sqlite3, schema: c_int) -> c_int;
    /// Whether any process has the lock to write to one of the connection's WALs. It takes no
    /// lock, which could fail another's write. It is false on systems other than Unix.
    pub fn llsql_is_any_wal_locked(db: *mut sqlite3) -> c_int;
    /// The main WAL's count of commits, as the connection last saw it; -1 without a WAL.
    pub fn llsql_commit_number(db: *mut sqlite3) -> i64;
    /// Whether the open transaction has changed the file of this schema, which must exist.
    pub fn llsql_has_changed_pages(db: *mut sqlite3, schema: c_int) -> c_int;
    /// Has locks belong to a descriptor, where the system can. Call it before any file is opened.
    pub fn llsql_use_descriptor_locks();
    /// Whether this schema's file can be written, and had frames in its WAL when it was last used.
    pub fn llsql_can_rest(db: *mut sqlite3, schema: c_int) -> c_int;
    /// The same, if also its commits are not synced, but its checkpoints are.
    pub fn llsql_syncs_late(db: *mut sqlite3, schema: c_int) -> c_int;
    /// If the file alone has every commit, gives their count and a hash of its first bytes.
    pub fn llsql_stamp(db: *mut sqlite3, schema: c_int, commit: *mut u32, hash: *mut u32) -> c_int;
    /// A hash of the file's first bytes. 0 unless a snapshot is open that reads from the WAL.
    pub fn llsql_hash_start(db: *mut sqlite3, schema: c_int) -> u32;
    /// Whether the open snapshot reads from a WAL that was written for another file.
    pub fn llsql_has_foreign_wal(db: *mut sqlite3, schema: c_int) -> c_int;
    /// Whether a snapshot from before the last commit outlasts the busy handler's patience.
    pub fn llsql_has_reader_behind(db: *mut sqlite3, schema: c_int) -> c_int;
    /// After a complete checkpoint, leaves the WAL with its blocks but no valid frame. It does so
    /// too if the WAL belongs to another file, and then gives `SQLITE_READONLY_DBMOVED`.
    pub fn llsql_empty_wal(db: *mut sqlite3, schema: c_int, kept_bytes: i64) -> c_int;
    /// Whether the WAL's name, or if asked that of its index, is gone or belongs to another file.
    pub fn llsql_has_lost_wal(db: *mut sqlite3, schema: c_int, checks_index: c_int) -> c_int;
    /// Inside the commit hook, for a file that has changed. 0 if it has lost its WAL.
    pub fn llsql_prepare_commit(db: *mut sqlite3, schema: c_int) -> c_int;
    /// Lets the open transaction's statement journals go to disk, whatever `temp_store` says.
    pub fn llsql_spill_statement_journals(db: *mut sqlite3);
    /// Whether temporary files have a folder other than the working directory.
    pub fn llsql_has_temp_directory() -> c_int;
    /// Sets or clears the process's first choice of a temporary folder, under SQLite's lock.
    pub fn llsql_set_temp_directory(path: *const c_char) -> c_int;
    /// Writes the main file's 32-byte key and 16-byte salt; returns 0 if it has none.
    pub fn llsql_stretched_key(db: *mut sqlite3, out: *mut u8) -> c_int;
    /// While on, SQLite zeroes all memory that it frees, in the whole process.
    pub fn llsql_wipe_freed_memory(is_on: c_int);
    /// Whether a collation has this name, in any encoding. Asks no `collation_needed` callback.
    pub fn llsql_has_collation(db: *mut sqlite3, name: *const c_char) -> c_int;
    /// The data of the collation that SQL means by `name`, or null if its function is not `compare`.
    pub fn llsql_collation_data(
        db: *mut sqlite3,
        name: *const c_char,
        compare: *const c_void,
    ) -> *const c_void;
    /// What `SELECT fts5(?)` gives, without a statement.
    pub fn llsql_fts5(db: *mut sqlite3) -> *mut fts5_api;
    /// Compiles a pattern as SQLite's own REGEXP does. Returns null, or a static message.
    pub fn llsql_regexp_compile(
        db: *mut sqlite3,
        pattern: *const c_char,
        out: *mut *mut c_void,
    ) -> *const c_char;
    /// 1 for a match, 0 for none, and -1 without memory.
    pub fn llsql_regexp_match(compiled: *mut c_void, text: *const c_char) -> c_int;
    pub fn llsql_regexp_free(compiled: *mut c_void);
    /// Calls an extension's entry point with this SQLite's table of functions.
    pub fn llsql_run_extension(db: *mut sqlite3, entry: usize, message: *mut *mut c_char) -> c_int;
    /// While off, a damaged page of the encrypted main file reads as noise, not as an error.
    pub fn llsql_check_page_tags(db: *mut sqlite3, is_on: c_int);
    /// As `sqlite3_preupdate_old`, which copies the whole row. Of a large one, this loads one field.
    pub fn llsql_preupdate_old(
        db: *mut sqlite3,
        column: c_int,
        out: *mut *mut sqlite3_value,
    ) -> c_int;
    /// As `sqlite3_preupdate_new`, but an inserted `zeroblob` takes no memory unless it is read.
    pub fn llsql_preupdate_new(
        db: *mut sqlite3,
        column: c_int,
        out: *mut *mut sqlite3_value,
    ) -> c_int;
    /// The size of the record that a statement's first table cursor is on; -1 unless it has `rowid`.
    pub fn llsql_record_open(statement: *mut sqlite3_stmt, rowid: i64) -> i64;
    /// Reads part of that record. `SQLITE_ABORT` once its row has changed.
    pub fn llsql_record_read(
        statement: *mut sqlite3_stmt,
        offset: u32,
        length: u32,
        out: *mut u8,
    ) -> c_int;
    /// Replaces that record by `start` and then zeros, behind the back of hooks, indexes and
    /// triggers. `cursor` has to be closed, also after an error.
    pub fn llsql_record_replace(
        statement: *mut sqlite3_stmt,
        rowid: i64,
        start: *const u8,
        length: c_int,
        zeros: c_int,
        cursor: *mut *mut c_void,
    ) -> c_int;
    /// Overwrites part of the new record.
    pub fn llsql_record_write(
        cursor: *mut c_void,
        offset: u32,
        length: u32,
        bytes: *const u8,
    ) -> c_int;
    pub fn llsql_record_close(cursor: *mut c_void);
    /// Whether `sql` reads this column, or a trigger that it fires reads or sets it. True if in doubt.
    pub fn llsql_triggers_use_column(
        db: *mut sqlite3,
        sql: *const c_char,
        table: *const c_char,
        column: *const c_char,
    ) -> c_int;
}
