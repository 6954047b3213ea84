//! Matrix products on tensor cores. The manual's page on tensor cores has an example.
//!
//! A warp multiplies a [`Left`] factor of 16 rows by a [`Right`] one of 16 columns, and adds the product to a [`Tile`] of 16 by
//! 16. Each of the three is spread over the registers of the warp's lanes. So all 32 lanes make each call together, with the
//! same corner, and a block consists of whole warps. A corner is `[row, column]`.

mod shared;

use std::marker::PhantomData;

pub use shared::{SharedMatrix, wait_for_copies};
use xp_jit_macros::{Value, device};

use super::{block_size, warp};
use crate::{Element, View, ViewMut, bf16, f8e4m3, f8e5m2, f16};

/// Declares functions that are one line of C++ over a header in include/xp/rust/mma.
macro_rules! in_cpp {
    ($($(#[$doc:meta])* fn $name:ident [$($generics:tt)*] ($($params:tt)*) $(-> $result:ty)? = $header:literal: $code:literal;)*) => {$(
        $(#[$doc])*
        #[device(crate = crate, preamble = concat!("#include <xp/rust/mma/", $header, ".cuh>"), cpp = $code)]
        #[track_caller]
        #[allow(clippy::extra_unused_type_parameters, reason = "the C++ uses them")]
        unsafe fn $name<$($generics)*>($($params)*) $(-> $result)? {
            panic!("the functions of `gpu::mma` can be called only in a kernel")
        }
    )*};
}
use in_cpp;

/// A type that tensor cores multiply.
#[diagnostic::on_unimplemented(
    message = "tensor cores do not multiply `{Self}`",
    note = "they take `f16`, `bf16`, `f32`, `i8`, `u8`, `f8e4m3` and `f8e5m2`"
)]
pub trait Factor: Element {
    /// The type in which products are added: `i32` for integers, which wraps, and otherwise `f32`.
    type Total: Element;

    /// The columns of a left factor, and the rows of a right one.
    const DEPTH: usize = 32 / size_of::<Self>();
}

macro_rules! factors {
    ($($($ty:ty),* => $total:ty;)*) => {$($(
        impl Factor for $ty {
            type Total = $total;
        }
    )*)*};
}

factors! { f8e4m3, f8e5m2, f16, bf16, f32 => f32; i8, u8 => i32; }

/// `f16` or `bf16`: a type whose left factor has the shape of a tile.
#[diagnostic::on_unimplemented(
    message = "a tile cannot become a factor of `{Self}` within its lanes",
    note = "that needs `f16` or `bf16`; for another type, go through a `SharedMatrix`"
)]
pub trait Square: Factor {}

impl Square for f16 {}
impl Square for bf16 {}

/// The left factor of a product: 16 rows and [`DEPTH`](Factor::DEPTH) columns.
#[derive(Clone, Copy, Debug, Value)]
#[xp(crate = crate)]
pub struct Left<T> {
    words: [u32; 4],
    items: PhantomData<T>,
}

/// The right factor of a product: [`DEPTH`](Factor::DEPTH) rows and 16 columns.
#[derive(Clone, Copy, Debug, Value)]
#[xp(crate = crate)]
pub struct Right<T> {
    words: [u32; 4],
    items: PhantomData<T>,
}

/// A matrix of 16 by 16 that products are added to.
#[derive(Clone, Copy, Debug, Value)]
#[xp(crate = crate)]
pub struct Tile<T> {
    /// The elements that this lane has: `values[i][j]` lies in the row [`rows()[i]`](rows) and the column
    /// [`columns()[j]`](columns).
    pub values: [[T; 4]; 2],
}

#[device(crate = crate)]
impl<T: Element> Tile<T> {
    /// The tile whose elements `change` makes from this one's, and from the row and the column of each.
    pub fn map(self, mut change: impl FnMut(T, [usize; 2]) -> T) -> Self {
        let (rows, columns) = (rows(), columns());
        let row =
            |i: usize| std::array::from_fn(|j| change(self.values[i][j], [rows[i], columns[j]]));
        Self { values: std::array::from_fn(row) }
    }
}

