/* See joined-reads.patch. */

#define LLSQL_AHEAD_BYTES (64 << 10)
/* Shorter runs of neighbours are mostly chance, and would waste the rest of the read. */
#define LLSQL_AHEAD_STREAK 4

/* The file beneath the cipher's layer, or null if that has to see each page. */
static sqlite3_file *llsql_plain_file(Wal *wal);

static void llsql_end_reading_ahead(Pager *pager) {
  if (pager->ahead.pages) sqlite3_free(pager->ahead.pages);
  pager->ahead = (struct llsql_ahead){0};
}

static void llsql_fill_read_buffer(Pager *pager, Pgno first) {
  struct llsql_ahead *ahead = &pager->ahead;
  sqlite3_file *file = llsql_plain_file(pager->pWal);
  i64 size = pager->pageSize, count = LLSQL_AHEAD_BYTES / size;
  /* The page of SQLite's locks is never read. */
  if (!file || count < 2 || (first <= pager->lckPgno && first + count > pager->lckPgno)) return;
  sqlite3BeginBenignMalloc();
  if (!ahead->pages) ahead->pages = sqlite3Malloc(LLSQL_AHEAD_BYTES);
  sqlite3EndBenignMalloc();
  if (!ahead->pages) return;
  int code = sqlite3OsRead(file, ahead->pages, LLSQL_AHEAD_BYTES, (first - 1) * size);
  ahead->first = first;
  ahead->count = code == SQLITE_OK ? count : 0;
  if (code != SQLITE_OK) ahead->streak = 0;
}

/* Fills a page that the WAL does not have. False if it is yet to be read from the file. */
static int llsql_read_ahead(Pager *pager, PgHdr *page) {
  struct llsql_ahead *ahead = &pager->ahead;
  Pgno number = page->pgno;
  if (!pagerUseWal(pager) || pager->eState != PAGER_READER) return 0;
  ahead->streak = number == ahead->last + 1 ? MIN(ahead->streak + 1, LLSQL_AHEAD_STREAK) : 0;
  ahead->last = number;
  if (number - ahead->first >= ahead->count && ahead->streak == LLSQL_AHEAD_STREAK) {
    llsql_fill_read_buffer(pager, number);
  }
  Pgno index = number - ahead->first;
  if (index >= ahead->count) return 0;
  memcpy(page->pData, ahead->pages + index * pager->pageSize, pager->pageSize);
  return 1;
}
