/* A loadable extension with a function, twice(x), and a collation, by_length. */
#include "sqlite3ext.h"
SQLITE_EXTENSION_INIT1

static void twice(sqlite3_context *context, int count, sqlite3_value **values) {
  sqlite3_result_int64(context, 2 * sqlite3_value_int64(values[0]));
}

static int by_length(void *unused, int a, const void *x, int b, const void *y) {
  return a - b;
}

/* SQLite guesses this name from the file's. */
int sqlite3_twice_init(sqlite3 *db, char **message, const sqlite3_api_routines *api) {
  SQLITE_EXTENSION_INIT2(api);
  sqlite3_create_collation(db, "by_length", SQLITE_UTF8, 0, by_length);
  int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC;
  return sqlite3_create_function(db, "twice", 1, flags, 0, twice, 0, 0);
}

/* Fails unless SQLite says which table a column comes from. */
int origin_init(sqlite3 *db, char **message, const sqlite3_api_routines *api) {
  SQLITE_EXTENSION_INIT2(api);
  sqlite3_stmt *query = 0;
  sqlite3_prepare_v2(db, "SELECT name FROM sqlite_schema", -1, &query, 0);
  int is_known = sqlite3_column_table_name(query, 0) != 0;
  sqlite3_finalize(query);
  return is_known ? sqlite3_twice_init(db, message, api) : SQLITE_ERROR;
}

int staying_init(sqlite3 *db, char **message, const sqlite3_api_routines *api) {
  sqlite3_twice_init(db, message, api);
  return SQLITE_OK_LOAD_PERMANENTLY;
}

int failing_init(sqlite3 *db, char **message, const sqlite3_api_routines *api) {
  SQLITE_EXTENSION_INIT2(api);
  *message = sqlite3_mprintf("no licence");
  return SQLITE_ERROR;
}
