// The names below are documented with the formats, in native/src/wire/.
// ignore_for_file: public_member_api_docs

/// What a request asks for. Its index is its code.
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
  delete;

  bool get isSelect =>
      this == select || this == selectFirst || this == selectJson;
}

abstract final class RequestFlag {
  static const int cancellable = 1;
  static const int onReader = 2;
  static const int besideTransaction = 4;
}

/// What a reply is. Its index is its code.
enum ReplyKind { done, failed, progress, diff, changes, trace }

/// What kind of error a reply reports. Its index is its code.
enum FailureKind { sql, argument, state, closed, cancelled, newerFile }

/// SQLite's result codes, for errors that arise on this side.
abstract final class ResultCode {
  static const int internal = 2;
  static const int busy = 5;
  static const int noMemory = 7;
  static const int tooBig = 18;
}

const int statementSlots = 512;
const int inboxBytes = 64 << 10;
const int outboxBytes = 64 << 10;

/// In place of an exchange's time to wait: collect nothing.
const int submitOnly = -1;
