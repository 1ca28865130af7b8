part of 'channel.dart';

/// Lets a channel outlive its engine, as when the browser's tab that ran it closes.
///
/// It opens the database on the next engine, and starts the listeners and lone reads
/// again. All else that may have reached an engine fails, so no write is ever sent twice.
final class _Recovery {
  _Recovery(this._channel, this._transport);

  /// Outside a scope these change nothing, or nothing more the second time.
  static const Set<Operation> _repeatable = {
    .select,
    .selectSegments,
    .selectFirst,
    .selectJson,
    .explain,
    .openCursor,
    .openBlob,
    .begin,
    .beginMigration,
    .beginSnapshot,
    .beginWatchRun,
    .refresh,
    .checkpoint,
    .releaseMemory,
    .diagnostics,
    .newStage,
    .isMissing,
    .open,
    .delete,
  };

  /// These leave no trace if they are cut short.
  static const Set<Operation> _harmless = {
    .openStage,
    .appendToStage,
    .readStage,
    .dropStage,
    .export,
    .prepareRestore,
    .prepareSeed,
  };

  /// These wait for the next engine if they were made when there was none.
  static const Set<Operation> _deferrable = {.execute, .script, .run};

  static final RegExp _loneSelect = RegExp(
    r'^\s*SELECT\b[^;]*;?\s*$',
    caseSensitive: false,
  );

  final Channel _channel;
  final RemoteTransport _transport;
  final ConnectionState connection = ConnectionState();

  /// The unanswered requests and the live queries, in the order of sending.
  final Map<int, _Sent> _sent = <int, _Sent>{};

  /// Opens the database again. Null before it is open, and while it closes.
  Fields? reopening;

  /// The number that the first engine had for the file. Another file at its path has another.
  int? _birth;

  /// The error with which it ends with its engine, if it must not carry on.
  DatabaseException? ending;

  /// How many engines have gone.
  int losses = 0;

  /// Scopes up to this one went with an engine.
  int lastLostId = 0;

  /// Sends a request, and keeps what it takes to send it again.
  void send(Request request, _Sent sent) {
    final _Sent(:operation, :scope, :fields, :flags, :parameters) = sent;
    final sql = sent.isInSession
        ? connection.admit(scope, sent.sql!)
        : sent.sql;
    if (sent.isInSession ? sql == null : scope != 0 && scope <= lastLostId) {
      // No request is answered on the app's own stack.
      return Zone.root.scheduleMicrotask(
        () => request.abort(const Failure(workLost)),
      );
    }
    sent.isUnsent = _transport.isCutOff;
    if (parameters != null && (_isRepeatable(sent) || _isDeferred(sent))) {
      sent.parameters = Captured.of(parameters);
    }
    _channel._send(
      request,
      operation,
      scope,
      flags,
      fields,
      sql,
      sent.parameters,
    );
    _sent[request.id] = sent;
    if (operation == Operation.close) reopening = null;
    if (operation == Operation.openStage) ending = workLost;
  }

  /// Call before request [id] can be submitted.
  void allowCancel(int id) => _transport.allowCancel(id, () {
    final outbox = Outbox((_, _) => Uint8List(64))
      ..frame(Operation.cancel, id, null);
    return outbox.view.sublist(0);
  });

  void noteListener(int id, _Sent sent) => _sent[id] = sent;

  void noteNotice(Operation operation, int id) {
    if (operation == Operation.unlisten) _sent.remove(id);
    if (operation == Operation.endSession) connection.endSession(id);
    if (operation == Operation.cancel) _sent[id]?.isCancelled = true;
  }

  void interrupt(int id) => _transport.endCancel(id, isCancelled: true);

  void noteReply(Reply reply) {
    final sent = _sent[reply.id];
    if (sent == null) return;
    sent.losses = 0;
    if (sent.operation == Operation.listen || !reply.isAnswer) return;
    _sent.remove(reply.id);
    _transport.endCancel(reply.id, isCancelled: false);
    if (sent.operation == Operation.open && reply.kind != ReplyKind.failed) {
      _birth ??= reply.engineId;
    }
    if (sent.isInSession || sent.operation == .execute && sent.scope == 0) {
      connection.noteAnswer(sent.scope, sent.sql!, reply);
    } else if (sent.operation == .execute && reply.kind != ReplyKind.failed) {
      connection.keep(0, findSettings(sent.sql!, inTransaction: true));
    }
  }

