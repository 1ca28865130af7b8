/// Figures as text, to three significant digits.
library;

import '../lanes/catalog.dart';
import 'results.dart';

String _number(double value) => switch (value.abs()) {
  >= 99.95 => grouped(value.round()),
  >= 9.995 => value.toStringAsFixed(1),
  _ => value.toStringAsFixed(2),
}.replaceFirst(RegExp(r'\.0+$'), '');

String asTime(double microseconds) => switch (microseconds) {
  >= 1e6 => '${_number(microseconds / 1e6)} s',
  >= 1e3 => '${_number(microseconds / 1e3)} ms',
  >= 1 => '${_number(microseconds)} µs',
  _ => '${_number(microseconds * 1e3)} ns',
};

String asBytes(double bytes) =>
    bytes >= 1e6 ? '${_number(bytes / 1e6)} MB' : '${_number(bytes / 1e3)} KB';

String asTimes(double ratio) => '${_number(ratio)}x';

/// Such as `3.10x (2.95–3.26)`: the mean, then the lowest and highest round.
String asRatio(Spread ratio) =>
    '${asTimes(ratio.mean)} '
    '(${_number(ratio.lowest)}–${_number(ratio.highest)})';
