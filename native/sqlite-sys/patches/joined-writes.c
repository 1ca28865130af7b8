/* See joined-writes.patch. */

/* unixWrite takes less than 128 KB, and the largest page has to fit. */
#define LLSQL_MAX_JOINED_BYTES (124 << 10)

/* Bytes that are yet to be written to `file` at `offset`. */
typedef struct {
  sqlite3_file *file;
  /* Null unless writes are being joined. */
  u8 *bytes;
  int capacity, length;
  i64 offset;
} llsql_joined_write;

/* These need the ciphers, which come later: see joined-writes-cipher.c and `src/wal_owner.c`. */
static sqlite3_file *llsql_raw_file(sqlite3_file *file);
static int llsql_are_wal_pages_final(Wal *wal);
static int llsql_check_wal_page(Wal *wal, Pgno number, const u8 *page, u8 *scratch);

/* Whether the VFS can do without seeing whole pages. A browser has none but livelite's own. */
static int llsql_takes_any_range(Wal *wal) {
  return SQLITE_OS_OTHER || sqlite3OsDeviceCharacteristics(wal->pDbFd) & SQLITE_IOCAP_SUBPAGE_READ;
}

/* Starts to join writes to `file`, of at most `total` bytes, if it allows that and memory does. */
static void llsql_start_joining(llsql_joined_write *joined, Wal *wal, sqlite3_file *file,
                                i64 total) {
  *joined = (llsql_joined_write){llsql_raw_file(file), 0, MIN(total, LLSQL_MAX_JOINED_BYTES)};
  if (!llsql_takes_any_range(wal) || !llsql_are_wal_pages_final(wal)) return;
  sqlite3BeginBenignMalloc();
  joined->bytes = sqlite3Malloc(joined->capacity);
  sqlite3EndBenignMalloc();
}

static int llsql_flush_joined(llsql_joined_write *joined) {
  int length = joined->length;
  joined->length = 0;
  return length ? sqlite3OsWrite(joined->file, joined->bytes, length, joined->offset) : SQLITE_OK;
}

/* Gives the `place` for the `length` bytes that go to `offset`, for the caller to fill. */
static int llsql_make_place(llsql_joined_write *joined, int length, i64 offset, u8 **place) {
  int fits =
      offset == joined->offset + joined->length && joined->length + length <= joined->capacity;
  int code = fits ? SQLITE_OK : llsql_flush_joined(joined);
  if (joined->length == 0) joined->offset = offset;
  *place = joined->bytes + joined->length;
  joined->length += length;
  return code;
}

static int llsql_join_bytes(llsql_joined_write *joined, const void *bytes, int length, i64 offset) {
  u8 *place;
  int code = llsql_make_place(joined, length, offset, &place);
  memcpy(place, bytes, length);
  return code;
}

/* Takes the page that the WAL has at `source`. `scratch` has room for one. */
static int llsql_join_checkpointed_page(llsql_joined_write *joined, Wal *wal, Pgno number,
                                        i64 source, u8 *scratch) {
  int size = walPagesize(wal);
  u8 *page;
  int code = llsql_make_place(joined, size, (number - 1) * (i64)size, &page);
  if (code == SQLITE_OK) code = sqlite3OsRead(llsql_raw_file(wal->pWalFd), page, size, source);
  return code == SQLITE_OK ? llsql_check_wal_page(wal, number, page, scratch) : code;
}

/* Writes what is left, unless `code` is an error already. Later writes are not joined. */
static int llsql_finish_joining(llsql_joined_write *joined, int code) {
  if (code == SQLITE_OK) code = llsql_flush_joined(joined);
  sqlite3_free(joined->bytes);
  joined->bytes = 0;
  return code;
}
