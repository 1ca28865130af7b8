name: drift_livelite
description: Runs an app that is written for drift on livelite.
version: 0.1.0
publish_to: none

environment:
  sdk: ^3.10.0

dependencies:
  drift: ^2.22.0
  livelite:
    path: ../..

dev_dependencies:
  test: ^1.25.0
