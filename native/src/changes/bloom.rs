//! A Bloom filter of hashes. At two bytes an entry, it errs about once in 200 questions.

#[derive(Clone, Debug)]
pub struct Bloom(Box<[u64]>);

impl Bloom {
    pub fn with_capacity(entries: usize) -> Self {
        Self(vec![0; entries / 4 + 1].into())
    }

    pub fn of(hashes: &[u64]) -> Self {
        let mut bloom = Self::with_capacity(hashes.len());
        hashes.iter().for_each(|&hash| bloom.add(hash));
        bloom
    }

    #[inline]
    pub fn add(&mut self, hash: u64) {
        let (word, bits) = self.place(hash);
        self.0[word] |= bits;
    }

    #[inline]
    pub fn may_have(&self, hash: u64) -> bool {
        let (word, bits) = self.place(hash);
        self.0[word] & bits == bits
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&*self.0)
    }

    /// All five bits are in one word, so that a question costs one cache miss.
    #[inline]
    fn place(&self, hash: u64) -> (usize, u64) {
        let word = ((hash >> 32) * self.0.len() as u64) >> 32;
        let bits = (0..5).fold(0, |bits, at| bits | 1 << ((hash >> (6 * at)) & 63));
        (word as usize, bits)
    }
}
