//! Copying and scanning text eight bytes at a time. Most values are short, and
//! for those a call to `memcpy` costs more than the copy.

const ONES: u64 = u64::from_ne_bytes([1; 8]);

/// The top bit of each byte.
pub const HIGH_BITS: u64 = ONES * 0x80;

/// Has one of [`HIGH_BITS`] set if `word` holds a control character, a quote, a
/// backslash, or a byte that is not ASCII.
#[inline(always)]
pub fn special_in_json(word: u64) -> u64 {
    // Flipping bit 1 moves the quote to just above the control characters.
    let control_or_quote = (word ^ (ONES * 0x02)).wrapping_sub(ONES * 0x21);
    let backslash = (word ^ (ONES * b'\\' as u64)).wrapping_sub(ONES);
    word | control_or_quote | backslash
}

/// Appends `bytes`, for which `out` must have room, and ORs together what `scan`
/// gives for words that hold all of them, some more than once, and nothing else.
#[inline(always)]
pub fn append_scanning(out: &mut Vec<u8>, bytes: &[u8], scan: impl Fn(u64) -> u64) -> u64 {
    let length = bytes.len();
    let target = out.spare_capacity_mut()[..length].as_mut_ptr().cast::<u8>();
    // SAFETY: both ranges have `length` bytes, and each access lies within them:
    // a word at `at` needs `at + 8 <= length`, and a half needs `length >= 4`.
    // Together the writes cover all `length` bytes.
    unsafe {
        let source = bytes.as_ptr();
        let copy_word = |at: usize| {
            let word = source.add(at).cast::<u64>().read_unaligned();
            target.add(at).cast::<u64>().write_unaligned(word);
            scan(word)
        };
        let copy_half = |at: usize| {
            let half = source.add(at).cast::<u32>().read_unaligned();
            target.add(at).cast::<u32>().write_unaligned(half);
            u64::from(half)
        };
        let found = match length {
            8.. => {
                let (mut found, mut at) = (copy_word(length - 8), 0);
                while at + 8 < length {
                    found |= copy_word(at);
                    at += 8;
                }
                found
            }
            4.. => scan(copy_half(0) | copy_half(length - 4) << 32),
            1.. => {
                let [a, b, c] = [0, length / 2, length - 1].map(|at| {
                    *target.add(at) = *source.add(at);
                    *source.add(at)
                });
                scan(u64::from_ne_bytes([a, b, c, c, c, c, c, c]))
            }
            0 => 0,
        };
        out.set_len(out.len() + length);
        found
    }
}

/// Appends a few bytes, for which `out` must have room.
#[inline(always)]
pub fn append_short(out: &mut Vec<u8>, bytes: &[u8]) {
    append_scanning(out, bytes, |_| 0);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn copies_every_length_and_sees_every_byte() {
        for length in 0..40 {
            for marked in 0..=length {
                let bytes: Vec<u8> = (0..length)
                    .map(|at| if at == marked { b'"' } else { b'#' + at })
                    .collect();
                let mut out = Vec::with_capacity(1 + bytes.len());
                out.push(7);
                let found = append_scanning(&mut out, &bytes, special_in_json) & HIGH_BITS;
                assert_eq!((out[0], &out[1..]), (7, &bytes[..]));
                assert_eq!(found != 0, marked < length, "{marked} of {length}");
            }
        }
    }

    #[test]
    fn finds_exactly_what_json_cannot_copy() {
        for byte in 0..=u8::MAX {
            for filler in [b' ', b'!', b'#', b'[', b']', 0x7f] {
                for at in 0..8 {
                    let mut word = [filler; 8];
                    word[at] = byte;
                    let is_found = special_in_json(u64::from_ne_bytes(word)) & HIGH_BITS != 0;
                    assert_eq!(is_found, matches!(byte, ..0x20 | b'"' | b'\\' | 0x80..));
                }
            }
        }
    }
}
