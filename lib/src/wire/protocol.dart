// The codes and sizes that both sides share; native/src/wire/ has the formats.
// A Rust test reads this file, so keep to enums, whose index is the code, and
// to constants that are a literal or a shift.
// ignore_for_file: public_member_api_docs

/// What a request asks for.
enum Operation {
  define,
  select,
  selectFirst,
  selectJson,
  execute,
  batch,
  batchSlice,
  script,
  begin,
  beginMigration,
  commit,
  rollback,
  savepoint,
  release,
  rollbackSavepoint,
  beginSnapshot,
  endSnapshot,
  openCursor,
  nextChunk,
  closeCursor,
  listen,
  acknowledge,
  unlisten,
  setFeeds,
  cancel,
  refresh,
  checkpoint,
  diagnostics,
  backup,
  rekey,
  open,
  close,
  delete,
  beginWatchRun,
  endWatchRun,
  retryWatch,
  settle,
  explain,
  run,
  runFirst,
  runNext,
  endSession,
  selectSegments,
  runOnward,
  runSets,
  releaseMemory,
  openBlob,
  writeBlob,
  newStage,
  appendToStage,
  readStage,
  dropStage,
  export,
  prepareRestore,
  openStage,
  restore,
  isMissing,
  prepareSeed,
  placeSeed,
  setLocale,
}

abstract final class RequestFlag {
  static const int cancellable = 1;
  static const int onReader = 2;
  static const int besideTransaction = 4;
}

/// What a listener gets before its rows.
enum ListenerKind { rows, diffs, mapped }

/// What precedes a bound value.
enum ParameterType { none, integer, real, text, blob, list }

abstract final class ReplyFlag {
  static const int shared = 1;
  static const int hasSecond = 2;
  static const int wokeStreams = 4;
  static const int inTransaction = 8;
}

/// What a reply is.
enum ReplyKind {
  done,
  failed,
  progress,
  diff,
  changes,
  trace,
  segment,
  splice,
  origins,
}

/// What kind of error a reply reports.
enum FailureKind { sql, argument, state, closed, cancelled, newerFile }

/// What one edit of a diff does.
enum ChangeKind { inserted, removed, updated, moved }

/// Not an enum, since a `switch` on the code needs constants.
abstract final class CellType {
  static const int none = 0;
  static const int narrowInteger = 1;
  static const int wideInteger = 2;
  static const int real = 3;
  static const int latin1 = 4;
  static const int utf16 = 5;
  static const int blob = 6;
  static const int utf8 = 7;
}

/// SQLite's result codes, for errors that arise on this side.
abstract final class ResultCode {
  static const int internal = 2;
  static const int busy = 5;
  static const int noMemory = 7;
  static const int ioError = 10;
  static const int cannotOpen = 14;
  static const int tooBig = 18;
  static const int outcomeUnknown = 7690;
  static const int workLost = 7946;
}

const int webVersion = 2;
const int statementSlots = 512;
const int inboxBytes = 64 << 10;
const int outboxBytes = 64 << 10;
const int replyHeaderBytes = 40;
const int rowsHeaderBytes = 16;
const int changeBytes = 16;

/// The id of the frames that answer no request: changes and traces.
const int feedId = 0;

/// In place of an exchange's time to wait: collect nothing.
const int submitOnly = -1;
