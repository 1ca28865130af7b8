/* See rowid-guess.patch. */

/* Keys that lie further apart are rarely even, and could overflow the product below. */
#define LLSQL_MAX_GUESSED_SPAN 0xffffffff

/* One of the cells from `first` to `last`, whose keys are over `below` and at most `above`. */
static SQLITE_INLINE int llsql_guess_cell(i64 key, i64 below, i64 above, int first, int last) {
  u64 ahead = ((u64)key - (u64)below - 1) * (last - first + 1) / ((u64)above - (u64)below);
  return first + (int)MIN(ahead, (u64)(last - first));
}
