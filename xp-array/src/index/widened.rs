//! `scatter_add` by way of sums of a wider type, which are added to the array at the end.
//!
//! The sums have the shape `[outer, places, inner]`. If the indices are fewer than the positions along the
//! axis, each index has a place, and equal ones agree on one of theirs in a table. Otherwise each position
//! has its own, and the table is empty. So the time grows with the indices, and not with the array.

use std::ops::Add;

use xp_jit::{Atomic, Axis, Element, Result, Storable, View, ViewMut, coordinate};
use xp_jit_macros::fuse;

use super::{Lookup, checked, unchecked};
use crate::{Array, ArrayLike, ArrayViewMut, Integer};

/// `target` has the merged shape of `lookup`, which was made from `indices`.
pub(super) fn add<T: Element, W: Element + Add<Output = W>, I: ArrayLike<Element: Integer>>(
    mut target: ArrayViewMut<T>,
    indices: &I,
    values: &impl ArrayLike<Element = T>,
    lookup: &Lookup<I::Element>,
) -> Result<()> {
    let Lookup { merged: [outer, len, inner], indices: ref picks, before, after, own } = *lookup;
    if picks.is_empty() {
        return Ok(());
    }
    let (device, count) = (target.device(), picks.len() / (outer * inner));
    let has_table = count < len.min(u32::MAX as usize);
    let (places, entries) = if has_table { (count, len) } else { (len, 0) };
    let mut table = Array::<u32>::unfilled(device, u32::DTYPE, &[entries])?;
    let mut sums = Array::<W>::unfilled(device, W::DTYPE, &[outer, places, inner])?;
    // Unlike 0, this changes no number that it is added to.
    sums.fill(W::of(-0.0))?;
    if has_table {
        claim(&mut table, target.beside(indices)?)?;
    }
    match values.as_number() {
        Some(number) => {
            scatter_add::<T, W, _>(&mut sums, &table, len, picks, number, before, after)
        }
        None => scatter_add::<T, W, _>(
            &mut sums,
            &table,
            len,
            picks,
            picks.beside(values)?,
            before,
            after,
        ),
    }?;
    match has_table {
        true => settle_picked::<T, W, _>(target, &sums, &table, picks, before, own, after),
        false => settle_all::<T, W>(&mut target, &sums),
    }
}

/// Of equal indices, one leaves its place in the table. One that is out of range is reported later.
#[fuse(crate = crate)]
fn claim<I: Integer>(table: &[Atomic<u32>], indices: I) {
    let (at, place) = (unchecked(indices, table.len()), coordinate(indices, Axis(..)));
    if at < table.len() {
        table[at].store(place as u32);
    }
}

#[fuse(crate = crate)]
fn scatter_add<T: Element, W: Element + Add<Output = W>, I: Integer>(
    sums: View<Atomic<W>, 3>,
    table: &[u32],
    len: usize,
    indices: I,
    values: T,
    before: Axis,
    after: Axis,
) {
    let (outer, inner) = (coordinate(indices, before), coordinate(indices, after));
    let at = checked(indices, len);
    let place = if table.is_empty() { at } else { table[at] as usize };
    sums[[outer, place, inner]].fetch_add(values.cast());
}

/// The index that has claimed a position adds the sum to it.
#[fuse(crate = crate)]
fn settle_picked<T: Element, W: Element + Add<Output = W>, I: Integer>(
    mut array: ViewMut<T, 3>,
    sums: View<W, 3>,
    table: &[u32],
    indices: I,
    before: Axis,
    own: Axis,
    after: Axis,
) {
    let (outer, inner) = (coordinate(indices, before), coordinate(indices, after));
    let (at, place) = (unchecked(indices, table.len()), coordinate(indices, own));
    if at < table.len() && table[at] as usize == place {
        let total = array[[outer, at, inner]].cast::<W>() + sums[[outer, place, inner]];
        array[[outer, at, inner]] = total.cast();
    }
}

#[fuse(crate = crate)]
fn settle_all<T: Element, W: Element + Add<Output = W>>(array: &mut T, sums: W) {
    *array = ((*array).cast::<W>() + sums).cast();
}
