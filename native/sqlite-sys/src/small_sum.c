/* livelite_small_sum(x) counts and adds up numbers whose sum is the same in any order, and leaves
** out NULL. Those are integers of at most 32 bits, and reals whose exact sum fits in two reals.
**
** It gives NULL if it has met any other value. Otherwise it gives a blob of five little-endian
** fields of 64 bits: the count, the sum of the integers, whether there was a real, and the two reals.
** It keeps its state as sum() does, so that patches/leaf-totals.c serves both. */

/* Adds `value` to `sum`, and returns what the rounding lost. */
static double llsql_add_real(volatile double *sum, double value) {
  volatile double before = *sum, after = before + value, from_value = after - before;
  *sum = after;
  return (before - (after - from_value)) + (value - from_value);
}

static void llsql_small_sum_step(sqlite3_context *call, int count, sqlite3_value **arguments) {
  (void)count;
  SumCtx *sum = sqlite3_aggregate_context(call, sizeof(*sum));
  int type = sqlite3_value_type(arguments[0]);
  if (!sum || type == SQLITE_NULL) return;
  sum->cnt++;
  if (type == SQLITE_FLOAT) {
    double value = sqlite3_value_double(arguments[0]);
    double lost = llsql_add_real(&sum->rErr, llsql_add_real(&sum->rSum, value));
    /* This flag of sum()'s is free to say that there was a real. */
    sum->ovrfl = 1;
    if (lost != 0 || !(fabs(value) < 1e100)) sum->approx = 1;
    return;
  }
  i64 value = type == SQLITE_INTEGER ? sqlite3_value_int64(arguments[0]) : LARGEST_INT64;
  if (value != (int)value || sqlite3AddInt64(&sum->iSum, value)) sum->approx = 1;
}

static void llsql_small_sum_end(sqlite3_context *call) {
  SumCtx *sum = sqlite3_aggregate_context(call, sizeof(*sum));
  if (!sum || sum->approx) return;
  u64 fields[5] = {(u64)sum->cnt, (u64)sum->iSum, sum->ovrfl};
  memcpy(&fields[3], &sum->rSum, sizeof(u64));
  memcpy(&fields[4], &sum->rErr, sizeof(u64));
  u8 bytes[sizeof(fields)];
  for (size_t at = 0; at < sizeof(bytes); at++) bytes[at] = (u8)(fields[at / 8] >> 8 * (at % 8));
  sqlite3_result_blob(call, bytes, sizeof(bytes), SQLITE_TRANSIENT);
}

int llsql_register_small_sum(sqlite3 *db) {
  return sqlite3_create_function(db, "livelite_small_sum", 1, SQLITE_UTF8 | SQLITE_DIRECTONLY, 0, 0,
                                 llsql_small_sum_step, llsql_small_sum_end);
}
