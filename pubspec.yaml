name: livelite
description: >-
  SQLite for Dart and Flutter that never drops a frame: plain SQL, live queries,
  and all reads and writes off the UI thread.
version: 0.1.0

environment:
  sdk: ^3.10.0

platforms:
  android:
  ios:
  linux:
  macos:
  web:
  windows:

topics:
  - sqlite
  - database
  - reactive

flutter:
  assets:
    - path: assets/
      platforms: [web]
