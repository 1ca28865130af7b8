/// A browser has no SQLite of its own.
const String operatingSystem = 'web';

/// The language is left undetermined, since only Android's is ever used.
const String localeName = 'und';
