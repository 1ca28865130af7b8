//! Keys, and the cipher settings that are part of the file format.

use std::ffi::{CStr, c_int};
use std::fmt::{self, Write};

use zeroize::Zeroizing;

use super::{Connection, Error, Result, sys};
use crate::platform::sync::Mutex;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cipher {
    ChaCha20,
    SqlCipher4,
    SqlCipher3,
}

const KEY_BYTES: usize = 32;
const SALT_BYTES: usize = 16;
const PLAIN_HEADER_SETTING: &str = "plaintext_header_size";
/// What SQLCipher advises. It covers the bytes by which iOS knows a file in WAL mode.
const PLAIN_HEADER_BYTES: c_int = 32;

impl Cipher {
    /// The only page size that the format allows, if it allows just one.
    pub fn page_size(self) -> Option<c_int> {
        let mut settings = self.settings().into_iter();
        settings.find_map(|(name, size)| (name == "legacy_page_size").then_some(size))
    }

    fn name(self) -> &'static CStr {
        match self {
            Self::ChaCha20 => c"chacha20",
            Self::SqlCipher4 | Self::SqlCipher3 => c"sqlcipher",
        }
    }

    /// Every setting, so that new defaults upstream cannot change the format.
    /// Changing one makes users' files unreadable.
    fn settings(self) -> Vec<(&'static str, c_int)> {
        const SHA1: c_int = 0;
        const SHA512: c_int = 2;
        const LITTLE_ENDIAN: c_int = 1;
        let (version, page_size, iterations, hash) = match self {
            Self::ChaCha20 => return vec![("legacy", 0), ("kdf_iter", 64_007)],
            Self::SqlCipher4 => (4, 4096, 256_000, SHA512),
            Self::SqlCipher3 => (3, 1024, 64_000, SHA1),
        };
        vec![
            ("legacy", version),
            ("legacy_page_size", page_size),
            ("kdf_iter", iterations),
            ("fast_kdf_iter", 2),
            ("hmac_use", 1),
            ("hmac_pgno", LITTLE_ENDIAN),
            ("hmac_salt_mask", 0x3a),
            ("kdf_algorithm", hash),
            ("hmac_algorithm", hash),
            ("hmac_algorithm_compat", 1),
        ]
    }
}

/// A secret in the form that the cipher takes. It is wiped when dropped.
#[derive(Clone, PartialEq, Eq)]
pub struct Key {
    cipher: Cipher,
    secret: Zeroizing<Vec<u8>>,
    /// The file starts as SQLite's own do, and so has no room for its salt.
    has_plain_header: bool,
}

impl Key {
    pub fn passphrase(cipher: Cipher, passphrase: &[u8]) -> Self {
        Self {
            cipher,
            secret: passphrase.to_vec().into(),
            has_plain_header: false,
        }
    }

    /// A 32-byte key. If a 16-byte salt follows it, the app keeps that, and not the file.
    pub fn raw(cipher: Cipher, key: &[u8]) -> Self {
        Self {
            cipher,
            secret: [b"raw:", key].concat().into(),
            has_plain_header: key.len() == KEY_BYTES + SALT_BYTES,
        }
    }

    pub fn cipher(&self) -> Cipher {
        self.cipher
    }

    fn settings(&self) -> impl Iterator<Item = (&'static str, c_int)> {
        let plain_bytes = c_int::from(self.has_plain_header) * PLAIN_HEADER_BYTES;
        let fixed = self.cipher.settings().into_iter();
        fixed.chain([(PLAIN_HEADER_SETTING, plain_bytes)])
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Key({:?})", self.cipher)
    }
}

impl Connection {
    /// Must come before the first read. A wrong key shows only at that read.
    pub fn set_key(&self, key: &Key) -> Result<()> {
        let (db, cipher) = (self.raw(), key.cipher.name().as_ptr());
        let refused = || Error::sqlite(sys::SQLITE_INTERNAL, "the cipher refused its settings");
        let set = |(name, value): (&str, c_int)| {
            let name = format!("default:{name}\0");
            // SAFETY: the connection is open, and both strings are NUL-terminated.
            unsafe {
                sys::sqlite3mc_config_cipher(db, cipher, name.as_ptr().cast(), value) == value
            }
        };
        // SAFETY: the connection is open, and every string is NUL-terminated.
        let is_accepted = unsafe {
            let index = sys::sqlite3mc_cipher_index(cipher);
            sys::sqlite3mc_config(db, c"default:cipher".as_ptr(), index) == index
                && sys::sqlite3mc_config(db, c"default:hmac_check".as_ptr(), 1) == 1
                && sys::sqlite3mc_config(db, c"default:mc_legacy_wal".as_ptr(), 0) == 0
                && key.settings().all(set)
        };
        let length = c_int::try_from(key.secret.len())
            .ok()
            .filter(|_| is_accepted);
        let length = length.ok_or_else(refused)?;
        // SAFETY: the secret is readable for `length` bytes.
        self.check(unsafe {
            sys::sqlite3_key_v2(db, c"main".as_ptr(), key.secret.as_ptr().cast(), length)
        })?;
        // A file that is attached with a key of its own has nowhere else to keep its salt.
        if !set((PLAIN_HEADER_SETTING, 0)) {
            return Err(refused());
        }
        // ChaCha20 would accept a plain header for a salt, and then decrypt the wrong bytes.
        let salt_is_header = |raw: Zeroizing<[u8; _]>| raw.ends_with(b"SQLite format 3\0");
        if !key.has_plain_header && self.key_and_salt().is_some_and(salt_is_header) {
            return Err(Error::of_code(sys::SQLITE_NOTADB));
        }
        Ok(())
    }

