//! The methods of slices and of `Ordering` that are written in device Rust. `methods` lists them under their names.

use std::cmp::Ordering;

use xp_jit_macros::device;

#[device(crate = crate)]
pub fn first<T>(items: &[T]) -> Option<&T> {
    if let [first, ..] = items { Some(first) } else { None }
}

#[device(crate = crate)]
pub fn last<T>(items: &[T]) -> Option<&T> {
    if items.is_empty() { None } else { Some(&items[items.len() - 1]) }
}

#[device(crate = crate)]
pub fn split_first<T>(items: &[T]) -> Option<(&T, &[T])> {
    if items.is_empty() { None } else { Some((&items[0], &items[1..])) }
}

#[device(crate = crate)]
pub fn split_last<T>(items: &[T]) -> Option<(&T, &[T])> {
    if items.is_empty() { None } else { Some((&items[items.len() - 1], &items[..items.len() - 1])) }
}

#[device(crate = crate)]
#[allow(clippy::manual_contains, reason = "this is `contains`")]
pub fn contains<T: PartialEq>(items: &[T], wanted: &T) -> bool {
    items.iter().any(|item| *item == *wanted)
}

#[device(crate = crate)]
pub fn is_sorted<T: PartialOrd>(items: &[T]) -> bool {
    items.windows(2).all(|pair| pair[0] <= pair[1])
}

#[device(crate = crate)]
pub fn reverse<T>(items: &mut [T]) {
    for at in 0..items.len() / 2 {
        items.swap(at, items.len() - 1 - at);
    }
}

#[device(crate = crate)]
pub fn rotate_left<T>(items: &mut [T], by: usize) {
    reverse(&mut items[..by]);
    reverse(&mut items[by..]);
    reverse(items);
}

#[device(crate = crate)]
pub fn rotate_right<T>(items: &mut [T], by: usize) {
    reverse(items);
    reverse(&mut items[..by]);
    reverse(&mut items[by..]);
}

#[device(crate = crate)]
pub fn partition_point<T>(items: &[T], mut is_before: impl FnMut(&T) -> bool) -> usize {
    let (mut low, mut high) = (0, items.len());
    while low < high {
        let middle = low + (high - low) / 2;
        if is_before(&items[middle]) { low = middle + 1 } else { high = middle }
    }
    low
}

/// Of several that match, it finds the last.
#[device(crate = crate)]
pub fn binary_search_by<T>(
    items: &[T],
    mut order: impl FnMut(&T) -> Ordering,
) -> Result<usize, usize> {
    let end = partition_point(items, |item| order(item).is_le());
    if end > 0 && order(&items[end - 1]).is_eq() { Ok(end - 1) } else { Err(end) }
}

#[device(crate = crate)]
pub fn binary_search<T: PartialOrd>(items: &[T], wanted: &T) -> Result<usize, usize> {
    binary_search_by(items, |item| order_of(item, wanted))
}

#[device(crate = crate)]
fn order_of<T: PartialOrd>(a: &T, b: &T) -> Ordering {
    if *a < *b {
        Ordering::Less
    } else if *a > *b {
        Ordering::Greater
    } else {
        Ordering::Equal
    }
}

#[device(crate = crate)]
pub fn sort_unstable<T: PartialOrd>(items: &mut [T]) {
    sort(items, |a, b| *a < *b);
}

#[device(crate = crate)]
pub fn sort_unstable_by<T>(items: &mut [T], mut order: impl FnMut(&T, &T) -> Ordering) {
    sort(items, |a, b| order(a, b).is_lt());
}

/// A few items are sorted by exchanges at fixed positions, which keeps an array in registers. More go through a heap.
#[device(crate = crate)]
fn sort<T>(items: &mut [T], mut is_less: impl FnMut(&T, &T) -> bool) {
    if items.len() <= 12 {
        for sorted in 1..items.len() {
            for at in (0..sorted).rev() {
                if is_less(&items[at + 1], &items[at]) {
                    items.swap(at, at + 1);
                }
            }
        }
        return;
    }
    for root in (0..items.len() / 2).rev() {
        sink(items, root, &mut is_less);
    }
    for end in (1..items.len()).rev() {
        items.swap(0, end);
        sink(&mut items[..end], 0, &mut is_less);
    }
}

/// Moves an item down a heap that has its greatest at the top, until no child is greater.
#[device(crate = crate)]
fn sink<T>(heap: &mut [T], mut at: usize, is_less: &mut impl FnMut(&T, &T) -> bool) {
    while 2 * at + 1 < heap.len() {
        let left = 2 * at + 1;
        let child =
            left + usize::from(left + 1 < heap.len() && is_less(&heap[left], &heap[left + 1]));
        if !is_less(&heap[at], &heap[child]) {
            return;
        }
        heap.swap(at, child);
        at = child;
    }
}

macro_rules! tests_of_orders {
    ($($name:ident $operator:tt)*) => {$(
        #[device(crate = crate)]
        pub fn $name(order: Ordering) -> bool {
            (order as i8) $operator 0
        }
    )*};
}

tests_of_orders!(is_eq == is_ne != is_lt < is_le <= is_gt > is_ge >=);

#[device(crate = crate)]
pub fn reversed_order(order: Ordering) -> Ordering {
    order_of(&0, &(order as i8))
}

#[device(crate = crate)]
pub fn then(order: Ordering, next: Ordering) -> Ordering {
    if order.is_eq() { next } else { order }
}

#[device(crate = crate)]
pub fn then_with(order: Ordering, next: impl FnOnce() -> Ordering) -> Ordering {
    if order.is_eq() { next() } else { order }
}
