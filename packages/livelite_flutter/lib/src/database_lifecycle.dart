import 'package:flutter/widgets.dart';
import 'package:livelite/livelite.dart';

/// Looks after a database as the app leaves the screen, returns, or runs short of memory.
///
/// It calls [Database.checkpoint] on pause, so that the system's backup finds
/// all data in the file itself, [Database.refresh] on resume, and
/// [Database.releaseMemory] under pressure. It does not close [db].
class DatabaseLifecycle extends StatefulWidget {
  /// Looks after [db] while [child] is in the tree.
  const DatabaseLifecycle({super.key, required this.db, required this.child});

  /// The database to look after.
  final Database db;

  /// The rest of the app.
  final Widget child;

  @override
  State<DatabaseLifecycle> createState() => _DatabaseLifecycleState();
}

class _DatabaseLifecycleState extends State<DatabaseLifecycle>
    with WidgetsBindingObserver {
  @override
  void initState() {
    super.initState();
    WidgetsBinding.instance.addObserver(this);
  }

  @override
  void didChangeAppLifecycleState(AppLifecycleState state) {
    if (state == AppLifecycleState.paused) _attempt(widget.db.checkpoint);
    if (state == AppLifecycleState.resumed) _attempt(widget.db.refresh);
  }

  @override
  void didHaveMemoryPressure() => _attempt(widget.db.releaseMemory);

  /// A database that is busy, read-only or closed loses nothing by missing one
  /// of these calls, and a fault in its file is met by the app's own queries.
  void _attempt(Future<void> Function() call) =>
      Future<void>.sync(call).onError<DatabaseException>((_, _) {});

  @override
  Widget build(BuildContext context) => widget.child;

  @override
  void dispose() {
    WidgetsBinding.instance.removeObserver(this);
    super.dispose();
  }
}
