//! The tests of `patches/changed-pages`, `patches/joined-reads`, `patches/joined-writes` and
//! `patches/page-slabs`.

use std::fs;
use std::path::{Path, PathBuf};

use livelite_sqlite_sys as sys;

use crate::pair::{BUILDS, Pair};
use crate::random::{Choices, Rng, for_each_seed};
use crate::sqlite::{Build, Connection, Value};

pub const CONTENT: &str =
    "SELECT count(*), total(id * n), total(length(pad) * unicode(pad)) FROM t";

pub fn settings(cipher: Option<&str>, others: &[&str]) -> Vec<String> {
    let key = format!("key = \"x'{}'\"", "5a".repeat(32));
    let secret = cipher
        .into_iter()
        .flat_map(|it| [format!("cipher = {it}"), key.clone()]);
    let others = others.iter().chain(&[
        "journal_mode = wal",
        "synchronous = off",
        "temp_store = file",
    ]);
    secret.chain(others.map(|it| it.to_string())).collect()
}

pub fn with_table(settings: &[String]) -> Pair {
    let mut pair = Pair::with_settings(settings.to_vec());
    pair.expect("CREATE TABLE t(id INTEGER PRIMARY KEY, n, pad)", &[]);
    pair.expect("CREATE INDEX i ON t(n)", &[]);
    pair
}

pub fn save(pair: &mut Pair, first: i64, count: i64, width: i64) {
    let sql = "WITH RECURSIVE c(id) AS (SELECT ?1 UNION ALL SELECT id + 1 FROM c LIMIT ?2)
        REPLACE INTO t SELECT id, id * ?3 % 997, printf('%.*c', ?3, char(65 + ?2 % 26)) FROM c";
    pair.expect(sql, &[first.into(), count.into(), width.into()]);
}

fn write(pair: &mut Pair, random: &mut Rng) {
    let (first, count) = (random.i64(0..400), 1 + random.skewed(200) as i64);
    let sql = match random.u8(..4) {
        0 => "DELETE FROM t WHERE id BETWEEN ? AND ?",
        1 => "UPDATE t SET n = n + 1 WHERE id BETWEEN ? AND ?",
        _ => return save(pair, first, count, 1 + random.skewed(3000) as i64),
    };
    pair.expect(sql, &[first.into(), (first + count).into()]);
}

fn transact(pair: &mut Pair, random: &mut Rng) {
    pair.expect("BEGIN", &[]);
    for _ in 0..random.u8(1..6) {
        write(pair, random);
        let verb = random.pick(&["SAVEPOINT", "SAVEPOINT", "ROLLBACK TO", "RELEASE"]);
        pair.run(&format!("{verb} point"), &[]);
    }
    pair.expect(random.pick(&["COMMIT", "COMMIT", "ROLLBACK"]), &[]);
}

/// Its answer counts frames, of which `wal-repeats` writes more, so that is not compared.
fn checkpoint(pair: &mut Pair, mode: &str) {
    let sql = format!("PRAGMA wal_checkpoint({mode})");
    for build in BUILDS {
        assert!(pair.only(build).start(&sql, &[], usize::MAX).is_done());
    }
}

pub fn wal_of(path: &Path) -> PathBuf {
    path.with_extension("db-wal")
}

/// What stock SQLite finds in the patched one's files, if that ends now without closing.
pub fn recovered(pair: &Pair, settings: &[String]) -> Vec<Vec<Value>> {
    let (folder, path) = (tempfile::tempdir().unwrap(), pair.path(Build::Patched));
    let copy = folder.path().join("copy.db");
    fs::copy(&path, &copy).unwrap();
    fs::copy(wal_of(&path), wal_of(&copy)).unwrap();
    let mut connection = Connection::open(Build::Stock, &copy);
    for setting in settings {
        connection.start(&format!("PRAGMA {setting}"), &[], usize::MAX);
    }
    connection.start(CONTENT, &[], usize::MAX).rows
}

#[test]
fn connections_see_the_same_commits() {
    for_each_seed(0..12, |mut random| {
        let random = &mut random;
        let cipher = random.pick(&[None, None, Some("chacha20"), Some("sqlcipher")]);
        let size = cipher.map_or(random.pick(&[512, 4096, 65536]), |_| 4096);
        let others = [
            &*format!("page_size = {size}"),
            random.pick(&["auto_vacuum = none", "auto_vacuum = full"]),
            random.pick(&["cache_size = 10", "cache_size = 2000", "cache_size = 2000"]),
            random.pick(&["wal_autocheckpoint = 0", "wal_autocheckpoint = 100"]),
        ];
        let settings = settings(cipher, &others);
        let mut pair = with_table(&settings);
        for _ in 0..60 {
            pair.switch_to(random.usize(..3));
            match random.u8(..20) {
                0..=6 => write(&mut pair, random),
                7..=8 => transact(&mut pair, random),
                9..=10 => {
                    let mode = random.pick(&["passive", "restart", "truncate"]);
                    checkpoint(&mut pair, mode);
                }
                11 if random.one_in(3) => drop(pair.expect("VACUUM", &[])),
                12 => {
                    // A snapshot has checkpoints stop midway, and keeps the WAL from restarting.
                    pair.switch_to(3);
                    pair.run(random.pick(&["BEGIN", "COMMIT"]), &[]);
                    pair.expect(CONTENT, &[]);
                }
                13 => assert_eq!(recovered(&pair, &settings), pair.expect(CONTENT, &[])),
                _ => {
                    pair.expect(CONTENT, &[]);
                    pair.expect("SELECT total(n * id) FROM t INDEXED BY i", &[]);
                }
            }
        }
        pair.swap_files();
        pair.expect(CONTENT, &[]);
        pair.expect_sound();
    });
}

