//! Two databases, one for each build, that get the same SQL and must give the same answers.

use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;

use crate::random::{Choices, Rng};
use crate::sqlite::{Answer, Build, Connection, Value};

pub const BUILDS: [Build; 2] = [Build::Patched, Build::Stock];

pub struct Pair {
    /// Each connection, through both builds. They are opened when first used.
    connections: Vec<[Connection; 2]>,
    /// The index of the one that gets the SQL.
    current: usize,
    /// What each connection runs first.
    settings: Vec<String>,
    /// All that was run, for the report of a failure.
    log: Vec<String>,
    folder: TempDir,
}

impl Pair {
    /// Picks a cipher, a page size, a journal and a cache, which is often small enough to spill.
    pub fn new(random: &mut Rng) -> Self {
        let mut settings = Vec::new();
        if random.one_in(4) {
            let cipher = random.pick(&["chacha20", "chacha20", "sqlcipher"]);
            settings.push(format!("cipher = {cipher}"));
            // A raw key, since deriving one takes long.
            settings.push(format!("key = \"x'{}'\"", "5a".repeat(32)));
        } else {
            settings.push(format!("page_size = {}", random.pick(&[512, 1024, 4096])));
        }
        settings.extend([
            format!(
                "journal_mode = {}",
                random.pick(&["wal", "wal", "wal", "delete"])
            ),
            format!("cache_size = {}", random.pick(&[-4, 10, 100, 2000, -16384])),
            format!("temp_store = {}", random.pick(&["file", "memory"])),
            "synchronous = off".into(),
        ]);
        Self::with_settings(settings)
    }

    /// `settings` are PRAGMAs, without that word.
    pub fn with_settings(settings: Vec<String>) -> Self {
        Self {
            connections: Vec::new(),
            current: 0,
            log: settings.iter().map(|it| format!("PRAGMA {it}")).collect(),
            settings,
            folder: TempDir::new().unwrap(),
        }
    }

    /// Sends the SQL to that connection from now on.
    pub fn switch_to(&mut self, connection: usize) {
        self.log.push(format!("-- connection {connection}"));
        self.current = connection;
    }

    /// Runs `sql` to its end. It may fail, but only in both builds alike.
    pub fn run(&mut self, sql: &str, values: &[Value]) -> Answer {
        self.start(sql, values, usize::MAX)
    }

    /// Runs `sql`, which has to succeed, and returns its rows.
    pub fn expect(&mut self, sql: &str, values: &[Value]) -> Vec<Vec<Value>> {
        let answer = self.run(sql, values);
        assert!(answer.is_done(), "error {} in {sql}", answer.code);
        answer.rows
    }

    pub fn expect_sound(&mut self) {
        let findings = self.expect("PRAGMA integrity_check", &[]);
        assert_eq!(findings, [["ok".to_owned().into()]]);
    }

    /// Runs `sql` for at most `limit` rows, and leaves it under way if it has that many.
    pub fn start(&mut self, sql: &str, values: &[Value], limit: usize) -> Answer {
        self.log.push(format!("{sql} -- {values:?}"));
        self.compare(|it| it.start(sql, values, limit))
    }

    /// Takes at most `limit` more rows from a statement that is under way.
    pub fn resume(&mut self, sql: &str, limit: usize) -> Answer {
        self.log.push(format!("-- {limit} more of {sql}"));
        self.compare(|it| it.resume(sql, limit))
    }

    pub fn finish(&mut self, sql: &str) -> Answer {
        self.resume(sql, usize::MAX)
    }

    /// The current connection through one build alone, for what need not be alike.
    pub fn only(&mut self, build: Build) -> &mut Connection {
        &mut self.both()[build as usize]
    }

    /// Whether the patched build has `SQLITE_DEBUG`, which adds instructions to its programs.
    pub fn has_assertions(&mut self) -> bool {
        let sql = "SELECT 1 WHERE sqlite_compileoption_used('DEBUG')";
        !self.only(Build::Patched).start(sql, &[], 2).rows.is_empty()
    }

    /// Closes all connections, and gives each build the file that the other wrote.
    pub fn swap_files(&mut self) {
        self.log.push("-- swap the files".into());
        self.connections.clear();
        let [patched, stock] = BUILDS.map(|it| self.path(it));
        let spare = self.folder.path().join("spare");
        for (from, to) in [(&patched, &spare), (&stock, &patched), (&spare, &stock)] {
            fs::rename(from, to).unwrap();
        }
    }

    /// Closes all connections, and gives both builds the file that `build` wrote.
    pub fn share_file_of(&mut self, build: Build) {
        self.log.push(format!("-- share the file of {build:?}"));
        self.connections.clear();
        fs::copy(self.path(build), self.path(BUILDS[1 - build as usize])).unwrap();
    }

    pub fn path(&self, build: Build) -> PathBuf {
        self.folder.path().join(format!("{build:?}.db"))
    }

    fn both(&mut self) -> &mut [Connection; 2] {
        while self.connections.len() <= self.current {
            self.connections.push(BUILDS.map(|build| {
                let mut connection = Connection::open(build, &self.path(build));
                for setting in &self.settings {
                    let answer = connection.start(&format!("PRAGMA {setting}"), &[], usize::MAX);
                    assert!(answer.is_done(), "error {} in {setting}", answer.code);
                }
                connection
            }));
        }
        &mut self.connections[self.current]
    }

    fn compare(&mut self, action: impl FnMut(&mut Connection) -> Answer) -> Answer {
        let [patched, stock] = self.both().each_mut().map(action);
        for at in 0..patched.rows.len().max(stock.rows.len()) {
            let (patched, stock) = (patched.rows.get(at), stock.rows.get(at));
            assert_eq!(patched, stock, "row {at}, patched and stock");
        }
        let errors = self.both().each_ref().map(Connection::last_error);
        assert_eq!(patched.code, stock.code, "patched and stock: {errors:?}");
        patched
    }
}

impl Drop for Pair {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.connections.clear();
            self.folder.disable_cleanup(true);
            let path = self.folder.path().join("log.sql");
            fs::write(&path, self.log.join("\n")).unwrap();
            println!(
                "The last step was {}",
                self.log.last().map_or("none", |it| it)
            );
            println!("All steps are in {}, beside both files.", path.display());
        }
    }
}
