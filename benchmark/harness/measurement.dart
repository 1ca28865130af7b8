/// What one process measured of one lane. Times are microseconds per operation.
final class Measurement {
  const Measurement({
    required this.samples,
    required this.median,
    required this.p99,
    required this.processCpu,
    required this.peakBytes,
    required this.grownBytes,
    this.callerCpu,
    this.longestGap,
    this.figure,
    this.figures = const {},
  });

  /// From the wall time of each sample, and the CPU time of them all.
  factory Measurement.ofSamples(
    List<num> wallNanoseconds, {
    required num cpuNanoseconds,
    required int operations,
    required int peakBytes,
    int grownBytes = 0,
  }) {
    final sorted = [...wallNanoseconds]..sort();
    double percentile(double fraction) =>
        sorted[(sorted.length * fraction).ceil() - 1] / 1000 / operations;
    return Measurement(
      samples: sorted.length,
      median: percentile(0.5),
      p99: percentile(0.99),
      processCpu: cpuNanoseconds / 1000 / sorted.length / operations,
      peakBytes: peakBytes,
      grownBytes: grownBytes,
    );
  }

  factory Measurement.fromJson(Map<String, Object?> json) {
    double? time(String key) => (json[key] as num?)?.toDouble();
    return Measurement(
      samples: json['samples'] as int,
      median: time('median')!,
      p99: time('p99')!,
      processCpu: time('processCpu')!,
      peakBytes: json['peakBytes'] as int,
      grownBytes: json['grownBytes'] as int,
      callerCpu: time('callerCpu'),
      longestGap: time('longestGap'),
      figure: time('figure'),
      figures: {...?(json['figures'] as Map<String, Object?>?)?.cast()},
    );
  }

  final int samples;
  final double median;

  /// With fewer than 100 samples, this is the slowest one.
  final double p99;

  /// Over the whole timed pass, the steps between samples included, because
  /// a library may go on working after it has answered.
  final double processCpu;
  final double? callerCpu;

  /// Not per operation: the longest in the whole pass.
  final double? longestGap;

  /// The workload's own.
  final double? figure;
  final Map<String, double> figures;

  /// Resident memory, counted from the end of the lane's set-up.
  final int peakBytes;

  /// How far memory rose above its level after set-up.
  final int grownBytes;

  Measurement adding({
    double? callerCpu,
    double? longestGap,
    int? grownBytes,
    double? figure,
    Map<String, double> figures = const {},
  }) => Measurement(
    samples: samples,
    median: median,
    p99: p99,
    processCpu: processCpu,
    peakBytes: peakBytes,
    grownBytes: grownBytes ?? this.grownBytes,
    callerCpu: callerCpu ?? this.callerCpu,
    longestGap: longestGap ?? this.longestGap,
    figure: figure,
    figures: figures,
  );

  Map<String, Object?> toJson() => {
    'samples': samples,
    'median': median,
    'p99': p99,
    'processCpu': processCpu,
    'callerCpu': ?callerCpu,
    'longestGap': ?longestGap,
    'figure': ?figure,
    if (figures.isNotEmpty) 'figures': figures,
    'peakBytes': peakBytes,
    'grownBytes': grownBytes,
  };
}
