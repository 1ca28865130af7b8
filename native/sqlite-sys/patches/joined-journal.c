/* See joined-journal.patch. */

/* Writes that end at multiples of this let the system use large pages for its cache. */
#define LLSQL_TAIL_BYTES (64 << 10)

/* The file's `length` bytes at `offset`, which take the place of those that the system has. */
typedef struct llsql_tail {
  sqlite3_io_methods methods;
  i64 offset;
  int length;
  u8 bytes[LLSQL_TAIL_BYTES];
} llsql_tail;

static int llsql_flush_tail(sqlite3_file *file) {
  llsql_tail *tail = ((unixFile *)file)->pTail;
  int code = tail->length ? unixWrite(file, tail->bytes, tail->length, tail->offset) : SQLITE_OK;
  if (code == SQLITE_OK) tail->length = 0;
  return code;
}

static int llsql_write_tail(sqlite3_file *file, const void *bytes, int length, i64 offset) {
  llsql_tail *tail = ((unixFile *)file)->pTail;
  for (int done = 0, part; done < length; done += part, offset += part) {
    if (offset != tail->offset + tail->length || offset % LLSQL_TAIL_BYTES == 0) {
      int code = llsql_flush_tail(file);
      if (code != SQLITE_OK) return code;
    }
    if (tail->length == 0) tail->offset = offset;
    part = MIN(length - done, LLSQL_TAIL_BYTES - offset % LLSQL_TAIL_BYTES);
    memcpy(tail->bytes + tail->length, (const u8 *)bytes + done, part);
    tail->length += part;
  }
  return SQLITE_OK;
}

static int llsql_read_tail(sqlite3_file *file, void *bytes, int length, i64 offset) {
  llsql_tail *tail = ((unixFile *)file)->pTail;
  i64 start = MAX(offset, tail->offset), end = MIN(offset + length, tail->offset + tail->length);
  if (start >= end) return unixRead(file, bytes, length, offset);
  int before = start - offset, after = offset + length - end;
  memcpy((u8 *)bytes + before, tail->bytes + (start - tail->offset), end - start);
  int code = before ? unixRead(file, bytes, before, offset) : SQLITE_OK;
  return after && code == SQLITE_OK ? unixRead(file, (u8 *)bytes + length - after, after, end) : code;
}

/* Only the cipher asks for these, as after a write that failed. */
static int llsql_truncate_tail(sqlite3_file *file, i64 size) {
  int code = llsql_flush_tail(file);
  return code == SQLITE_OK ? unixTruncate(file, size) : code;
}

static int llsql_size_with_tail(sqlite3_file *file, i64 *size) {
  int code = llsql_flush_tail(file);
  return code == SQLITE_OK ? unixFileSize(file, size) : code;
}

/* Without the memory for it, the file stays as it is. */
static void llsql_join_journal_writes(unixFile *file) {
  sqlite3BeginBenignMalloc();
  llsql_tail *tail = file->pTail = sqlite3Malloc(sizeof *tail);
  sqlite3EndBenignMalloc();
  if (!tail) return;
  tail->offset = tail->length = 0;
  tail->methods = *file->pMethod;
  tail->methods.xRead = llsql_read_tail;
  tail->methods.xWrite = llsql_write_tail;
  tail->methods.xTruncate = llsql_truncate_tail;
  tail->methods.xFileSize = llsql_size_with_tail;
  file->pMethod = &tail->methods;
}
