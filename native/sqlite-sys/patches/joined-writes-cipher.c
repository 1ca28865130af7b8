/* What joined-writes.c and joined-reads.c need to know of the cipher. */

/* Null unless the WAL's database is encrypted. */
static Codec *llsql_wal_codec(Wal *wal) {
  if (llsql_raw_file(wal->pDbFd) == wal->pDbFd) return 0;
  Codec *codec = ((sqlite3mc_file *)wal->pDbFd)->codec;
  return codec && sqlite3mcIsEncrypted(codec) ? codec : 0;
}

/* Whether a page may go to the WAL, and from there to the file, past the cipher's layer. */
static int llsql_are_wal_pages_final(Wal *wal) {
  Codec *codec = llsql_wal_codec(wal);
  return !codec || (!codec->m_walLegacy && codec->m_hmacCheck && sqlite3mcHasReadCipher(codec) &&
                    sqlite3mcHasWriteCipher(codec) &&
                    sqlite3mcGetPageSize(codec) == (int)wal->szPage);
}

/* Fails as reading the page through the cipher's layer would. */
static int llsql_check_wal_page(Wal *wal, Pgno number, const u8 *page, u8 *scratch) {
  Codec *codec = llsql_wal_codec(wal);
  if (!codec) return SQLITE_OK;
  sqlite3mcCodec(codec, memcpy(scratch, page, wal->szPage), number, 3);
  return sqlite3mcGetCodecLastError(codec);
}

static sqlite3_file *llsql_plain_file(Wal *wal) {
  return llsql_takes_any_range(wal) && !llsql_wal_codec(wal) ? llsql_raw_file(wal->pDbFd) : 0;
}