#[test]
fn an_emptied_cache_counts_its_slabs_until_they_are_freed() {
    let mut pair = with_table(&settings(None, &["cache_size = 500"]));
    save(&mut pair, 0, 400, 3000);
    for release in ["PRAGMA shrink_memory", "PRAGMA cache_size = 10"] {
        pair.expect(CONTENT, &[]);
        // Another's restart of the WAL empties the whole cache.
        pair.switch_to(1);
        checkpoint(&mut pair, "truncate");
        save(&mut pair, 0, 1, 2000);
        save(&mut pair, 0, 1, 3000);
        pair.switch_to(0);
        pair.expect("SELECT n FROM t WHERE id = 1", &[]);
        let [patched, stock] = BUILDS.map(|it| pair.only(it).cache_bytes() / 4096);
        assert!(patched > 350 && stock < 10, "{patched} and {stock}");
        pair.expect(release, &[]);
        let kept = pair.only(Build::Patched).cache_bytes() / 4096;
        assert!(kept < 110, "{kept}");
    }
}

/// Each pause leaves the patched build with pages that it has read ahead.
#[test]
fn a_paused_scan_keeps_its_snapshot_and_the_next_sees_what_changed() {
    for_each_seed(0..6, |mut random| {
        let random = &mut random;
        let mut pair = with_table(&settings(None, &["cache_size = 10"]));
        save(&mut pair, 0, 400, 3000);
        let scan = "SELECT id, n FROM t WHERE id >= ?";
        for _ in 0..12 {
            let first = random.i64(0..20);
            pair.switch_to(1);
            pair.start(scan, &[first.into()], 10);
            // The scan's own connection writes, or another does.
            pair.switch_to(random.usize(..2));
            pair.expect(
                "UPDATE t SET n = n + 1 WHERE id % 3 = ?",
                &[(first % 3).into()],
            );
            pair.switch_to(0);
            checkpoint(&mut pair, "passive");
            pair.switch_to(1);
            pair.resume(scan, random.usize(1..20));
            for build in BUILDS {
                pair.only(build).reset(scan);
            }
            checkpoint(&mut pair, random.pick(&["passive", "truncate"]));
        }
    });
}

/// Leaves the WAL's index as a writer that is killed might, so that the next read recovers it.
#[cfg(unix)]
fn tear_index(pair: &Pair) {
    use std::io::Write;
    for build in BUILDS {
        let path = pair.path(build).with_extension("db-shm");
        let mut index = fs::File::options().write(true).open(path).unwrap();
        index.write_all(&[0; 48]).unwrap();
    }
}

/// A recovery keeps the salts, and counts commits from 0 again.
#[cfg(unix)]
#[test]
fn a_reader_sees_the_commits_around_a_recovery() {
    for_each_seed(0..4, |mut random| {
        let random = &mut random;
        let mut pair = with_table(&settings(None, &["wal_autocheckpoint = 0"]));
        for _ in 0..8 {
            pair.switch_to(1);
            pair.expect(CONTENT, &[]);
            pair.switch_to(0);
            for _ in 0..random.u8(..3) {
                write(&mut pair, random);
            }
            tear_index(&pair);
            for _ in 0..random.u8(..6) {
                write(&mut pair, random);
            }
        }
    });
}

#[test]
fn a_reader_reads_only_changed_pages_again() {
    let mut pair = with_table(&settings(
        None,
        &["page_size = 512", "wal_autocheckpoint = 0"],
    ));
    save(&mut pair, 0, 200, 400);
    let mut versions = Vec::new();
    // The last round takes the WAL's index past its first block.
    for (width, misses) in [(400, 200..250), (400, 1..10), (2_200_000, 1..15)] {
        pair.switch_to(0);
        save(&mut pair, 200, 1, width);
        save(&mut pair, 7, 1, 300 + versions.len() as i64);
        pair.switch_to(1);
        pair.expect("SELECT total(length(pad)) FROM t WHERE id < 200", &[]);
        let count = pair.only(Build::Patched).take_cache_misses();
        assert!(misses.contains(&count), "{count}");
        versions.extend(
            pair.only(Build::Patched)
                .start("PRAGMA data_version", &[], 2)
                .rows,
        );
    }
    assert!(versions.windows(2).all(|it| it[0] != it[1]));
}

#[test]
fn a_checkpoint_refuses_a_damaged_page_of_an_encrypted_wal() {
    for cipher in ["chacha20", "sqlcipher"] {
        let mut pair = with_table(&settings(Some(cipher), &[]));
        // The state that a refusal leaves fails an assertion, in stock SQLite too.
        if pair.has_assertions() {
            return;
        }
        save(&mut pair, 0, 50, 3000);
        for path in BUILDS.map(|it| wal_of(&pair.path(it))) {
            let mut bytes = fs::read(&path).unwrap();
            let in_last_page = bytes.len() - 1000;
            bytes[in_last_page] ^= 1;
            fs::write(path, bytes).unwrap();
        }
        assert_eq!(
            pair.run("PRAGMA wal_checkpoint", &[]).code,
            sys::SQLITE_CORRUPT
        );
    }
}

#[test]
fn a_legacy_wal_is_still_encrypted() {
    let mut settings = settings(Some("chacha20"), &[]);
    settings.insert(0, "mc_legacy_wal = 1".into());
    let mut pair = with_table(&settings);
    save(&mut pair, 0, 50, 3000);
    pair.switch_to(1);
    pair.expect(CONTENT, &[]);
    let wal = fs::read(wal_of(&pair.path(Build::Patched))).unwrap();
    assert!(!wal.windows(20).any(|it| it == [b'Y'; 20]));
}