  bool _isRepeatable(_Sent sent) => sent.isInSession
      ? sent.operation == Operation.run && _loneSelect.hasMatch(sent.sql!)
      : sent.scope == 0 && _repeatable.contains(sent.operation);

  bool _isDeferred(_Sent sent) =>
      sent.isUnsent && _deferrable.contains(sent.operation);

  /// Carries on with a new engine.
  void recover() {
    if (ending case final error?) return _channel.dispose(error);
    final (sent, receivers) = ({..._sent}, {..._channel._receivers});
    losses++;
    lastLostId = _channel._lastId;
    connection.lose();
    _sent.clear();
    _channel
      .._outbox.reset()
      .._receivers.removeWhere((_, receiver) => receiver is Request);
    if (reopening case final fields?) _reopen(fields);

    final failures = <Receiver, DatabaseException>{};
    for (final MapEntry(key: id, value: earlier) in sent.entries) {
      final receiver = receivers[id];
      if (receiver == null || earlier.isOwn) continue;
      if (_repeat(id, receiver, earlier, failures.isEmpty) case final error?) {
        failures[receiver] = error;
      }
    }
    // By id, so that a wait for listeners follows them.
    for (final id in receivers.keys.toList()..sort()) {
      final receiver = receivers[id]!;
      if (receiver is Request) _channel._noteAnswer();
      if (receiver is Resumable && !failures.containsKey(receiver)) {
        receiver.resume();
      }
    }
    // Last, since this runs the app's code.
    failures.forEach((receiver, error) => receiver.abort(Failure(error)));
  }

  /// Sends [sent] again, or else returns the error for its [receiver]. A write may depend
  /// on those before it, so [mayDefer] is false once one of them has failed.
  DatabaseException? _repeat(
    int id,
    Receiver receiver,
    _Sent sent,
    bool mayDefer,
  ) {
    final _Sent(:operation, :scope, :fields, :sql, :parameters) = sent;
    final isSuspect = ++sent.losses >= tuning.maxLostEngines;
    if (receiver is! Request) {
      if (isSuspect) {
        _channel._receivers.remove(id);
        return keepsCrashing;
      }
      final outbox = _channel._outbox;
      outbox.frame(
        operation,
        id,
        fields,
        0,
        0,
        outbox.slotFor(sql!),
        parameters,
      );
      _sent[id] = sent;
      return null;
    }
    if (_isRepeatable(sent) || mayDefer && _isDeferred(sent)) {
      if (isSuspect) return keepsCrashing;
      if (sent.isCancelled) return aborted;
      send(receiver, sent);
      return null;
    }
    // If it ends a lost transaction, this notes that.
    if (sent.isInSession) connection.admit(scope, sql!);
    final isUndone = !sent.isInSession && scope != 0 && operation != .commit;
    return isUndone || sent.isUnsent || _harmless.contains(operation)
        ? workLost
        : outcomeUnknown;
  }

  /// The engine takes other requests only once the database is open.
  void _reopen(Fields fields) {
    final opening = Call((reply, _) => reply.engineId);
    send(opening, _Sent(Operation.open, fields: fields)..isOwn = true);
    _channel.flush();
    _transport.isHolding = true;
    opening.outcome.then((outcome) {
      if (outcome == _birth) return _transport.isHolding = false;
      _channel.dispose(switch (outcome) {
        Failure(:final DatabaseException error) => error,
        Failure() => workLost,
        _ => fileReplaced,
      });
    }).ignore();
    connection.settings.forEach((key, sql) {
      final (session, _) = key;
      final operation = session == 0 ? Operation.execute : Operation.run;
      final (call, none) = (Call(), const <Object?>[]);
      _channel._send(call, operation, session, 0, null, sql, none);
    });
  }
}

/// A request as it was sent.
final class _Sent {
  _Sent(
    this.operation, {
    this.scope = 0,
    this.flags = 0,
    this.fields,
    this.sql,
    this.parameters,
  });

  final Operation operation;
  final int scope;
  final int flags;
  final Fields? fields;
  final String? sql;
  Object? parameters;

  /// The engines that have gone since it last got a frame.
  int losses = 0;
  bool isCancelled = false;

  /// Whether it was made between two engines.
  bool isUnsent = false;

  /// Whether each recovery sends one anew.
  bool isOwn = false;

  bool get isInSession => operation.name.startsWith('run');
}
