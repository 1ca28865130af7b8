/// A worker for `runner_test.dart`, one of whose suites ends the process.
library;

import 'dart:io';

import '../support/expect.dart';
import '../support/runner.dart';
import '../support/workers.dart';

Future<void> main(List<String> filters) => serveSuites({
  'mixed': () {
    test('passes', () {});
    test('fails', () => fail('as it should'));
    test('skips', () {}, skip: 'no data');
  },
  'crashing': () => test('exits', () => exit(0)),
  'later': () => test('passes', () {}),
}, filters);
