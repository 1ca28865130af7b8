import '../cancel_token.dart';
import '../channel/call.dart';
import '../errors.dart';
import '../tuning.dart' as tuning;
import '../wire/wire.dart';
import 'scope.dart';
import 'stage.dart';
import 'upload_chunks.dart';

/// The most bytes that SQLite allows in a row.
const int _maxLength = 1000000000;

/// Gathers [bytes], and only then asks for the writer. So a stream that is slow,
/// fails or uses the database holds up nothing.
Future<void> runBlobWrite(
  Scope scope,
  CancelToken? token,
  BlobAddress address,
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

  // A lone chunk gets one spare byte, so that filling it also finds the end of the stream.
  final isOneChunk = length < tuning.uploadBytes;
  final size = isOneChunk ? length + 1 : tuning.uploadBytes;
  final finish = scope.beginLongCall();
  try {
    await UploadChunks(bytes, size, length: length, token: token).use((
      chunks,
    ) async {
      if (isOneChunk) {
        await chunks.moveNext();
        return await write(writeBlobFields(address, bytes: chunks.current));
      }
      await Stage.use(scope.handle.channel, isForWrite: true, (stage) async {
        await stage.fill(chunks);
        await write(writeBlobFields(address, stage: stage.number));
      });
    });
  } finally {
    finish();
  }
}
