// Reads and writes livelite's files behind its back, as the native tests do with `dart:io`.
// `native/src/platform/volume.rs` has the layout.
'use strict';

self.storage = (() => {
  const folder = async () =>
    (await navigator.storage.getDirectory()).getDirectoryHandle('livelite', { create: true });
  const slot = async (number) => (await folder()).getFileHandle(`${number}`, { create: true });

  /** The worker may be writing the file, or still letting go of it. */
  async function patiently(call) {
    for (let tries = 1; ; tries++) {
      try {
        return await call();
      } catch (error) {
        if (tries === 1000) throw error;
        await new Promise((resolve) => setTimeout(resolve, 5));
      }
    }
  }

  const readSlot = (number) =>
    patiently(async () => new Uint8Array(await (await (await slot(number)).getFile()).arrayBuffer()));

  const writeSlot = (number, bytes) =>
    patiently(async () => {
      const stream = await (await slot(number)).createWritable();
      await stream.write(bytes);
      await stream.close();
    });

  const littleEndian = (value, length) =>
    Array.from({ length }, (_, at) => Number((BigInt(value) >> BigInt(8 * at)) & 255n));

  function checksum(bytes) {
    const mix = (sum, byte) => BigInt.asUintN(64, (sum ^ BigInt(byte)) * 0x100000001b3n);
    return littleEndian(bytes.reduce(mix, 0xcbf29ce484222325n), 8);
  }

  /** The slot of each name. */
  const readIndex = () =>
    patiently(async () => {
      const [bytes, slots] = [await readSlot(0), new Map()];
      if (bytes.length === 0) return slots;
      const number = (at) => new DataView(bytes.buffer).getUint32(at, true);
      const end = 16 + number(12);
      if (`${checksum(bytes.slice(0, end))}` !== `${bytes.slice(end, end + 8)}`) throw 'torn';
      for (let at = 16; at < end; at += 8 + number(at + 4)) {
        slots.set(new TextDecoder().decode(bytes.slice(at + 8, at + 8 + number(at + 4))), number(at));
      }
      return slots;
    });

  async function writeIndex(slots) {
    const utf8 = (text) => [...new TextEncoder().encode(text)];
    const sized = (bytes) => [...littleEndian(bytes.length, 4), ...bytes];
    const entries = [...slots].flatMap(([name, at]) => [...littleEndian(at, 4), ...sized(utf8(name))]);
    const index = [...utf8('livelite'), ...littleEndian(1, 4), ...sized(entries)];
    for (const copy of [0, 1]) await writeSlot(copy, new Uint8Array([...index, ...checksum(index)]));
  }

  return {
    readSlot,
    writeSlot,
    names: async () => [...(await readIndex()).keys()],

    async read(name) {
      const number = (await readIndex()).get(name);
      if (number === undefined) throw new Error(`There is no file ${name}.`);
      return readSlot(number);
    },

    async length(name) {
      const number = (await readIndex()).get(name);
      return number === undefined ? null : (await (await slot(number)).getFile()).size;
    },

    /** Only a page that believes itself frozen has no worker with the files open. */
    async write(name, bytes) {
      document.dispatchEvent(new Event('freeze'));
      await navigator.locks.request('livelite:engine', async () => {
        const slots = await readIndex();
        let free = 2;
        while ([...slots.values()].includes(free)) free++;
        await writeSlot(slots.get(name) ?? free, bytes);
        if (!slots.has(name)) await writeIndex(slots.set(name, free));
      });
      document.dispatchEvent(new Event('resume'));
    },
  };
})();
