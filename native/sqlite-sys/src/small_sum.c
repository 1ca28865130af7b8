/* livelite_small_sum(x) counts and adds up integers of at most 32 bits, and leaves out NULL.
**
** It gives the count and the sum as a blob of two little-endian numbers, or NULL if it has met any
** other value. Unlike sum(), it so bounds every partial sum, in whichever order the rows come.
** It keeps its state as sum() does, so that patches/leaf-totals.c serves both. */

static void llsql_small_sum_step(sqlite3_context *call, int count, sqlite3_value **arguments) {
  (void)count;
  SumCtx *sum = sqlite3_aggregate_context(call, sizeof(*sum));
  int type = sqlite3_value_type(arguments[0]);
  if (!sum || type == SQLITE_NULL) return;
  i64 value = type == SQLITE_INTEGER ? sqlite3_value_int64(arguments[0]) : LARGEST_INT64;
  if (value != (int)value || sqlite3AddInt64(&sum->iSum, value)) sum->approx = 1;
  sum->cnt++;
}

static void llsql_small_sum_end(sqlite3_context *call) {
  SumCtx *sum = sqlite3_aggregate_context(call, sizeof(*sum));
  if (!sum || sum->approx) return;
  u8 bytes[16];
  for (int at = 0; at < 8; at++) {
    bytes[at] = (u8)((u64)sum->cnt >> 8 * at);
    bytes[8 + at] = (u8)((u64)sum->iSum >> 8 * at);
  }
  sqlite3_result_blob(call, bytes, sizeof(bytes), SQLITE_TRANSIENT);
}

int llsql_register_small_sum(sqlite3 *db) {
  return sqlite3_create_function(db, "livelite_small_sum", 1, SQLITE_UTF8 | SQLITE_DIRECTONLY, 0, 0,
                                 llsql_small_sum_step, llsql_small_sum_end);
}
