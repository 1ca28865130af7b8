/* Stock SQLite, under names that can be linked beside the patched one. */

/* CFLAGS may ask for assertions in the patched build. Here they would not compile. */
#undef SQLITE_DEBUG

/* This makes its API static. The rest are the few names that it leaves global. */
#define SQLITE3MC_USE_DISPATCH_TABLE
#define crypto_onetimeauth_poly1305_donna_implementation stock_poly1305_donna
#define crypto_onetimeauth_poly1305_sse2_implementation stock_poly1305_sse2
#define crypto_stream_chacha20_dolbeau_avx2_implementation stock_chacha20_avx2
#define crypto_stream_chacha20_dolbeau_avx512_implementation stock_chacha20_avx512
#define crypto_stream_chacha20_dolbeau_neon_implementation stock_chacha20_neon
#define crypto_stream_chacha20_dolbeau_ssse3_implementation stock_chacha20_ssse3
#define crypto_stream_chacha20_ref_implementation stock_chacha20_ref
#define crypto_stream_chacha20_ietf_ext_xor_ic stock_chacha20_ietf_ext_xor_ic
#define crypto_stream_chacha20_ietf_xor_ic stock_chacha20_ietf_xor_ic
#define crypto_stream_chacha20_pick_best_implementation stock_chacha20_pick_best
#define crypto_stream_chacha20_xor_ic stock_chacha20_xor_ic
#define sqlite3mcChaCha20HwAccelerated stock_chacha20_hw_accelerated
#define sqlite3mcChaCha20HwConfig stock_chacha20_hw_config
#include "sqlite3mc_amalgamation.c"

/* Each function that `call!` in sqlite.rs is used with. */
#define EXPORT(name) void *const stock_##name = (void *)name;
EXPORT(sqlite3_bind_blob)
EXPORT(sqlite3_bind_double)
EXPORT(sqlite3_bind_int64)
EXPORT(sqlite3_bind_null)
EXPORT(sqlite3_bind_text)
EXPORT(sqlite3_clear_bindings)
EXPORT(sqlite3_close)
EXPORT(sqlite3_column_blob)
EXPORT(sqlite3_column_bytes)
EXPORT(sqlite3_column_count)
EXPORT(sqlite3_column_double)
EXPORT(sqlite3_column_int64)
EXPORT(sqlite3_column_type)
EXPORT(sqlite3_db_cacheflush)
EXPORT(sqlite3_db_status)
EXPORT(sqlite3_errmsg)
EXPORT(sqlite3_extended_result_codes)
EXPORT(sqlite3_finalize)
EXPORT(sqlite3_open)
EXPORT(sqlite3_prepare_v2)
EXPORT(sqlite3_progress_handler)
EXPORT(sqlite3_reset)
EXPORT(sqlite3_step)
EXPORT(sqlite3_stmt_status)
