// The worker that a page starts: one for files, and one for in-memory databases.
//
// Arrays carry a channel's traffic, and `livelite_engine.js` describes them. The rest are texts:
//
//   to the page    'started'        The worker holds its tab's lock.
//                  'lost'           The engine has gone. Nothing is taken until 'resumed'.
//                  'failed:' cause  There can be no engine. The page has to end the worker.
//                  'ended'          Its own engine has crashed, or lost the files to another tab.
//   from the page  'resumed', 'visible', 'hidden'
'use strict';

const settings = new URLSearchParams(location.search);
const version = settings.get('version');
const tab = settings.get('tab');
const assetUrl = (name) => new URL(`${name}?version=${version}`, location).href;

importScripts(
  ...['engine', 'bells', 'storage', 'tabs', 'rest'].map((part) => assetUrl(`livelite_${part}.js`)),
);

/** The page, as a client of whichever engine there is. */
const page = {
  isVisible: true,
  onVisibility: null,
  /** Losses that it has not heard of. What it sends meanwhile was meant for an engine that has gone. */
  unheardLosses: 0,
  /** Takes its messages, once there is an engine. Until then they wait. */
  deliver: null,
  waiting: [],

  send: (message, buffers) => postMessage(message, buffers),

  setVisible(isVisible) {
    this.isVisible = isVisible;
    this.onVisibility?.();
  },

  connect(deliver) {
    this.deliver = deliver;
    this.waiting.splice(0).forEach(deliver);
  },

  disconnect() {
    if (!this.deliver) return;
    this.deliver = null;
    this.unheardLosses++;
    postMessage('lost');
  },
};

onmessage = ({ data }) => {
  if (data === 'resumed') page.unheardLosses--;
  else if (typeof data === 'string') page.setVisible(data === 'visible');
  else if (page.unheardLosses > 0) return;
  else if (page.deliver) page.deliver(data);
  else page.waiting.push(data);
};

async function loadModule() {
  const url = assetUrl('livelite.wasm');
  try {
    const response = await fetch(url);
    if (!response.ok) throw new Error(`status ${response.status}`);
    return await WebAssembly.compile(await response.arrayBuffer());
  } catch (error) {
    throw new Error(`Cannot load ${url} (${error.message}). ${INSTALL_ADVICE}`);
  }
}

function end() {
  postMessage('ended');
  close();
}

async function main() {
  const engine = await Engine.start(await loadModule(), version, (error) => {
    console.error('livelite crashed:', error);
    end();
  });
  const serve = () => page.connect((message) => engine.receive(page, message));
  if (tab === null) return serve();
  await requireStorage();
  await holdTabLock(tab);
  postMessage('started');
  await followUntilElected(tab, version, page);
  await engine.mount(await openSlots());
  const leadership = await lead(tab, version, engine, end);
  serve();
  if (SUSPENDS_SILENTLY) restWhileHidden(engine, leadership, page);
}

// If it ended itself, the page might see its lock go first, and take that for a crash.
main().catch((error) => postMessage(`failed:${error.message}`));
