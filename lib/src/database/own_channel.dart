/// Requests that need no open database.
library;

import '../channel/call.dart';
import '../channel/channel.dart';
import '../wire/wire.dart';

/// Runs [work] on a channel that ends with it.
Future<T> onOwnChannel<T>(
  Future<T> Function(Channel channel) work, {
  bool isInMemory = false,
}) async {
  final channel = Channel(isInMemory: isInMemory);
  try {
    return await work(channel);
  } finally {
    channel.dispose();
  }
}

/// Whether there is no file at the absolute [path].
Future<bool> isMissing(Channel channel, String path) async {
  final call = Call((reply, _) => reply.isYes);
  channel.send(call, Operation.isMissing, fields: textFields(path));
  return unwrap<bool>(await call.outcome);
}
