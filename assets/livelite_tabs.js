// One tab *leads*: its worker has the files and runs the engine. The others *follow*, and relay.
//
// A browser releases a worker's locks when it ends, however it does. So locks tell who is there:
//
//   livelite:engine                Whoever has it may open the files.
//   livelite:leader:VERSION:TAB    That tab is ready for followers. They wait for this lock.
//   livelite:tab:TAB               That tab's worker lives. The leader waits for this one.
//
// Tabs of different versions meet through these names, so they never change.
'use strict';

const ENGINE_LOCK = 'livelite:engine';
const LEADER_LOCK = 'livelite:leader:';
/** Lets a visible tab win an election, since phones suspend the others. */
const HIDDEN_TAB_DELAY_MS = 50;

/** Takes a lock for as long as the worker lives. False if it is taken. */
const hold = (name) =>
  new Promise((resolve, reject) => {
    const keep = (lock) => {
      resolve(lock !== null);
      return lock && new Promise(() => {});
    };
    navigator.locks.request(name, { ifAvailable: true }, keep).catch(reject);
  });

const released = (name) => navigator.locks.request(name, { mode: 'shared' }, () => {});
const tabLock = (tab) => `livelite:tab:${tab}`;
const holdTabLock = (tab) => hold(tabLock(tab));
const doorOf = (leader) => new BroadcastChannel(`livelite:${leader}`);
const lineBetween = (leader, follower) => new BroadcastChannel(`livelite:${leader}:${follower}`);

/** Connects `page` to each leader in turn, until this tab may open the files itself. */
async function followUntilElected(tab, version, page) {
  while (!(await hold(ENGINE_LOCK))) {
    const { held } = await navigator.locks.query();
    const lock = held.find(({ name, mode }) => name.startsWith(LEADER_LOCK) && mode !== 'shared');
    if (lock) await follow(lock.name, tab, version, page);
    await delay(page.isVisible ? (lock ? 0 : RETRY_MS) : HIDDEN_TAB_DELAY_MS);
  }
}

async function follow(lock, tab, version, page) {
  const [leaderVersion, leader] = lock.slice(LEADER_LOCK.length).split(':');
  if (leaderVersion !== version) {
    throw new Error(
      'Another tab has the databases open, with a different version of livelite. ' +
        'Close or reload the older tab.',
    );
  }
  const [door, line] = [doorOf(leader), lineBetween(leader, tab)];
  line.onmessage = ({ data }) => {
    if (data === 'welcome') page.connect((message) => line.postMessage(message));
    else page.send(data, data.slice(1).map(({ buffer }) => buffer));
  };
  door.postMessage(tab);
  await released(lock);
  door.close();
  line.close();
  page.disconnect();
}

/** Serves followers from now on. */
async function lead(tab, version, engine) {
  doorOf(tab).onmessage = async ({ data: follower }) => {
    const line = lineBetween(tab, follower);
    const client = { send: (message) => line.postMessage(message) };
    line.onmessage = ({ data }) => engine.receive(client, data);
    line.postMessage('welcome');
    await released(tabLock(follower));
    line.close();
    engine.forget(client);
  };
  await hold(`${LEADER_LOCK}${version}:${tab}`);
}
