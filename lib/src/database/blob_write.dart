import '../cancel_token.dart';
import '../channel/call.dart';
import '../errors.dart';
import '../tuning.dart' as tuning;
import '../wire/wire.dart';
import 'parts.dart';
import 'scope.dart';
import 'stage.dart';

/// SQLite's limit on a row.
const int _maxLength = 1000000000;

/// Gathers [bytes], and only then asks for the writer. So a stream that is slow,
/// fails or uses the database holds up nothing.
Future<void> runBlobWrite(
  Scope scope,
  CancelToken? token,
  Cell cell,
  Stream<List<int>> bytes,
  int length,
) async {
  RangeError.checkNotNegative(length, 'length');
  if (length > _maxLength) {
    throw SqlException(
      "string or blob too big: the length, $length, is over SQLite's $_maxLength",
      extendedCode: ResultCode.tooBig,
    );
  }
  Future<void> write(Fields fields) async {
    if (scope.isAbandoned) {
      throw StateError('The transaction failed before the bytes had arrived.');
    }
    const operation = Operation.writeBlob;
    unwrap<void>(await scope.send(Call(), operation, token, fields: fields));
  }

  // With room to spare, the one part also takes in the end of the stream.
  final isOnePart = length < tuning.uploadBytes;
  final size = isOnePart ? length + 1 : tuning.uploadBytes;
  final finish = scope.beginLongCall();
  try {
    await Parts(bytes, size, length: length, token: token).use((parts) async {
      if (isOnePart) {
        await parts.moveNext();
        return await write(writeBlobFields(cell, bytes: parts.current));
      }
      await Stage.use(scope.handle.channel, isForWrite: true, (stage) async {
        await stage.fill(parts);
        await write(writeBlobFields(cell, stage: stage.number));
      });
    });
  } finally {
    finish();
  }
}