in_cpp! {
    /// The block has whole warps.
    fn multiply[T: Factor](tile: &mut [[T::Total; 4]; 2], left: [u32; 4], right: [u32; 4]) =
        "product": "rs::mma::add_product<T>(_site, *tile, left, right);";

    /// The block has whole warps.
    fn from_view[T: Factor, const IS_RIGHT: bool](view: View<T, 2>, corner: [usize; 2]) -> [u32; 4] =
        "fragments": "return rs::mma::from_view<T, IS_RIGHT>(_site, view, corner);";

    /// It is sound for all arguments.
    fn to_view[T: Element, To: Element](values: [[T; 4]; 2], view: &mut ViewMut<To, 2>, corner: [usize; 2]) =
        "fragments": "rs::mma::to_view(values, *view, corner);";

    /// It is sound for all arguments.
    fn narrowed[T: Square](values: [[f32; 4]; 2]) -> [u32; 4] = "fragments": "return rs::mma::rounded<T>(values);";

    /// The block has whole warps.
    fn of_other_lane[T: Element](value: T, flip: u32) -> T =
        "fragments": "return rs::gpu::warp::fetch(~0u, value, rs::mma::lane() ^ flip);";
}

#[device(crate = crate)]
#[track_caller]
fn expect_whole_warps() {
    let [x, y, z] = block_size();
    assert!(
        ((x * y * z) as u32).is_multiple_of(warp::SIZE),
        "`gpu::mma` needs a block whose threads are a multiple of 32"
    );
}

/// The two rows of a tile in which this lane has elements.
#[device(crate = crate)]
pub fn rows() -> [usize; 2] {
    let first = (warp::lane() / 4) as usize;
    [first, first + 8]
}

/// The four columns of a tile in which this lane has elements.
#[device(crate = crate)]
pub fn columns() -> [usize; 4] {
    let first = (warp::lane() % 4 * 2) as usize;
    [first, first + 1, first + 8, first + 9]
}

/// A tile that has one value everywhere.
#[device(crate = crate)]
pub fn filled<T: Element>(value: T) -> Tile<T> {
    Tile { values: [[value; 4]; 2] }
}

/// Adds `left` times `right` to a tile. Factors of `f32` are first rounded to TF32, which has 10 bits of fraction.
#[device(crate = crate)]
#[track_caller]
pub fn add_product<T: Factor>(tile: &mut Tile<T::Total>, left: Left<T>, right: Right<T>) {
    expect_whole_warps();
    // SAFETY: that has been checked.
    unsafe { multiply::<T>(&mut tile.values, left.words, right.words) }
}

/// Combines one value from each of the four lanes that share a row of a tile. All four get the same result, if `combine` does
/// not mind the order of its two arguments.
#[device(crate = crate)]
#[track_caller]
pub fn across_row<T: Element>(value: T, combine: impl Fn(T, T) -> T) -> T {
    expect_whole_warps();
    // SAFETY: that has been checked.
    unsafe {
        let of_two = combine(value, of_other_lane(value, 1));
        combine(of_two, of_other_lane(of_two, 2))
    }
}

/// A tile, rounded to be the left factor of another product.
#[device(crate = crate)]
pub fn rounded<T: Square>(tile: Tile<f32>) -> Left<T> {
    // SAFETY: it only converts numbers.
    Left { words: unsafe { narrowed::<T>(tile.values) }, items: PhantomData }
}

/// The left factor that begins at a corner of a view, with zeros where the view ends. A [`SharedMatrix`] is faster.
#[device(crate = crate)]
#[track_caller]
pub fn left<T: Factor>(view: View<T, 2>, corner: [usize; 2]) -> Left<T> {
    expect_whole_warps();
    // SAFETY: that has been checked, and it checks each index.
    Left { words: unsafe { from_view::<T, false>(view, corner) }, items: PhantomData }
}

/// As [`left`], for a right factor.
#[device(crate = crate)]
#[track_caller]
pub fn right<T: Factor>(view: View<T, 2>, corner: [usize; 2]) -> Right<T> {
    expect_whole_warps();
    // SAFETY: that has been checked, and it checks each index.
    Right { words: unsafe { from_view::<T, true>(view, corner) }, items: PhantomData }
}

/// The tile that begins at a corner of a view, converted as by `cast`, with zeros where the view ends.
#[device(crate = crate)]
pub fn load<T: Element, From: Element>(view: View<From, 2>, [top, first]: [usize; 2]) -> Tile<T> {
    filled(T::of(0.0)).map(|zero, [row, column]| {
        view.get([top.saturating_add(row), first.saturating_add(column)])
            .map_or(zero, |&found| found.cast())
    })
}

/// Writes a tile at a corner of a view, converted as by `cast`. What lies beyond the view's ends is left out.
#[device(crate = crate)]
#[track_caller]
pub fn store<T: Element, To: Element>(
    tile: Tile<T>,
    view: &mut ViewMut<To, 2>,
    corner: [usize; 2],
) {
    // SAFETY: it checks each index, and writes through the view's own borrow.
    unsafe { to_view::<T, To>(tile.values, view, corner) }
}
