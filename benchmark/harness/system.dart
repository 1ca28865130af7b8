/// Clocks and memory figures from Linux.
library;

import 'dart:ffi';
import 'dart:io';

final DynamicLibrary _libc = DynamicLibrary.process();

final int Function(int, Pointer<Long>) _clockGetTime = _libc
    .lookupFunction<
      Int Function(Int, Pointer<Long>),
      int Function(int, Pointer<Long>)
    >('clock_gettime', isLeaf: true);

final Pointer<Long> _timespec = _libc
    .lookupFunction<Pointer<Long> Function(Size), Pointer<Long> Function(int)>(
      'malloc',
    )(2 * sizeOf<Long>());

final int Function() threadId = _libc
    .lookupFunction<Int Function(), int Function()>('gettid', isLeaf: true);

final int Function() yieldCore = _libc
    .lookupFunction<Int Function(), int Function()>('sched_yield');

final int Function(int microseconds) nap = _libc
    .lookupFunction<Int Function(UnsignedInt), int Function(int)>('usleep');

int _nanoseconds(int clock) {
  _clockGetTime(clock, _timespec);
  return _timespec[0] * 1000000000 + _timespec[1];
}

int processCpuNanoseconds() => _nanoseconds(2); // CLOCK_PROCESS_CPUTIME_ID

int threadCpuNanoseconds() => _nanoseconds(3); // CLOCK_THREAD_CPUTIME_ID

/// The value after `name:` in a file under /proc, if there is one.
String? procField(String path, String name) => RegExp(
  '^$name\\s*:\\s*(.*)',
  multiLine: true,
).firstMatch(File(path).readAsStringSync())?[1];

int _statusBytes(String name) =>
    int.parse(procField('/proc/self/status', name)!.split(' ').first) * 1024;

int residentBytes() => _statusBytes('VmRSS');

/// Resident memory without mapped files, whose pages the kernel can drop.
int anonymousBytes() => _statusBytes('RssAnon');

int peakResidentBytes() => _statusBytes('VmHWM');

void forgetPeak() => File('/proc/self/clear_refs').writeAsStringSync('5');
