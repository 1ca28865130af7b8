/// Matchers for `expect`.
library;

import 'dart:convert';

/// A described condition on a value.
base class Matcher {
  /// A matcher that accepts what [matches] accepts.
  const Matcher(this._describe, this.matches);

  final String Function() _describe;

  /// Whether a value satisfies the condition.
  final bool Function(Object? actual) matches;

  @override
  String toString() => _describe();
}

/// A matcher for values of type [T], which can be narrowed further.
final class TypeMatcher<T> extends Matcher {
  const TypeMatcher._(super._describe, super.matches);

  /// Also requires that [feature], called [name], satisfies [expected].
  TypeMatcher<T> having(
    Object? Function(T value) feature,
    String name,
    Object? expected,
  ) => TypeMatcher._(
    () => '$this with $name ${describe(expected)}',
    (actual) => matches(actual) && _same(feature(actual as T), expected),
  );

  /// Also requires that the value's `toString` contains [text].
  TypeMatcher<T> saying(Pattern text) =>
      having((value) => '$value', 'text', contains(text));
}

/// Matches any [T].
TypeMatcher<T> isA<T>() => TypeMatcher._(() => '$T', (actual) => actual is T);

/// Matches a [T] that passes [test].
Matcher predicate<T>(bool Function(T value) test, String description) =>
    Matcher(() => description, (actual) => actual is T && test(actual));

/// Deep equality, with matchers allowed at any depth. `1` is not `1.0`, since
/// SQLite tells them apart.
Matcher equals(Object? expected) =>
    Matcher(() => describe(expected), (actual) => _same(actual, expected));

/// Matches what [expected] does not.
Matcher isNot(Object? expected) => Matcher(
  () => 'not ${describe(expected)}',
  (actual) => !_same(actual, expected),
);

/// Matches what all of [expected] match.
Matcher allOf(List<Object?> expected) => Matcher(
  () => expected.map(describe).join(' and '),
  (actual) => expected.every((one) => _same(actual, one)),
);

/// Matches what any of [expected] matches.
Matcher anyOf(List<Object?> expected) => Matcher(
  () => expected.map(describe).join(' or '),
  (actual) => expected.any((one) => _same(actual, one)),
);

/// Matches this very object.
Matcher same(Object? expected) => Matcher(
  () => 'the same object as ${describe(expected)}',
  (actual) => identical(actual, expected),
);

/// Matches a string that contains a pattern, or an iterable with an element.
Matcher contains(Object? part) => Matcher(
  () => 'containing ${describe(part)}',
  (actual) => switch (actual) {
    String() => part is Pattern && actual.contains(part),
    Iterable<Object?>() => actual.any((element) => _same(element, part)),
    _ => false,
  },
);

/// Matches an iterable whose elements all satisfy [expected].
Matcher everyElement(Object? expected) => Matcher(
  () => 'every element ${describe(expected)}',
  (actual) => actual is Iterable && actual.every((e) => _same(e, expected)),
);

/// Matches a string, iterable or map whose length satisfies [expected].
Matcher hasLength(Object? expected) => Matcher(
  () => 'length ${describe(expected)}',
  (actual) => switch (actual) {
    String(:final length) ||
    Iterable<Object?>(:final length) ||
    Map<Object?, Object?>(:final length) => _same(length, expected),
    _ => false,
  },
);

/// Matches a number above [bound].
Matcher greaterThan(num bound) => predicate<num>((n) => n > bound, '> $bound');

/// Matches a number below [bound].
Matcher lessThan(num bound) => predicate<num>((n) => n < bound, '< $bound');

/// Matches a number at or above [bound].
Matcher greaterThanOrEqualTo(num bound) =>
    predicate<num>((n) => n >= bound, '>= $bound');

/// Matches a number at or below [bound].
Matcher lessThanOrEqualTo(num bound) =>
    predicate<num>((n) => n <= bound, '<= $bound');

/// Matches `true`.
final Matcher isTrue = equals(true);

/// Matches `false`.
final Matcher isFalse = equals(false);

/// Matches `null`.
final Matcher isNull = equals(null);

/// Matches all but `null`.
final Matcher isNotNull = isNot(null);

/// Matches an empty string, iterable or map.
final Matcher isEmpty = hasLength(0);

/// Matches a string, iterable or map that holds something.
final Matcher isNotEmpty = hasLength(greaterThan(0));

/// [value] as a failure message shows it, cut to a readable length.
String describe(Object? value) {
  final text = switch (value) {
    String() => jsonEncode(value),
    Map<Object?, Object?>(:final entries) =>
      '{${entries.map((e) => '${e.key}: ${describe(e.value)}').join(', ')}}',
    Iterable<Object?>() => '[${value.take(500).map(describe).join(', ')}]',
    _ => '$value',
  };
  return text.length > 1500 ? '${text.substring(0, 1500)}…' : text;
}

bool _same(Object? actual, Object? expected) => switch ((actual, expected)) {
  (_, final Matcher matcher) => matcher.matches(actual),
  (final Map<Object?, Object?> a, final Map<Object?, Object?> e) =>
    a.length == e.length &&
        e.keys.every((key) => a.containsKey(key) && _same(a[key], e[key])),
  (final Set<Object?> a, final Set<Object?> e) =>
    a.length == e.length && e.every((one) => contains(one).matches(a)),
  (final Iterable<Object?> a, final Iterable<Object?> e) => _sameInOrder(a, e),
  _ => actual == expected && (actual is int) == (expected is int),
};

bool _sameInOrder(Iterable<Object?> actual, Iterable<Object?> expected) {
  final rest = actual.iterator;
  return expected.every((one) => rest.moveNext() && _same(rest.current, one)) &&
      !rest.moveNext();
}
