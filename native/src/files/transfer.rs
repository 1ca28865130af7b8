//! Checks whole databases, and rewrites them under another key or page size.
//!
//! Every copy is a spilled database, so none is on the disk in plain text, even if it has no key.

use super::{Access, Location, Settings, Stage};
use crate::exec::Runner;
use crate::sqlite::catalog::{self, quote};
use crate::sqlite::{Connection, Error, Key, Limits, Result, WipeFreedMemory, sys};
use crate::tuning::TRANSFER_CACHE_KIB;

/// Leaves one committed state of the database in `stage`.
pub fn export(live: &Settings, stage: &Stage, key: Option<Key>, limits: &Limits) -> Result<()> {
    let _wipe = key.is_some().then(WipeFreedMemory::start);
    let source = live.connect_exporter(limits)?;
    // `setup` may have forbidden writes.
    source.connection.execute("PRAGMA query_only = OFF")?;
    let copy = convert(
        source,
        &placed(live, Location::spilled()?, key),
        None,
        limits,
    )?;
    stage.set_database(copy);
    Ok(())
}

/// Makes the file in `stage`, which has `key`, a database like `live`.
pub fn prepare_restore(
    live: &Settings,
    stage: &Stage,
    key: Option<Key>,
    limits: &Limits,
) -> Result<()> {
    let _wipe = (key.is_some() || live.key.is_some()).then(WipeFreedMemory::start);
    let (page_size, encoding, application) = {
        let runner = live.connect_bare(limits)?;
        (
            runner.connection.page_size()?,
            encoding_of(&runner.connection)?,
            runner.connection.query_integer("PRAGMA application_id")?,
        )
    };
    let (given, source) = open_checked(live, stage, key, limits)?;
    let given_application = source.connection.query_integer("PRAGMA application_id")?;
    // A file without one may be from before the app had its own.
    if application != 0 && ![0, application].contains(&given_application) {
        let message = format!(
            "The given file is another app's: its application_id is {given_application}, not {application}."
        );
        return Err(Error::sqlite(sys::SQLITE_MISMATCH, message));
    }
    // A connection cannot change its encoding, and other processes may have some.
    let given_encoding = encoding_of(&source.connection)?;
    if given_encoding != encoding {
        return Err(Error::sqlite(
            sys::SQLITE_MISMATCH,
            format!(
                "The given file's text is {given_encoding}, and this database's is {encoding}. Use it as the `seed` of a new database."
            ),
        ));
    }
    // The engine's order of LOCALIZED holds for the file too.
    let model = Settings {
        is_locale_chosen: true,
        ..placed(live, Location::spilled()?, live.key.clone())
    };
    stage.set_database(conform(&given, source, model, Some(page_size), limits)?);
    Ok(())
}

/// Makes the file in `stage` the database that `model` describes. It is plain, or has that key.
pub fn prepare_seed(model: Settings, stage: &Stage, limits: &Limits) -> Result<()> {
    let _wipe = model.key.is_some().then(WipeFreedMemory::start);
    let (given, source) = match open_checked(&model, stage, None, limits) {
        Err(error) if error.code() == sys::SQLITE_NOTADB && model.key.is_some() => {
            open_checked(&model, stage, model.key.clone(), limits)
        }
        outcome => outcome,
    }?;
    stage.set_database(conform(&given, source, model, None, limits)?);
    Ok(())
}

/// Opens a prepared database, whose pages can then be copied into `live`. The settings keep its files.
pub fn open_fitting(
    mut staged: Settings,
    live: &Settings,
    page_size: i64,
    limits: &Limits,
) -> Result<(Runner, Settings)> {
    let mut source = connect_without_setup(&staged, limits)?;
    // There has been a rekey since.
    if staged.key != live.key || source.connection.page_size()? != page_size {
        let _wipe = WipeFreedMemory::start();
        let target = placed(live, Location::spilled()?, live.key.clone());
        staged = convert(source, &target, Some(page_size), limits)?;
        source = connect_without_setup(&staged, limits)?;
    }
    Ok((source, staged))
}

/// For a new database that is otherwise like `model`.
fn placed(model: &Settings, location: Location, key: Option<Key>) -> Settings {
    Settings {
        location,
        file: None,
        access: Access::ReadWrite,
        given_key: key.clone(),
        key,
        ..model.clone()
    }
}

pub fn connect_without_setup(settings: &Settings, limits: &Limits) -> Result<Runner> {
    let mut settings = settings.clone();
    settings.setup.clear();
    let runner = settings.connect_reader(limits)?;
    limit_cache(&runner.connection).map(|()| runner)
}

fn limit_cache(connection: &Connection) -> Result<()> {
    connection.execute(&format!("PRAGMA main.cache_size = -{TRANSFER_CACHE_KIB}"))
}

fn encoding_of(connection: &Connection) -> Result<String> {
    Ok(connection.query_texts("PRAGMA encoding")?.concat())
}

