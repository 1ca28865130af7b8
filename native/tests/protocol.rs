//! Both sides agree on every code and size in `lib/src/wire/protocol.dart`.

use std::collections::BTreeMap;

use livelite::sqlite::{ErrorKind, sys};
use livelite::wire::reply::{self, Change, Reply, ReplyKind};
use livelite::wire::request::{self, listener_kind, operation};
use livelite::wire::{self, parameters, rows};

type Table = BTreeMap<String, i64>;

macro_rules! table {
    ($($name:literal => $value:expr,)*) => {
        Table::from([$(($name.to_owned(), $value as i64)),*])
    };
}

/// One line for each name in Dart, with the core's value.
fn core_values() -> Table {
    let (index, row, previous_row, from, to) = (9, 9, 9, 9, 9);
    table! {
        "Operation.define" => operation::DEFINE,
        "Operation.select" => operation::SELECT,
        "Operation.selectFirst" => operation::SELECT_FIRST,
        "Operation.selectJson" => operation::SELECT_JSON,
        "Operation.execute" => operation::EXECUTE,
        "Operation.batch" => operation::BATCH,
        "Operation.batchSlice" => operation::BATCH_SLICE,
        "Operation.script" => operation::SCRIPT,
        "Operation.begin" => operation::BEGIN,
        "Operation.beginMigration" => operation::BEGIN_MIGRATION,
        "Operation.commit" => operation::COMMIT,
        "Operation.rollback" => operation::ROLLBACK,
        "Operation.savepoint" => operation::SAVEPOINT,
        "Operation.release" => operation::RELEASE,
        "Operation.rollbackSavepoint" => operation::ROLLBACK_SAVEPOINT,
        "Operation.beginSnapshot" => operation::BEGIN_SNAPSHOT,
        "Operation.endSnapshot" => operation::END_SNAPSHOT,
        "Operation.openCursor" => operation::OPEN_CURSOR,
        "Operation.nextChunk" => operation::NEXT_CHUNK,
        "Operation.closeCursor" => operation::CLOSE_CURSOR,
        "Operation.listen" => operation::LISTEN,
        "Operation.acknowledge" => operation::ACKNOWLEDGE,
        "Operation.unlisten" => operation::UNLISTEN,
        "Operation.setFeeds" => operation::SET_FEEDS,
        "Operation.cancel" => operation::CANCEL,
        "Operation.refresh" => operation::REFRESH,
        "Operation.checkpoint" => operation::CHECKPOINT,
        "Operation.diagnostics" => operation::DIAGNOSTICS,
        "Operation.backup" => operation::BACKUP,
        "Operation.rekey" => operation::REKEY,
        "Operation.setLocale" => operation::SET_LOCALE,
        "Operation.open" => operation::OPEN,
        "Operation.close" => operation::CLOSE,
        "Operation.delete" => operation::DELETE,
        "Operation.beginWatchRun" => operation::BEGIN_WATCH_RUN,
        "Operation.endWatchRun" => operation::END_WATCH_RUN,
        "Operation.retryWatch" => operation::RETRY_WATCH,
        "Operation.settle" => operation::SETTLE,
        "Operation.explain" => operation::EXPLAIN,
        "Operation.run" => operation::RUN,
        "Operation.runFirst" => operation::RUN_FIRST,
        "Operation.runNext" => operation::RUN_NEXT,
        "Operation.runOnward" => operation::RUN_ONWARD,
        "Operation.runSets" => operation::RUN_SETS,
        "Operation.endSession" => operation::END_SESSION,
        "Operation.selectSegments" => operation::SELECT_SEGMENTS,
        "Operation.releaseMemory" => operation::RELEASE_MEMORY,
        "Operation.openBlob" => operation::OPEN_BLOB,
        "Operation.writeBlob" => operation::WRITE_BLOB,
        "Operation.newStage" => operation::NEW_STAGE,
        "Operation.appendToStage" => operation::APPEND_TO_STAGE,
        "Operation.readStage" => operation::READ_STAGE,
        "Operation.dropStage" => operation::DROP_STAGE,
        "Operation.export" => operation::EXPORT,
        "Operation.prepareRestore" => operation::PREPARE_RESTORE,
        "Operation.openStage" => operation::OPEN_STAGE,
        "Operation.restore" => operation::RESTORE,
        "Operation.isMissing" => operation::IS_MISSING,
        "Operation.prepareSeed" => operation::PREPARE_SEED,
        "Operation.placeSeed" => operation::PLACE_SEED,

        "RequestFlag.cancellable" => request::CANCELLABLE,
        "RequestFlag.onReader" => request::ON_READER,
        "RequestFlag.besideTransaction" => request::BESIDE_TRANSACTION,

        "ListenerKind.rows" => listener_kind::ROWS,
        "ListenerKind.diffs" => listener_kind::DIFFS,
        "ListenerKind.mapped" => listener_kind::MAPPED,

        "ParameterType.none" => parameters::NULL,
        "ParameterType.integer" => parameters::INTEGER,
        "ParameterType.real" => parameters::REAL,
        "ParameterType.text" => parameters::TEXT,
        "ParameterType.blob" => parameters::BLOB,
        "ParameterType.list" => parameters::LIST,

        "ReplyFlag.shared" => reply::SHARED,
        "ReplyFlag.hasSecond" => reply::HAS_SECOND,
        "ReplyFlag.wokeStreams" => reply::WOKE_STREAMS,
        "ReplyFlag.inTransaction" => reply::IN_TRANSACTION,

        "ReplyKind.done" => ReplyKind::Done,
        "ReplyKind.failed" => ReplyKind::Failed,
        "ReplyKind.progress" => ReplyKind::Progress,
        "ReplyKind.diff" => ReplyKind::Diff,
        "ReplyKind.changes" => ReplyKind::Changes,
        "ReplyKind.trace" => ReplyKind::Trace,
        "ReplyKind.segment" => ReplyKind::Segment,
        "ReplyKind.splice" => ReplyKind::Splice,
        "ReplyKind.origins" => ReplyKind::Origins,

        "FailureKind.sql" => ErrorKind::Sql,
        "FailureKind.argument" => ErrorKind::Argument,
        "FailureKind.state" => ErrorKind::State,
        "FailureKind.closed" => ErrorKind::Closed,
        "FailureKind.cancelled" => ErrorKind::Cancelled,
        "FailureKind.newerFile" => ErrorKind::NewerFile,

        "ChangeKind.inserted" => encoded(Change::Inserted { index, row })[0],
        "ChangeKind.removed" => encoded(Change::Removed { index, previous_row })[0],
        "ChangeKind.updated" => encoded(Change::Updated { index, row })[0],
        "ChangeKind.moved" => encoded(Change::Moved { from, to, row })[0],

        "CellType.none" => rows::NULL,
        "CellType.narrowInteger" => rows::NARROW_INTEGER,
        "CellType.wideInteger" => rows::WIDE_INTEGER,
        "CellType.real" => rows::REAL,
        "CellType.latin1" => rows::LATIN1,
        "CellType.utf16" => rows::UTF16,
        "CellType.blob" => rows::BLOB,
        "CellType.utf8" => rows::UTF8,

        "ResultCode.internal" => sys::SQLITE_INTERNAL,
        "ResultCode.busy" => sys::SQLITE_BUSY,
        "ResultCode.noMemory" => sys::SQLITE_NOMEM,
        "ResultCode.ioError" => sys::SQLITE_IOERR,
        "ResultCode.cannotOpen" => sys::SQLITE_CANTOPEN,
        "ResultCode.outcomeUnknown" => sys::SQLITE_IOERR_COMMIT_ATOMIC,
        "ResultCode.workLost" => sys::SQLITE_IOERR_ROLLBACK_ATOMIC,
        "ResultCode.tooBig" => sys::SQLITE_TOOBIG,

        "webVersion" => livelite::wire::WEB_VERSION,
        "statementSlots" => request::STATEMENT_SLOTS,
        "inboxBytes" => wire::INBOX_BYTES,
        "outboxBytes" => wire::OUTBOX_BYTES,
        "replyHeaderBytes" => reply::HEADER_BYTES,
        "rowsHeaderBytes" => rows::HEADER_BYTES,
        "changeBytes" => encoded(Change::Updated { index, row }).len(),
        "feedId" => reply::FEED_ID,
        "submitOnly" => wire::SUBMIT_ONLY,
    }
}

