/// Assertions.
library;

import 'dart:async';

import 'matchers.dart';

/// What a failed assertion throws.
final class TestFailure implements Exception {
  /// A failure that prints as [message].
  TestFailure(this.message);

  /// What was expected, and what was found.
  final String message;

  @override
  String toString() => message;
}

/// Fails the test.
Never fail(String message) => throw TestFailure(message);

/// Fails unless [actual] satisfies [expected]: a [Matcher], or a value for
/// [equals].
void expect(Object? actual, Object? expected, {String? reason}) {
  if (expected is Throws) {
    if (actual is! Object? Function()) fail('Use expectLater for $actual.');
    final Object? result;
    try {
      result = actual();
    } on Object catch (error) {
      return expect(error, expected.error, reason: reason);
    }
    if (result is Future) fail('Use expectLater for an asynchronous call.');
    _mismatch('an error: ${describe(expected.error)}', result, reason);
  }
  final matcher = equals(expected);
  if (!matcher.matches(actual)) _mismatch('$matcher', actual, reason);
}

/// Like [expect], for the outcome of a future or of a function that gives one.
///
/// Pass the future itself to insist that an error arrives through it.
Future<void> expectLater(
  Object? actual,
  Object? expected, {
  String? reason,
}) async {
  final Object? result;
  try {
    final outcome = actual is Object? Function() ? actual() : actual;
    result = outcome is Future<Object?> ? await outcome : outcome;
  } on Object catch (error) {
    if (expected is! Throws) rethrow;
    return expect(error, expected.error, reason: reason);
  }
  if (expected is Throws) {
    _mismatch('an error: ${describe(expected.error)}', result, reason);
  }
  expect(result, expected, reason: reason);
}

/// The error that [future] ends with. Fails if it succeeds.
Future<Object> errorOf(Future<Object?> future) => future.then(
  (result) => _mismatch('an error', result, null),
  onError: (Object error) => error,
);

/// The expectation that a call throws.
final class Throws {
  const Throws._(this.error);

  /// The matcher or value for what is thrown.
  final Object? error;
}

/// Expects an error that satisfies [error].
Throws throwsA(Object? error) => Throws._(error);

/// Expects an [ArgumentError].
final Throws throwsArgumentError = throwsA(isA<ArgumentError>());

/// Expects a [StateError].
final Throws throwsStateError = throwsA(isA<StateError>());

/// Expects an [UnsupportedError].
final Throws throwsUnsupportedError = throwsA(isA<UnsupportedError>());

/// Expects an error of type [T] whose text contains [text].
Throws throwsSaying<T>(Pattern text) => throwsA(isA<T>().saying(text));

Never _mismatch(String expected, Object? actual, String? reason) => fail(
  ['Expected: $expected', '  Actual: ${describe(actual)}', ?reason].join('\n'),
);
