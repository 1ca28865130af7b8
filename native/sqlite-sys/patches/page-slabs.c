/* See page-slabs.patch. */

#define LLSQL_SLAB_PAGES 32
/* The value of `isBulkLocal` for a page of a slab. */
#define LLSQL_IN_SLAB 2
/* This keeps the starts of pages from competing for the same lines of the processor's cache. */
#define LLSQL_PAGE_GAP 64
/* SQLite may read past a damaged page, and sqlite3VdbeFindCompare() counts on 74 bytes there. */
#define LLSQL_SLAB_PADDING 80

/* Its pages' headers follow it, and then their contents. */
typedef union llsql_slab {
  union llsql_slab *next;
  i64 alignment;
} llsql_slab;

static PgHdr1 *llsql_slab_header(PCache1 *cache, llsql_slab *slab, int index) {
  return (PgHdr1 *)((u8 *)(slab + 1) + index * (cache->szAlloc - cache->szPage));
}

/* A spare page is known by having no cache. */
static void llsql_keep_spare(PCache1 *cache, PgHdr1 *page) {
  page->pCache = 0;
  page->pNext = cache->pSpare;
  cache->pSpare = page;
}

static int llsql_count_spares(PCache *cache) {
  int count = 0;
  for (PgHdr1 *page = ((PCache1 *)cache->pCache)->pSpare; page; page = page->pNext) count++;
  return count;
}

/* Call only while there is no spare page. False if the next page is to be allocated alone. */
static int llsql_add_slab(PCache1 *cache) {
  /* Caches that share a group take pages from each other. */
  if (!pcache1.separateCache || pcache1.nSlot > 0 || cache->nPage < LLSQL_SLAB_PAGES ||
      cache->nPage + LLSQL_SLAB_PAGES > cache->nMax) {
    return 0;
  }
  sqlite3BeginBenignMalloc();
  llsql_slab *slab = sqlite3Malloc(
      sizeof *slab + LLSQL_SLAB_PAGES * (cache->szAlloc + LLSQL_PAGE_GAP) + LLSQL_SLAB_PADDING);
  sqlite3EndBenignMalloc();
  if (!slab) return 0;
  slab->next = cache->pSlabs;
  cache->pSlabs = slab;
  u8 *contents = (u8 *)llsql_slab_header(cache, slab, LLSQL_SLAB_PAGES);
  for (int index = LLSQL_SLAB_PAGES - 1; index >= 0; index--) {
    PgHdr1 *page = llsql_slab_header(cache, slab, index);
    *page = (PgHdr1){.isBulkLocal = LLSQL_IN_SLAB};
    page->page.pBuf = contents + index * (cache->szPage + LLSQL_PAGE_GAP);
    page->page.pExtra = (u8 *)page + ROUND8(sizeof *page);
    llsql_keep_spare(cache, page);
  }
  return 1;
}

static void llsql_free_unused_slabs(PCache1 *cache) {
  cache->pSpare = 0;
  for (llsql_slab **link = &cache->pSlabs, *slab; (slab = *link);) {
    PgHdr1 *earlier_spares = cache->pSpare;
    int used = LLSQL_SLAB_PAGES;
    for (int index = 0; index < LLSQL_SLAB_PAGES; index++) {
      PgHdr1 *page = llsql_slab_header(cache, slab, index);
      if (!page->pCache) llsql_keep_spare(cache, page), used--;
    }
    if (used > 0) {
      link = &slab->next;
    } else {
      cache->pSpare = earlier_spares;
      *link = slab->next;
      sqlite3_free(slab);
    }
  }
}
