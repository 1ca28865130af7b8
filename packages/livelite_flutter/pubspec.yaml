name: livelite_flutter
description: Widgets that show livelite's live queries, and an endless live list.
version: 0.1.0
publish_to: none

environment:
  sdk: ^3.10.0

dependencies:
  flutter:
    sdk: flutter
  livelite:
    path: ../..
  path_provider: ^2.1.0

dev_dependencies:
  flutter_test:
    sdk: flutter
  path_provider_platform_interface: ^2.1.0