    /// `key` as it is in use, which spares other connections the stretching.
    pub fn stretched_key(&self, key: &Key) -> Option<Key> {
        self.key_and_salt().map(|raw| Key {
            has_plain_header: key.has_plain_header,
            ..Key::raw(key.cipher, &*raw)
        })
    }

    fn key_and_salt(&self) -> Option<Zeroizing<[u8; KEY_BYTES + SALT_BYTES]>> {
        let mut raw = Zeroizing::new([0; _]);
        // SAFETY: the connection is open, and the output has the 48 bytes needed.
        let is_keyed = unsafe { sys::llsql_stretched_key(self.raw(), raw.as_mut_ptr()) } != 0;
        is_keyed.then_some(raw)
    }

    pub fn is_encrypted(&self) -> bool {
        self.key_and_salt().is_some()
    }

    /// Explains a failure to read the schema without a key. A file with a plain header
    /// seems damaged then, but that header shows the room which a cipher takes in each page.
    pub fn blame_missing_key(&self, error: Error) -> Error {
        const CIPHERS_RESERVES: [c_int; 2] = [32, 80];
        // SAFETY: this control takes an int, and only reports if that is negative.
        let reserve =
            unsafe { (self.0).file_control(c"main", sys::SQLITE_FCNTL_RESERVE_BYTES, -1) };
        let is_noise = [sys::SQLITE_ERROR, sys::SQLITE_CORRUPT].contains(&error.code())
            && !error.message.starts_with("malformed database schema");
        if is_noise && CIPHERS_RESERVES.contains(&reserve) && !self.is_encrypted() {
            return Error::of_code(sys::SQLITE_NOTADB);
        }
        error
    }

    /// Writes the main database to a new file, under `key`. Rowids are kept.
    /// The page size changes only if this database is not encrypted, and the
    /// key applies only if `vfs` is `None` or this connection's own.
    /// SQLite takes that key only in a URI, so hold a [`WipeFreedMemory`] until
    /// this connection is closed.
    pub fn export(&self, path: &str, vfs: Option<&CStr>, key: Option<&Key>) -> Result<()> {
        if let Some(size) = key.and_then(|key| key.cipher.page_size()) {
            self.execute(&format!("PRAGMA main.page_size = {size}"))?;
        }
        // The schema is parsed anew, and may be older than the app's choice.
        self.allow_double_quoted_strings_in_schema(true);
        // Never grown, so that no copy is left behind.
        let room = 512 + 3 * path.len() + key.map_or(0, |key| 2 * key.secret.len());
        let mut uri = Zeroizing::new(String::with_capacity(room));
        uri.push_str(&file_uri(path, "reserve=0&"));
        if let Some(vfs) = vfs {
            let _ = write!(uri, "vfs={}&", vfs.to_string_lossy());
        }
        match key {
            None => uri.push_str("key="),
            Some(key) => {
                let _ = write!(uri, "cipher={}&", key.cipher.name().to_string_lossy());
                for (name, value) in key.settings() {
                    let _ = write!(uri, "{name}={value}&");
                }
                uri.push_str("hexkey=");
                for byte in key.secret.iter() {
                    let _ = write!(uri, "{byte:02x}");
                }
            }
        }
        let exported = self.query("VACUUM INTO ?", &[uri.as_str().into()], |_| ());
        exported.map(drop).map_err(|mut error| {
            error.message = error.message.replace(uri.as_str(), path);
            error
        })
    }
}

/// A URI that names `path` whatever it contains.
pub fn file_uri(path: &str, query: &str) -> String {
    let mut uri = String::from("file:");
    for byte in path.bytes() {
        if byte.is_ascii_alphanumeric() {
            uri.push(byte.into());
        } else {
            let _ = write!(uri, "%{byte:02x}");
        }
    }
    uri + "?" + query
}

/// While one of these lives, SQLite zeroes the memory that it frees.
pub struct WipeFreedMemory(());

static WIPERS: Mutex<usize> = Mutex::new(0);

impl WipeFreedMemory {
    pub fn start() -> Self {
        Self::count(|wipers| wipers + 1);
        Self(())
    }

    fn count(change: fn(usize) -> usize) {
        let mut wipers = WIPERS.lock();
        *wipers = change(*wipers);
        // SAFETY: it only sets a flag, which may change at any time.
        unsafe { sys::llsql_wipe_freed_memory((*wipers > 0).into()) };
    }
}

impl Drop for WipeFreedMemory {
    fn drop(&mut self) {
        Self::count(|wipers| wipers - 1);
    }
}
