/* SQLite, and the few things livelite needs that its public API lacks.
** These functions read private structures, so check each on an upgrade.
** lib.rs documents them. */
#include "sqlite3mc_amalgamation.c"

typedef struct {
  int type;
  int length;
  union {
    sqlite3_int64 integer;
    double real;
    const void *bytes;
  } as;
} llsql_cell;

int llsql_row(sqlite3_stmt *statement, llsql_cell *cell, int count) {
  Mem *value = ((Vdbe *)statement)->pResultRow;
  for (; count > 0; count--, cell++, value++) {
    cell->type = sqlite3_value_type(value);
    if (cell->type == SQLITE_TEXT) {
      if (value->enc != SQLITE_UTF8 && !sqlite3_value_text(value)) return SQLITE_NOMEM;
    } else if (cell->type == SQLITE_BLOB) {
      if (ExpandBlob(value) != SQLITE_OK) return SQLITE_NOMEM;
    } else {
      if (cell->type == SQLITE_INTEGER) cell->as.integer = value->u.i;
      if (cell->type == SQLITE_FLOAT) cell->as.real = sqlite3VdbeRealValue(value);
      continue;
    }
    cell->as.bytes = value->z;
    cell->length = value->n;
  }
  return SQLITE_OK;
}

void llsql_set_change_counts(sqlite3 *db, sqlite3_int64 last, sqlite3_int64 total) {
  db->nChange = last;
  db->nTotalChange = total;
}

int llsql_savepoint_count(sqlite3 *db) {
  return db->nSavepoint + db->isTransactionSavepoint;
}

int llsql_swap_statement_journal(sqlite3_stmt *statement, int is_used) {
  sqlite3 *db = ((Vdbe *)statement)->db;
  for (int i = 0; i < db->nDb && !is_used; i++) {
    Btree *file = db->aDb[i].pBt;
    if (file && sqlite3BtreePager(file)->mxPgno < SQLITE_MAX_PAGE_COUNT) return 0;
  }
  int was_used = ((Vdbe *)statement)->usesStmtJournal;
  ((Vdbe *)statement)->usesStmtJournal = is_used;
  return was_used;
}

int llsql_preupdate_is_direct(sqlite3 *db) {
  return db->nVdbeExec == 1 && db->pPreUpdate->v->nFrame == 0;
}

int llsql_preupdate_has_rowid(sqlite3 *db) {
  return db->pPreUpdate->pPk == 0;
}

void llsql_versions(sqlite3 *db, sqlite3_uint64 *schema, sqlite3_uint64 *foreign) {
  *schema = db->nDb;
  *foreign = 0;
  for (int i = 0; i < db->nDb; i++) {
    Db *file = &db->aDb[i];
    if (file->pSchema) {
      *schema = *schema * 1000003 + (u32)file->pSchema->schema_cookie;
      *schema = *schema * 1000003 + (u32)file->pSchema->iGeneration;
    }
    if (file->pBt && i != 1) {
      *foreign += (u32)(sqlite3PagerDataVersion(sqlite3BtreePager(file->pBt)) +
                        file->pBt->iBDataVersion);
    }
  }
}

sqlite3_int64 llsql_commit_number(sqlite3 *db) {
  Wal *wal = sqlite3BtreePager(db->aDb[0].pBt)->pWal;
  return wal ? (sqlite3_int64)wal->hdr.iChange : -1;
}

int llsql_has_changed_pages(sqlite3 *db, int schema) {
  Btree *file = db->aDb[schema].pBt;
  return file && sqlite3BtreePager(file)->eState >= PAGER_WRITER_CACHEMOD;
}

void llsql_spill_statement_journals(sqlite3 *db) {
  for (int i = 0; i < db->nDb; i++) {
    if (db->aDb[i].pBt) sqlite3BtreePager(db->aDb[i].pBt)->subjInMemory = 0;
  }
}

int llsql_has_temp_directory(void) {
#if SQLITE_OS_UNIX
  sqlite3_mutex *mutex = sqlite3MutexAlloc(SQLITE_MUTEX_STATIC_TEMPDIR);
  sqlite3_mutex_enter(mutex);
  const char *folder = unixTempFileDir();
  int is_found = folder && strcmp(folder, ".") != 0;
  sqlite3_mutex_leave(mutex);
  return is_found;
#else
  return 1;
#endif
}

int llsql_set_temp_directory(const char *path) {
  char *copy = path ? sqlite3_mprintf("%s", path) : 0;
  if (path && !copy) return SQLITE_NOMEM;
  sqlite3_mutex *mutex = sqlite3MutexAlloc(SQLITE_MUTEX_STATIC_TEMPDIR);
  sqlite3_mutex_enter(mutex);
  sqlite3_free(sqlite3_temp_directory);
  sqlite3_temp_directory = copy;
  sqlite3_mutex_leave(mutex);
  return SQLITE_OK;
}

int llsql_stretched_key(sqlite3 *db, unsigned char *out) {
  Codec *codec = sqlite3mcGetMainCodec(db);
  if (!codec || !codec->m_readCipher) return 0;
  if (codec->m_readCipherType == sqlite3mc_cipher_index(CIPHER_NAME_CHACHA20)) {
    ChaCha20Cipher *cipher = codec->m_readCipher;
    memcpy(out, cipher->m_key, 32);
    memcpy(out + 32, cipher->m_salt, 16);
  } else {
    SQLCipherCipher *cipher = codec->m_readCipher;
    memcpy(out, cipher->m_key, 32);
    memcpy(out + 32, cipher->m_salt, 16);
  }
  return 1;
}

void llsql_wipe_freed_memory(int is_on) {
  sqlite3mcSetMemorySecurity(is_on);
}

int llsql_has_collation(sqlite3 *db, const char *name) {
  CollSeq *encodings = sqlite3FindCollSeq(db, SQLITE_UTF8, name, 0);
  return encodings && (encodings[0].xCmp || encodings[1].xCmp || encodings[2].xCmp);
}

void *llsql_collation_data(sqlite3 *db, const char *name, void *compare) {
  CollSeq *collation = sqlite3FindCollSeq(db, ENC(db), name, 0);
  if (!collation) return 0;
  if (!collation->xCmp) callCollNeeded(db, ENC(db), name);
  if (!collation->xCmp) synthCollSeq(db, collation);
  return (void *)collation->xCmp == compare ? collation->pUser : 0;
}

fts5_api *llsql_fts5(sqlite3 *db) {
  Module *module = sqlite3HashFind(&db->aModule, "fts5");
  return module ? &((Fts5Global *)module->pAux)->api : 0;
}

const char *llsql_regexp_compile(sqlite3 *db, const char *pattern, void **out) {
  int limit = sqlite3_limit(db, SQLITE_LIMIT_LIKE_PATTERN_LENGTH, -1);
  ReCompiled *compiled = 0;
  const char *error = re_compile(&compiled, pattern, re_maxnfa(limit), 0);
  if (error) re_free(compiled);
  *out = error ? 0 : compiled;
  return error;
}

int llsql_regexp_match(void *compiled, const char *text) {
  return re_match(compiled, (const unsigned char *)text, -1);
}

void llsql_regexp_free(void *compiled) {
  re_free(compiled);
}

int llsql_run_extension(sqlite3 *db, size_t entry_point, char **message) {
  return ((sqlite3_loadext_entry)entry_point)(db, message, &sqlite3Apis);
}
