//! The benchmark's floor: a lane's work by bare SQLite, on one thread, with no
//! queue and no Dart. `tool/bench` makes the file and passes the arguments.

mod sqlite;

use std::error::Error;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use sqlite::{Connection, Statement, Value};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const USAGE: &str = "usage: livelite-floor FILE STATEMENT PARAMETERS RESET \
                     IN_TRANSACTION ROWS MILLISECONDS MAX_SAMPLES";

const SETTINGS: &str =
    "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA mmap_size = 268435456";

struct Work<'a> {
    connection: &'a Connection,
    /// A sample runs this once for each of `parameter_sets`, and reads every cell.
    statement: Statement<'a>,
    /// The rows of the PARAMETERS query, read before any timing.
    parameter_sets: Vec<Vec<Value>>,
    /// Runs before each sample, untimed.
    reset: &'a str,
    in_transaction: bool,
    /// How many rows a sample must read or write.
    rows: u64,
    max_samples: usize,
}

impl Work<'_> {
    fn sample(&mut self) -> Result<Duration> {
        self.connection.execute(self.reset)?;
        let start = Instant::now();
        if self.in_transaction {
            self.connection.execute("BEGIN IMMEDIATE")?;
        }
        let mut rows = 0;
        for parameters in &self.parameter_sets {
            rows += self.statement.run(parameters)?;
        }
        if self.in_transaction {
            self.connection.execute("COMMIT")?;
        }
        let elapsed = start.elapsed();
        if rows != self.rows {
            return Err(format!("{rows} rows instead of {}", self.rows).into());
        }
        Ok(elapsed)
    }

    /// The nanoseconds that each sample took, until `budget` is spent.
    fn repeat(&mut self, budget: Duration, at_least: usize) -> Result<Vec<u128>> {
        let start = Instant::now();
        let mut times = Vec::new();
        while times.len() < at_least || (start.elapsed() < budget && times.len() < self.max_samples)
        {
            times.push(self.sample()?.as_nanos());
        }
        Ok(times)
    }
}

fn cpu_nanoseconds() -> Result<u64> {
    std::thread::yield_now(); // Brings the scheduler's count up to date.
    let counts = std::fs::read_to_string("/proc/self/schedstat")?;
    Ok(counts.split(' ').next().unwrap_or_default().parse()?)
}

fn peak_bytes() -> Result<u64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let kibibytes = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next())
        .ok_or("the kernel reports no peak memory")?;
    Ok(kibibytes.parse::<u64>()? * 1024)
}

fn run() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [
        file,
        statement,
        parameters,
        reset,
        in_transaction,
        rows,
        milliseconds,
        max_samples,
    ] = &arguments[..]
    else {
        return Err(USAGE.into());
    };
    let connection = Connection::open(file)?;
    connection.execute(SETTINGS)?;
    let mut work = Work {
        connection: &connection,
        statement: connection.prepare(statement)?,
        parameter_sets: connection.prepare(parameters)?.collect()?,
        reset,
        in_transaction: in_transaction.parse()?,
        rows: rows.parse()?,
        max_samples: max_samples.parse()?,
    };
    let budget = Duration::from_millis(milliseconds.parse()?);
    work.repeat(budget / 4, 1)?;
    let cpu = cpu_nanoseconds()?;
    let times = work.repeat(budget, 3)?;
    println!(
        r#"{{"cpuNanoseconds":{},"peakBytes":{},"wallNanoseconds":{times:?}}}"#,
        cpu_nanoseconds()? - cpu,
        peak_bytes()?,
    );
    Ok(())
}

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}