fn encoded(change: Change) -> Vec<u8> {
    let data = Reply::diff(&[change]).unwrap().encode(1, &mut Vec::new());
    data.unwrap().to_vec()
}

/// Panics at a declaration that it cannot read, so that none goes unchecked.
fn dart_values(source: &str) -> Table {
    let lines = source.lines().map(|line| line.split("//").next().unwrap());
    let (code, mut table) = (lines.collect::<Vec<_>>().join(" "), Table::new());
    let mut rest = code.trim();
    while !rest.is_empty() {
        let end = rest.find([';', '{']).expect("a declaration");
        let (head, mut tail) = (&rest[..end], &rest[end + 1..]);
        if rest[end..].starts_with(';') {
            table.extend([constant(head, "")]);
        } else {
            let body;
            (body, tail) = tail.split_once('}').expect("a closing brace");
            let members = |by| body.split(by).map(str::trim).filter(|it| !it.is_empty());
            match head.split_whitespace().collect::<Vec<_>>()[..] {
                ["enum", name] => {
                    table.extend(members(',').map(|it| format!("{name}.{it}")).zip(0..))
                }
                ["abstract", "final", "class", name] => {
                    table.extend(members(';').map(|it| constant(it, &format!("{name}."))));
                }
                _ => panic!("cannot read `{head}`"),
            }
        }
        rest = tail.trim();
    }
    table
}

