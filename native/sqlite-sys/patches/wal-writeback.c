/* See wal-writeback.patch. */

/* The largest page of the system's cache, so that none is written to while it goes to the disk. */
#define LLSQL_WRITEBACK_BYTES (2 << 20)

/* Call for each frame. It stays behind what joined-writes.c may still hold. */
static void llsql_start_writeback(Wal *wal, i64 offset, int length, int sync_flags) {
/* Android has the call only from its version 8. */
#if SQLITE_OS_UNIX && defined(__linux__) && !defined(__ANDROID__)
  i64 written = offset - LLSQL_MAX_JOINED_BYTES;
  i64 start = written - written % LLSQL_WRITEBACK_BYTES - LLSQL_WRITEBACK_BYTES;
  int has_passed_boundary = start >= 0 && written % LLSQL_WRITEBACK_BYTES < length;
  if (!has_passed_boundary || !WAL_SYNC_FLAGS(sync_flags)) return;
  sqlite3_file *file = llsql_raw_file(wal->pWalFd);
  if (file->pMethods->xWrite != unixWrite) return;
  sync_file_range(((unixFile *)file)->h, start, LLSQL_WRITEBACK_BYTES, SYNC_FILE_RANGE_WRITE);
#endif
}
