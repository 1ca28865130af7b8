/// Memory, threads and file descriptors over a long run. Linux only.
library;

import 'dart:ffi';
import 'dart:io';
import 'dart:math';

import '../../../benchmark/harness/system.dart';
import '../../support/support.dart';

/// Samples of what this process holds.
final class Usage {
  /// With how much each may grow: the VM's heap and thread pool breathe.
  final _series = <(String, int), List<int>>{};

  /// Takes a sample.
  void sample() => {
    ('memory (MB)', 16): anonymousBytes() >> 20,
    ('malloc in use (MB)', 16): _allocatedBytes() >> 20,
    ('threads', 3): int.parse(procField('/proc/self/status', 'Threads')!),
    ('descriptors', 2): Directory(
      '/proc/self/fd',
    ).listSync(followLinks: false).length,
  }.forEach((name, value) => (_series[name] ??= []).add(value));

  /// Prints each quarter's peak. Fails if the last is above the second, the
  /// first being for warming up.
  void expectFlat() {
    final grown = <String>[];
    for (final MapEntry(key: (name, slack), value: all) in _series.entries) {
      final peaks = [
        for (var i = 0; i < 4; i++)
          all
              .sublist(all.length * i ~/ 4, all.length * (i + 1) ~/ 4)
              .reduce(max),
      ];
      stdout.writeln('  peak $name by quarter: ${peaks.join(', ')}');
      if (peaks[3] > peaks[1] + slack) grown.add(name);
    }
    expect(grown, isEmpty, reason: 'These grew.');
  }
}

/// What is allocated and not freed, which tells a leak from fragmentation.
int _allocatedBytes() {
  final _MallocInfo(:fields) = _mallocInfo();
  final (inMappings, inArenas) = (4, 7);
  return fields[inMappings] + fields[inArenas];
}

final class _MallocInfo extends Struct {
  @Array(10)
  external Array<Uint64> fields;
}

@Native<_MallocInfo Function()>(symbol: 'mallinfo2')
external _MallocInfo _mallocInfo();
