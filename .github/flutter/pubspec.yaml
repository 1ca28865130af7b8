# The Flutter workflow copies this folder over a new app, beside the checkout.
name: app
version: 1.0.0+1
publish_to: none

environment:
  sdk: ^3.10.0

dependencies:
  flutter:
    sdk: flutter
  livelite:
    path: ../livelite

dev_dependencies:
  flutter_test:
    sdk: flutter
  integration_test:
    sdk: flutter