/// Opens the file as it was given, in its own locale, and with the app's extensions.
fn open_checked(
    model: &Settings,
    stage: &Stage,
    key: Option<Key>,
    limits: &Limits,
) -> Result<(Settings, Runner)> {
    let bytes = stage.bytes()?;
    // To SQLite, a file of no bytes or one is a sound database.
    if bytes.size() < 2 {
        let message = "The given file is empty, and not a database.";
        return Err(Error::sqlite(sys::SQLITE_NOTADB, message));
    }
    let mut given = Settings {
        access: Access::ReadOnly,
        has_foreign_keys: None,
        is_locale_chosen: false,
        setup: Vec::new(),
        ..placed(model, Location::Memory(bytes.clone()), key)
    };
    let checked = given.connect_first(limits, 0).and_then(|runner| {
        limit_cache(&runner.connection)?;
        check(&runner.connection, bytes.size()).map(|()| runner)
    });
    checked.map(|runner| (given, runner)).map_err(|mut error| {
        let prefix = format!("Cannot open {}: ", bytes.name());
        (error.message, error.sql) = (error.message.replace(&prefix, ""), None);
        match error.code() {
            sys::SQLITE_CORRUPT => error.within("The given file is damaged or truncated"),
            _ => error.within("Cannot use the given file"),
        }
    })
}

/// A read-only connection knows no CHECK constraints, so rows that break one are no damage.
fn check(connection: &Connection, size: u64) -> Result<()> {
    // SQLite would read the rest of a last page as zeros.
    let expected = connection.query_integer("PRAGMA page_count")? * connection.page_size()?;
    if size < expected as u64 {
        let message = format!("it has {size} bytes of {expected}");
        return Err(Error::sqlite(sys::SQLITE_CORRUPT, message));
    }
    let check_part = |part: &str| {
        let faults = connection.query_texts(&format!("PRAGMA main.integrity_check({part})"))?;
        match faults.into_iter().next().filter(|it| it != "ok") {
            None => Ok(()),
            Some(it) if it.starts_with("unable to validate") && !it.contains("malformed") => {
                Err(Error::sqlite(sys::SQLITE_ERROR, it))
            }
            Some(it) => Err(Error::sqlite(
                sys::SQLITE_CORRUPT,
                it.replace("*** in database main ***\n", ""),
            )),
        }
    };
    match check_part("1") {
        // A virtual table lacks its tokenizer. A migration may be about to drop it.
        Err(error) if error.code() == sys::SQLITE_ERROR => (catalog::relations(connection)?.iter())
            .filter(|it| it.schema == "main" && it.has_records())
            .try_for_each(|table| check_part(&quote(&table.name))),
        outcome => outcome,
    }
}

/// As [`convert`], but a plain file that is fit as it is stays where it is.
fn conform(
    given: &Settings,
    source: Runner,
    model: Settings,
    page_size: Option<i64>,
    limits: &Limits,
) -> Result<Settings> {
    let own_size = source.connection.page_size()?;
    let is_plain = given.key.is_none() && model.key.is_none();
    if is_plain && page_size.is_none_or(|it| it == own_size) && model.location.is_spilled() {
        let location = given.location.clone();
        return Ok(Settings { location, ..model });
    }
    convert(source, &model, page_size, limits)
}

/// Writes `target`, and proves that it opens. Returns its settings, with the key stretched.
/// With no `page_size`, it keeps the source's if its cipher allows.
fn convert(
    mut source: Runner,
    target: &Settings,
    page_size: Option<i64>,
    limits: &Limits,
) -> Result<Settings> {
    let write = |from: &Runner, to: &Settings| {
        limit_cache(&from.connection)?;
        let (name, vfs) = (to.location.name(), to.location.vfs());
        let written = from.connection.export(name, vfs, to.key.as_ref());
        written.map_err(|error| from.unless_stopped(error))
    };
    let fixed_size = target.key.as_ref().and_then(|key| key.cipher().page_size());
    let own_size = source.connection.page_size()?;
    let page_size = fixed_size.map(i64::from).or(page_size).unwrap_or(own_size);
    let plain = placed(target, Location::spilled()?, None);
    // See `Connection::export` for what it cannot do in one step.
    if page_size != own_size && source.connection.is_encrypted()
        || target.key.is_some() && !source.connection.uses_memory_vfs()
    {
        write(&source, &plain)?;
        let order = source.connection.localized();
        source = connect_without_setup(&plain, limits)?;
        source.connection.set_localized(order)?;
    }
    (source.connection).execute(&format!("PRAGMA main.page_size = {page_size}"))?;
    write(&source, target)?;
    drop((source, plain));
    let copy = connect_without_setup(target, limits)?;
    let key = target
        .key
        .as_ref()
        .and_then(|key| copy.connection.stretched_key(key));
    Ok(Settings {
        key,
        ..target.clone()
    })
}
