// WebKit suspends a hidden tab without a word, and its worker keeps all that it holds. So there
// a hidden leader *rests* when it is idle: it closes the files, and lets a visible tab have them.
// If none has taken them by its next task, it goes on with all its state.
'use strict';

/** Safari, and every browser on iOS. The others give an older number. */
const SUSPENDS_SILENTLY = navigator.userAgent.includes('AppleWebKit/6');
/** The statements of a transaction follow each other more closely, and so are not cut apart. */
const QUIET_MS = 250;

function restWhileHidden(engine, leadership, page) {
  let timer = 0;
  function consider() {
    clearTimeout(timer);
    if (page.isVisible) return;
    const wait = engine.lastMessageTime + QUIET_MS - performance.now();
    if (wait > 0) timer = setTimeout(consider, wait);
    else if (engine.closeFiles(leadership.reclaim)) leadership.offer();
  }
  engine.onIdle = page.onVisibility = consider;
  consider();
}
