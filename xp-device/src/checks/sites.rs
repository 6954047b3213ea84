//! The places in kernels that can fail or print. A kernel sends a site's number and some values, and the host
//! makes the text.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;

/// The values that a kernel sends from a site.
pub type Payload = [u64; 32];
/// Makes the text of a site's message from the values that a kernel has sent.
pub type Describe = Arc<dyn Fn(&Payload) -> String + Send + Sync>;

/// The sites by their numbers, and the number to try next.
static ALL: Mutex<(BTreeMap<u32, Describe>, u32)> = Mutex::new((BTreeMap::new(), 0));

/// The sites of one kernel. They have consecutive numbers, which no others have while this value lives.
#[derive(Debug)]
pub struct Sites(Range<u32>);

impl Sites {
    /// Numbers the sites of a kernel, in their order.
    pub fn new(sites: impl ExactSizeIterator<Item = Describe>) -> Self {
        let ((all, next), count) = (&mut *ALL.lock(), sites.len() as u32);
        // The numbers go round, past those that are still taken.
        loop {
            let first = if next.checked_add(count).is_some() { *next } else { 0 };
            let numbers = first..first + count;
            if let Some((taken, _)) = all.range(numbers.clone()).next_back() {
                *next = taken + 1;
                continue;
            }
            *next = numbers.end;
            all.extend(numbers.clone().zip(sites));
            return Self(numbers);
        }
    }

    /// The number of the first site.
    #[inline]
    pub fn first(&self) -> u32 {
        self.0.start
    }
}

impl Drop for Sites {
    fn drop(&mut self) {
        let all = &mut ALL.lock().0;
        self.0.clone().for_each(|number| drop(all.remove(&number)));
    }
}

pub(crate) fn describe(site: u32, payload: &Payload) -> String {
    let describe = ALL.lock().0.get(&site).cloned();
    describe.map_or("a check failed".into(), |describe| describe(payload))
}

#[test]
fn numbers_go_round_past_those_that_are_taken() {
    let named =
        |name: &'static str| Sites::new([Arc::new(|_: &_| name.into()) as Describe].into_iter());
    let old = named("old");
    ALL.lock().1 = u32::MAX;
    let new = named("new");
    let texts = || [&old, &new].map(|sites| describe(sites.first(), &[0; 32]));
    assert_eq!(texts(), ["old", "new"]);
    let number = new.first();
    drop(new);
    assert_eq!(describe(number, &[0; 32]), "a check failed");
}
