/* Sorts the words in FTS5's hash table. See fts5-words.patch. */
#include "fts5-keyed.c"

/* A number that sorts as the first 8 bytes of the entry's key do. */
static i64 fts5HashSortKey(Fts5HashEntry *p){
  const u8 *aKey = (const u8*)fts5EntryKey(p);
  u64 iKey = 0;
  int i;
  for(i=0; i<8; i++) iKey = iKey<<8 | (i<p->nKey ? aKey[i] : 0);
  return (i64)(iKey ^ (u64)1<<63);
}

/* Links the n entries that a[] names, in order. */
static Fts5HashEntry *fts5HashSortTies(Fts5HashEntry **apEntry, const Fts5Keyed *a, int n){
  if( n==1 ){
    apEntry[a->i]->pScanNext = 0;
    return apEntry[a->i];
  }
  return fts5HashEntryMerge(
      fts5HashSortTies(apEntry, a, n/2), fts5HashSortTies(apEntry, &a[n/2], n-n/2)
  );
}

/* Starts a scan of all entries. */
static int fts5HashSortAll(Fts5Hash *pHash){
  Fts5HashEntry **apEntry = sqlite3_malloc64((1+(i64)pHash->nEntry)*sizeof(Fts5HashEntry*));
  Fts5HashEntry **ppEnd = &pHash->pScan;
  Fts5KeyedList list = {0, 0, 0};
  int rc = apEntry ? SQLITE_OK : SQLITE_NOMEM;
  int iSlot, i, iEnd;

  pHash->pScan = 0;
  fts5KeyedReserve(&rc, &list, pHash->nEntry + pHash->nEntry/2);
  for(iSlot=0; iSlot<pHash->nSlot; iSlot++){
    Fts5HashEntry *p;
    for(p=pHash->aSlot[iSlot]; p && rc==SQLITE_OK; p=p->pHashNext){
      if( p->bUnsorted ) rc = fts5HashSortDoclist(pHash, iSlot, &p);
      apEntry[list.n] = p;
      fts5KeyedAppend(&list, fts5HashSortKey(p), list.n, 0);
    }
  }
  if( rc==SQLITE_OK && fts5KeyedSort(&rc, &list) ){
    for(i=0; i<list.n; i=iEnd){
      for(iEnd=i+1; iEnd<list.n && list.a[iEnd].iKey==list.a[i].iKey; iEnd++){}
      *ppEnd = fts5HashSortTies(apEntry, &list.a[i], iEnd-i);
      while( *ppEnd ) ppEnd = &(*ppEnd)->pScanNext;
    }
  }
  sqlite3_free(list.a);
  sqlite3_free(apEntry);
  return rc;
}
