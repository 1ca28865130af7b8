import 'dart:convert';
import 'dart:io';

import 'checksum.dart';
import 'sources.dart';
import 'target.dart';

/// The place of [target]'s ready-made library among those in a folder.
final class Prebuilt {
  Prebuilt(Uri folder, this.target)
    : library = File.fromUri(
        folder.resolve('${target.label}/${target.libraryName}'),
      ),
      manifest = File.fromUri(folder.resolve('${target.label}/manifest.json'));

  final Target target;
  final File library;

  /// Says what [library] was built from, and for.
  final File manifest;

  /// Keeps a copy of [built], which was just made from [sources].
  void store(File built, Sources sources) {
    library.parent.createSync(recursive: true);
    built.copySync(library.path);
    manifest.writeAsStringSync(
      jsonEncode({
        'sources': sources.fingerprint,
        'library': checksum(library.readAsBytesSync()),
        'os_version': target.oldestOsVersion,
      }),
    );
  }

  /// Why [library] cannot stand in for a build of [sources] that runs on
  /// [osVersion], or null if it can.
  String? objection(Sources sources, int? osVersion) {
    if (!library.existsSync()) return 'is not in this copy of the package';
    final Map<String, Object?> facts = _readManifest();
    if (facts['library'] != checksum(library.readAsBytesSync())) {
      return 'does not match its checksum';
    }
    if (facts['sources'] != sources.fingerprint) {
      return 'was built from other sources';
    }
    if (facts['os_version'] case final int oldest when oldest > osVersion!) {
      return 'needs OS version $oldest, and the app supports $osVersion';
    }
    return null;
  }

  Map<String, Object?> _readManifest() {
    if (!manifest.existsSync()) return const {};
    try {
      final Object? facts = jsonDecode(manifest.readAsStringSync());
      return facts is Map<String, Object?> ? facts : const {};
    } on FormatException {
      return const {};
    }
  }
}
