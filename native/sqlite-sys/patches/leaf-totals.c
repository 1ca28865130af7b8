/* See leaf-totals.patch. */

/* src/small_sum.c defines this. */
static void llsql_small_sum_step(sqlite3_context *, int, sqlite3_value **);

/* False unless the entry's whole record is on the leaf. */
static int llsql_parse_local_entry(MemPage *leaf, int index, CellInfo *entry) {
  btreeParseCell(leaf, index, entry);
  return entry->nLocal == entry->nPayload && entry->nLocal >= 2 &&
         entry->pPayload + entry->nLocal <= leaf->aDataEnd;
}

/* How many instructions from `first` on test for the end of the range that `cursor` scans. */
static int llsql_end_test_length(Op *first, int cursor) {
  if (first->p1 != cursor) return 0;
  if (first->opcode == OP_IdxGT || first->opcode == OP_IdxGE) return 1;
  Op *compare = first + 1;
  int is_rowid_test = first->opcode == OP_Rowid &&
                      (compare->opcode == OP_Gt || compare->opcode == OP_Ge) &&
                      compare->p3 == first->p2 && compare->p1 != first->p2;
  return is_rowid_test ? 2 : 0;
}

/* Whether the leaf's last entry would pass the test that starts at `end_test`. */
static int llsql_is_leaf_in_range(Vdbe *program, Op *end_test, MemPage *leaf) {
  CellInfo last;
  if (end_test->opcode == OP_Rowid) {
    Mem *end = &program->aMem[end_test[1].p1];
    if (!leaf->intKeyLeaf || !(end->flags & MEM_Int)) return 0;
    btreeParseCell(leaf, leaf->nCell - 1, &last);
    return end_test[1].opcode == OP_Gt ? last.nKey <= end->u.i : last.nKey < end->u.i;
  }
  if (!llsql_parse_local_entry(leaf, leaf->nCell - 1, &last)) return 0;
  UnpackedRecord end = {
      .pKeyInfo = program->apCsr[end_test->p1]->pKeyInfo,
      .aMem = &program->aMem[end_test->p3],
      .nField = (u16)end_test->p4.i,
      .default_rc = end_test->opcode == OP_IdxGT ? -1 : 0,
  };
  return sqlite3VdbeRecordCompare(last.nLocal, last.pPayload, &end) < 0 && !end.errCode;
}

/* Adds a field of the entry's record to `sum`. False, with no change, unless that is NULL or an
** integer that fits, in a record that OP_Column would find sound. `widest` is the serial type of
** the longest integers to take. */
static int llsql_add_field(SumCtx *sum, CellInfo *entry, int field, u32 widest) {
  const u8 *record = entry->pPayload;
  u32 header_size = record[0], at = 1, type = 0;
  if (header_size >= 0x80 || header_size > entry->nLocal) return 0;
  u64 start = 0, end = header_size;
  for (; field >= 0; field--) {
    if (at >= header_size) return 0;
    at += getVarint32(record + at, type);
    start = end;
    end += sqlite3VdbeSerialTypeLen(type);
  }
  if (at > header_size || end > entry->nLocal) return 0;
  if (at == header_size && end != entry->nLocal) return 0;
  if (type == 0) return 1;
  if (type > widest && type != 8 && type != 9) return 0;
  i64 total = sum->iSum;
  if (sqlite3AddInt64(&total, vdbeRecordDecodeInt(type, record + start))) return 0;
  sum->iSum = total;
  sum->cnt++;
  return 1;
}

/* Sums the entries from `first` on, and returns how many it could. */
static int llsql_sum_entries(SumCtx *sum, MemPage *leaf, int first, int field, u32 widest) {
  int index = first;
  CellInfo entry;
  while (index < leaf->nCell && llsql_parse_local_entry(leaf, index, &entry) &&
         llsql_add_field(sum, &entry, field, widest)) {
    index++;
  }
  return index - first;
}

/* `step` is an aggregate's, has just run, and is followed by OP_Next. Moves the loop's cursor
** over the entries that it adds to the aggregate, and returns the instructions that this spares. */
static SQLITE_NOINLINE u32 llsql_total_rest_of_leaf(Vdbe *program, Op *ops, Op *step) {
  Op *next = step + 1, *first = &ops[next->p2], *op = first;
  VdbeCursor *loop = program->apCsr[next->p1];
  Mem *total = &program->aMem[step->p3];
  if (loop->eCurType != CURTYPE_BTREE) return 0;
  BtCursor *cursor = loop->uc.pCursor;
  if (cursor->eState != CURSOR_VALID || loop->nullRow) return 0;
  /* A leaf is tried as the loop enters it, and on the first call for the aggregate. */
  MemPage *leaf = cursor->pPage;
  if ((cursor->ix > 0 && total->n > LLSQL_STEPS_BEFORE_LEAVES) || !leaf->leaf) return 0;
  int rows = leaf->nCell - 1 - cursor->ix;
  if (rows <= 0 || step->p1 != 0 || !(total->flags & MEM_Agg) || !total->z) return 0;

  int end_length = llsql_end_test_length(first, next->p1);
  op += end_length;
  sqlite3_context *call = step->p4.pCtx;
  int is_count = op == step && call->pFunc->xSFunc == countStep && call->argc == 0;
  int is_small = call->pFunc->xSFunc == llsql_small_sum_step;
  int is_sum = op + 1 == step && op->opcode == OP_Column && op->p1 == next->p1 &&
               op->p3 == step->p2 && (is_small || call->pFunc->xSFunc == sumStep) &&
               !((SumCtx *)total->z)->approx;
  if (!is_count && !is_sum) return 0;
  if (end_length && !llsql_is_leaf_in_range(program, first, leaf)) return 0;

  if (is_count) ((CountCtx *)total->z)->n += rows;
  else rows = llsql_sum_entries((SumCtx *)total->z, leaf, cursor->ix + 1, op->p2, is_small ? 4 : 6);
  /* OP_Next follows, and forgets what the cursor knew of its entry. */
  cursor->ix += rows;
  total->n += rows;
  program->aCounter[next->p5] += rows;
  return rows * (u32)(next - first + 1);
}

/* `skip` is the OP_IfPos of an OFFSET, and is about to jump to OP_Next. Moves the loop's cursor
** over further entries that the OFFSET leaves out, and returns the instructions that this spares. */
static SQLITE_NOINLINE u32 llsql_skip_rest_of_leaf(Vdbe *program, Op *ops, Op *skip) {
  Op *next = &ops[skip->p2], *first = &ops[next->p2];
  int end_length = llsql_end_test_length(first, next->p1);
  VdbeCursor *loop = program->apCsr[next->p1];
  if (first + end_length != skip || loop->eCurType != CURTYPE_BTREE) return 0;
  BtCursor *cursor = loop->uc.pCursor;
  if (cursor->eState != CURSOR_VALID || loop->nullRow || !cursor->pPage->leaf) return 0;
  Mem *offset = &program->aMem[skip->p1];
  int rows = (int)MIN(cursor->pPage->nCell - 1 - cursor->ix, offset->u.i);
  if (rows <= 0 || (end_length && !llsql_is_leaf_in_range(program, first, cursor->pPage))) return 0;
  /* OP_Next follows, and forgets what the cursor knew of its entry. */
  cursor->ix += rows;
  offset->u.i -= rows;
  program->aCounter[next->p5] += rows;
  return rows * (u32)(2 + end_length);
}
