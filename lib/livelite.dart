/// SQLite that never drops a frame: plain SQL, live queries, and all reads and
/// writes on native threads. Start at [Database.open].
///
/// @docImport 'src/database/database.dart';
library;

export 'src/bridge/in_list.dart' show InList;
export 'src/database/contexts.dart' show ReadContext, Transaction, WriteContext;
export 'src/database/database.dart' show Database;
export 'src/database/diagnostics.dart' show Diagnostics;
export 'src/database/migration.dart' show Migration;
export 'src/database/options.dart'
    show Cipher, Durability, Encryption, SqliteExtension;
export 'src/errors.dart'
    show
        DatabaseClosedException,
        DatabaseException,
        MigrationException,
        QueryCancelledException,
        SqlException;
export 'src/live/query_trace.dart' show QueryTrace;
export 'src/live/result_diff.dart'
    show ResultDiff, RowChange, RowInserted, RowMoved, RowRemoved, RowUpdated;
export 'src/results/result_set.dart' show ResultRow, ResultSet;
export 'src/results/write_result.dart' show WriteResult;