fn constant(declaration: &str, prefix: &str) -> (String, i64) {
    let number = |text: &str| -> i64 {
        (text.parse()).unwrap_or_else(|_| panic!("cannot read `{declaration}`"))
    };
    let words = declaration.split_whitespace().filter(|it| *it != "static");
    let (name, value) = match words.collect::<Vec<_>>()[..] {
        ["const", "int", name, "=", value] => (name, number(value)),
        ["const", "int", name, "=", value, "<<", shift] => (name, number(value) << number(shift)),
        _ => panic!("cannot read `{declaration}`"),
    };
    (format!("{prefix}{name}"), value)
}

fn disagreements(dart: &Table, core: &Table) -> Vec<String> {
    let only_in_core = core.keys().filter(|name| !dart.contains_key(*name));
    (dart.keys().chain(only_in_core))
        .map(|name| (name, dart.get(name), core.get(name)))
        .filter(|(_, dart, core)| dart != core)
        .map(|(name, dart, core)| format!("{name}: {dart:?} in Dart, {core:?} in the core"))
        .collect()
}

#[test]
fn both_sides_agree() {
    let dart = dart_values(include_str!("../../lib/src/wire/protocol.dart"));
    assert_eq!(disagreements(&dart, &core_values()), [""; 0]);
}

#[test]
fn notices_a_value_that_differs_and_a_name_that_one_side_lacks() {
    let dart = dart_values(
        "/// A comment; {
         enum Kind { first, added, second }
         abstract final class Flag { static const int on = 2; }
         const int size = 4 << 10;",
    );
    let core = table! {
        "Kind.first" => 0, "Kind.second" => 1, "Flag.on" => 2, "size" => 4096, "gone" => 7,
    };
    assert_eq!(
        disagreements(&dart, &core),
        [
            "Kind.added: Some(1) in Dart, None in the core",
            "Kind.second: Some(2) in Dart, Some(1) in the core",
            "gone: None in Dart, Some(7) in the core",
        ]
    );
}

#[test]
#[should_panic = "cannot read `const int size = 2 * other`"]
fn refuses_a_declaration_that_it_cannot_read() {
    dart_values("const int size = 2 * other;");
}
