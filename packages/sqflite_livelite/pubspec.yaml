name: sqflite_livelite
description: Runs an app that is written for sqflite on livelite.
version: 0.1.0
publish_to: none

environment:
  sdk: ^3.12.0

dependencies:
  livelite:
    path: ../..
  path: ^1.8.0
  sqflite_common: ^2.5.11

dev_dependencies:
  sqflite_common_ffi: ^2.4.2
  test: ^1.25.0
