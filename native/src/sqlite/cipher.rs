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
}

const SQLCIPHER_PAGE_SIZE: c_int = 4096;

impl Cipher {
    /// The only page size that the format allows, if it allows just one.
    pub fn page_size(self) -> Option<c_int> {
        (self == Self::SqlCipher4).then_some(SQLCIPHER_PAGE_SIZE)
    }

    fn name(self) -> &'static CStr {
        match self {
            Self::ChaCha20 => c"chacha20",
            Self::SqlCipher4 => c"sqlcipher",
        }
    }

    /// Every setting, so that new defaults upstream cannot change the format.
    /// Changing one makes users' files unreadable.
    fn settings(self) -> &'static [(&'static str, c_int)] {
        const SHA512: c_int = 2;
        const LITTLE_ENDIAN: c_int = 1;
        match self {
            Self::ChaCha20 => &[
                ("legacy", 0),
                ("kdf_iter", 64_007),
                ("plaintext_header_size", 0),
            ],
            Self::SqlCipher4 => &[
                ("legacy", 4),
                ("legacy_page_size", SQLCIPHER_PAGE_SIZE),
                ("kdf_iter", 256_000),
                ("fast_kdf_iter", 2),
                ("hmac_use", 1),
                ("hmac_pgno", LITTLE_ENDIAN),
                ("hmac_salt_mask", 0x3a),
                ("kdf_algorithm", SHA512),
                ("hmac_algorithm", SHA512),
                ("hmac_algorithm_compat", 1),
                ("plaintext_header_size", 0),
            ],
        }
    }
}

/// A secret in the form that the cipher takes. It is wiped when dropped.
#[derive(Clone, PartialEq, Eq)]
pub struct Key {
    cipher: Cipher,
    secret: Zeroizing<Vec<u8>>,
}

impl Key {
    pub fn passphrase(cipher: Cipher, passphrase: &[u8]) -> Self {
        Self {
            cipher,
            secret: passphrase.to_vec().into(),
        }
    }

    /// A 32-byte key, with or without a 16-byte salt after it.
    pub fn raw(cipher: Cipher, key: &[u8]) -> Self {
        Self {
            cipher,
            secret: [b"raw:", key].concat().into(),
        }
    }

    pub fn cipher(&self) -> Cipher {
        self.cipher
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
        // SAFETY: the connection is open, and every string is NUL-terminated.
        let is_accepted = unsafe {
            let index = sys::sqlite3mc_cipher_index(cipher);
            sys::sqlite3mc_config(db, c"default:cipher".as_ptr(), index) == index
                && sys::sqlite3mc_config(db, c"default:hmac_check".as_ptr(), 1) == 1
                && sys::sqlite3mc_config(db, c"default:mc_legacy_wal".as_ptr(), 0) == 0
                && key.cipher.settings().iter().all(|&(name, value)| {
                    let name = format!("default:{name}\0");
                    sys::sqlite3mc_config_cipher(db, cipher, name.as_ptr().cast(), value) == value
                })
        };
        let length = c_int::try_from(key.secret.len())
            .ok()
            .filter(|_| is_accepted);
        let length = length.ok_or_else(refused)?;
        // SAFETY: the secret is readable for `length` bytes.
        self.check(unsafe {
            sys::sqlite3_key_v2(db, c"main".as_ptr(), key.secret.as_ptr().cast(), length)
        })
    }

    /// The key and salt in use, which spare other connections the stretching.
    pub fn stretched_key(&self, cipher: Cipher) -> Option<Key> {
        let mut raw = Zeroizing::new([0; 48]);
        // SAFETY: the connection is open, and the output has the 48 bytes needed.
        let is_keyed = unsafe { sys::llsql_stretched_key(self.raw(), raw.as_mut_ptr()) } != 0;
        is_keyed.then(|| Key::raw(cipher, &*raw))
    }

    pub fn is_encrypted(&self) -> bool {
        self.stretched_key(Cipher::ChaCha20).is_some()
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
                for (name, value) in key.cipher.settings() {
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
