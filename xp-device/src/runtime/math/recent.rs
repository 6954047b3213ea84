//! A cache of the values that were used last.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::Result;

const CAPACITY: usize = 32;

/// The last one used comes first.
pub(crate) struct Recent<K, V>(Mutex<Vec<(K, Arc<V>)>>);

impl<K: PartialEq, V> Recent<K, V> {
    pub(crate) const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    /// Making and dropping a value may be slow, so neither happens under the lock.
    pub(crate) fn get(&self, key: K, make: impl FnOnce(&K) -> Result<V>) -> Result<Arc<V>> {
        let mut kept = self.0.lock();
        if let Some(at) = kept.iter().position(|one| one.0 == key) {
            kept[..=at].rotate_right(1);
            return Ok(kept[0].1.clone());
        }
        drop(kept);
        let new = Arc::new(make(&key)?);
        let mut kept = self.0.lock();
        let oldest = (kept.len() == CAPACITY).then(|| kept.pop());
        kept.insert(0, (key, new.clone()));
        drop(kept);
        drop(oldest);
        Ok(new)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_value_that_was_used_longest_ago_goes() {
        let (cache, mut made) = (Recent::new(), Vec::new());
        for key in (0..CAPACITY).chain([0, CAPACITY, 0, 2, 1]) {
            let make = |key: &usize| {
                made.push(*key);
                Ok(key + 1)
            };
            assert_eq!(*cache.get(key, make).unwrap(), key + 1);
        }
        assert_eq!(made[CAPACITY..], [CAPACITY, 1]);
    }
}
