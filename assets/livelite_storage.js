// The *slots* of `native/src/platform/volume.rs`: the files `0`, `1`, … in the folder `livelite`
// of the origin's private file system. Opening one takes a turn of the event loop, so all stay
// open, with some to spare.
'use strict';

const FOLDER = 'livelite';
/** No one task can create more files than this. A database takes up to three. */
const SPARE_SLOTS = 16;
/** How long the worker that led before may take to let go of the files. */
const RELEASE_PATIENCE_MS = 10000;
const RETRY_MS = 10;
/** After a failure to add slots, as under a full quota. */
const GROWTH_PAUSE_MS = 1000;
/** A smaller cut is not worth opening the file again, until the quota has run out. */
const MIN_RETURNED_BYTES = 16 << 20;
/** As `native/src/platform/web/mod.rs` reads them. */
const FULL = -1;
const FAILED = -2;

const delay = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

async function requireStorage() {
  try {
    await navigator.storage.getDirectory();
  } catch (error) {
    const cause = isSecureContext
      ? `${error.name}; a private window or a setting may forbid it`
      : 'it is served by neither HTTPS nor localhost';
    throw new Error(`This page has no private file system to keep a database in (${cause}).`);
  }
}

async function openSlots() {
  try {
    const root = await navigator.storage.getDirectory();
    const folder = await root.getDirectoryHandle(FOLDER, { create: true });
    let count = 2;
    for await (const name of folder.keys()) {
      if (/^\d+$/.test(name)) count = Math.max(count, Number(name) + 1);
    }
    const slots = new Slots(folder);
    await slots.add(count);
    return slots;
  } catch (error) {
    throw new Error(`Cannot open livelite's files in the browser's storage (${error}).`);
  }
}

class Slots {
  #folder;
  #files = [];
  #closedCount = 0;
  #pausedUntil = 0;
  /** Chromium counts the most that a file has ever needed against the quota, until it is closed. */
  #hoarders = new Set();
  #hasBeenFull = false;

  /** Without a folder there are none. */
  constructor(folder) {
    this.#folder = folder;
  }

  get count() {
    return this.#files.length;
  }

  /** Gives the number that `call` returns, or that of its failure. */
  use(index, call, rest = []) {
    try {
      return call(this.#files[index], ...rest) ?? 0;
    } catch (error) {
      return error.name === 'QuotaExceededError' ? this.#noteFull() : FAILED;
    }
  }

  write(index, bytes, at) {
    // Browsers also show a full quota by a count that is short, or absurd.
    return this.use(index, (file) =>
      file.write(bytes, { at }) === bytes.length ? bytes.length : this.#noteFull(),
    );
  }

  truncate(index, size) {
    return this.use(index, (file) => {
      const cut = file.getSize() - size;
      if (cut > (this.#hasBeenFull ? 0 : MIN_RETURNED_BYTES)) this.#hoarders.add(index);
      file.truncate(size);
    });
  }

  /** Returns something to wait for if quota can be given back. Use no slot meanwhile. */
  returnQuota() {
    if (this.#hoarders.size === 0) return null;
    const reopening = [...this.#hoarders].map(async (index) => {
      this.#files[index].close();
      this.#files[index] = await this.#open(index, false);
    });
    this.#hoarders.clear();
    return Promise.all(reopening);
  }

  /** Returns something to wait for if `room` says that slots are running out. */
  keepRoom(room) {
    const missing = this.#folder ? SPARE_SLOTS - room() : 0;
    if (missing <= 0 || performance.now() < this.#pausedUntil) return null;
    return this.add(missing).catch(() => (this.#pausedUntil = performance.now() + GROWTH_PAUSE_MS));
  }

  /** Adds all of them, or none. */
  async add(count, create = true) {
    const open = (_, index) => this.#open(this.count + index, create);
    const opening = Array.from({ length: count }, open);
    const outcomes = await Promise.allSettled(opening);
    const failure = outcomes.find(({ status }) => status === 'rejected');
    if (!failure) return void this.#files.push(...outcomes.map(({ value }) => value));
    outcomes.forEach(({ value }) => value?.close());
    throw failure.reason;
  }

  close() {
    this.#closedCount = this.count;
    this.#hoarders.clear();
    this.#files.splice(0).forEach((file) => file.close());
  }

  /** Fails if the browser has deleted them meanwhile, since the engine still has their pages. */
  reopen() {
    return this.add(this.#closedCount, false);
  }

  #noteFull() {
    this.#hasBeenFull = true;
    this.#files.forEach((_, index) => this.#hoarders.add(index));
    return FULL;
  }

  async #open(index, create) {
    const file = await this.#folder.getFileHandle(`${index}`, { create });
    for (const start = performance.now(); ; await delay(RETRY_MS)) {
      try {
        return await file.createSyncAccessHandle();
      } catch (error) {
        // Safari has its own name for a file that is in use.
        const isInUse = ['NoModificationAllowedError', 'InvalidStateError'].includes(error.name);
        if (!isInUse || performance.now() - start > RELEASE_PATIENCE_MS) throw error;
      }
    }
  }
}
