//! Tuples, arrays, structs, references, constants and generics.
#![allow(clippy::all, const_item_mutation, reason = "odd code is the point")]

use xp::gpu::random;
use xp::{Element, Float, Storable, Value, device};

#[derive(Clone, Copy, Debug, Default, Storable)]
#[repr(C)]
pub struct Point {
    x: i32,
    y: i32,
}

#[device]
impl Point {
    const ORIGIN: Self = Self { x: 0, y: 0 };

    fn new(x: i32, y: i32) -> Self {
        Self { x, y }
    }

    fn dot(self, other: Self) -> i32 {
        self.x * other.x + self.y * other.y
    }

    fn turn(&mut self) -> &mut Self {
        *self = Self::new(-self.y, self.x);
        self
    }

    fn max(&self) -> &i32 {
        if self.x > self.y { &self.x } else { &self.y }
    }

    fn shift(&mut self, by: i32) {
        self.x += by;
    }
}

#[derive(Clone, Copy, Value)]
pub struct Meters(i64, bool);

#[derive(Value)]
pub struct Window<'a, T> {
    items: &'a [T],
    class: (u8, Point),
}

#[device]
impl<T: Element> Window<'_, T> {
    fn last(&self) -> T {
        self.items[self.items.len() - 1]
    }
}

#[device]
fn swap<T: Copy>(a: &mut T, b: &mut T) {
    (*a, *b) = (*b, *a);
}

#[device]
fn total(items: &[i32]) -> i32 {
    let mut sum = 0;
    for item in items {
        sum = sum * 3 + item;
    }
    sum
}

#[device]
fn larger<'a>(a: &'a mut i32, b: &'a mut i32) -> &'a mut i32 {
    if *a > *b { a } else { b }
}

#[device]
fn horner<T: Float, const N: usize>(coefficients: [T; N], x: T) -> T {
    let mut sum = T::default();
    for coefficient in coefficients {
        sum = sum * x + coefficient;
    }
    sum
}

#[device]
fn convert<From, To>(value: From) -> To
where
    From: Element,
    To: Element,
{
    value.cast()
}

#[device]
fn multiple<const BY: i32, const NEGATE: bool>(x: i32) -> i32 {
    if NEGATE { -x * BY } else { x * BY }
}

#[device]
#[inline(never)]
fn split((a, Point { x, .. }): (i32, Point), [b, _]: [i32; 2]) -> (i32, i32) {
    (a + x, b)
}

/// # Safety
///
/// `at` is within `items`.
#[device]
unsafe fn bump(items: &mut [i32], at: usize) {
    // SAFETY: the caller promises it.
    unsafe { *items.get_unchecked_mut(at) += *items.get_unchecked(0) }
}

#[device]
fn promoted(which: bool) -> (&'static [i32], &'static Point) {
    (if which { &[10, 20, 30] } else { PRIMES.split_at(1).1 }, &Point { x: -4, y: 2 * 3 })
}

macro_rules! plus_a_hundred {
    ($name:ident, |$x:ident| $given:expr) => {
        #[device]
        fn $name($x: i32) -> i32 {
            let t = 100;
            $given * 2 + t
        }
    };
}
plus_a_hundred!(hygienic, |t| t + 1);

mod elsewhere {
    const SECRET: i32 = 17;

    #[xp::device]
    fn total(x: i32) -> i32 {
        x + SECRET
    }

    #[xp::device]
    pub fn twice(x: i32) -> i32 {
        total(total(x))
    }
}
use elsewhere::twice as again;

const SQUARES: [u16; 20] = {
    let (mut table, mut k) = ([0; 20], 0);
    while k < 20 {
        table[k] = (k * k) as u16;
        k += 1;
    }
    table
};
const PRIMES: &[i32] = &[2, 3, 5, 7];
const CORNER: (Point, [f32; 2], Option<u8>) =
    (Point { x: -3, y: 4 }, [0.5, f32::INFINITY], Some(9));
static OFFSET: i64 = i64::MIN;

fused_too! {
    fn tuples(a: i32, b: u8) -> [i32; 5] {
        let mut pair = (a, (b, true));
        let copy = pair;
        pair.1.0 += 1;
        let (x, (y, _)) = pair;
        let order = ((a, b) < (7, 8)) as i32 + 2 * (copy == pair) as i32 + 4 * ((0.5, f32::NAN) <= (0.5, 1.0)) as i32;
        let (first, second) = split((a, Point::new(1, 2)), [b as i32, 0]);
        let nothing = ();
        [x + y as i32, copy.1.0 as i32, order, first - second, (nothing == ()) as i32]
    }

    fn arrays_are_values(a: i32, b: u8) -> [i32; 6] {
        let mut grid = [[a; 3]; 2];
        let before = grid;
        grid[b as usize % 2][b as usize % 3] += 5;
        grid[0].swap(0, 2);
        let [top, bottom] = grid;
        [grid[0], grid[1]] = [bottom, top];
        let order = (before == grid) as i32 + 2 * (top < bottom) as i32;
        [total(&top), total(&grid[0]), total(&before[1]), order, [7, 8, 9][b as usize % 3], grid.len() as i32]
    }

    fn slices(a: i32, b: u8) -> [i32; 8] {
        let (mut items, cut) = ([a, 1, 2, 3, 4, 5], b as usize % 6);
        let (left, right) = items.split_at_mut(cut);
        right[0] += left.len() as i32;
        left.fill(9);
        items[4..].copy_from_slice(&[b as i32, 7]);
        let view: &[i32] = if a > 0 { &items } else { &[1, 2] };
        let seen = total(view);
        let shape = match &items[cut..] {
            [] => 0,
            [only] => *only,
            [first, second, ..] => first - second,
        };
        // SAFETY: `cut` is below 6.
        unsafe { bump(&mut items[..], cut) };
        [
            total(&items[1..cut + 1]), total(&items[..=cut]), total(&items[cut..][..1]), shape,
            items.get(b as usize).copied().unwrap_or(-1), items[cut..cut].is_empty() as i32, seen, total(items.as_slice()),
        ]
    }

    fn iterators(a: i32, b: i32) -> [i32; 4] {
        let (mut items, mut sums) = ([a, b, 3, 4], [0; 4]);
        for item in &mut items { *item += 1; }
        for (k, item) in items.iter_mut().rev().enumerate() { *item *= k as i32; }
        for (&x, y) in items.iter().zip([5, 6, 7]) { sums[0] += x * y; }
        for x in items.iter().copied().step_by(2).rev() { sums[1] = sums[1] * 3 + x; }
        for (x, y) in &[(a, 1), (b, 2)] { sums[2] += x * y; }
        for x in items { items[3] += 1; sums[3] += x; }
        sums
    }

    fn structs(a: i32, b: i32) -> [i32; 6] {
        let mut order = 0;
        let mut p = Point { y: { order += 1; a }, x: order * b };
        let q = Point { x: p.y, ..p };
        p.y = q.x - 1;
        let Point { x, y: renamed } = p;
        let length = Meters(a as i64 * 3, b > 0);
        let Meters(value, _) = length;
        let window = Window { items: &[a, b], class: (2, q) };
        let quadrant = match p { Point { x: 0, .. } => 0, Point { y: 0.., .. } => 1, _ => 2 };
        [x, renamed, value as i32 + length.1 as i32, window.last() + window.class.1.y, quadrant, Point::default().x]
    }

    fn methods(a: i32, b: i32) -> [i32; 6] {
        let mut p = Point::new(a, b);
        let before = p.dot({ p.x += 1; p });
        p.turn().turn().x += 2;
        p.shift(p.dot(Point::new(0, 1)));
        let mut many = [p; 2];
        many[1].turn();
        [before, p.x, *p.max(), *Point::max(&many[1]), *Point::new(b, 5).max(), (&&p).dot(Point::ORIGIN)]
    }

    fn references(a: i32, b: i32) -> [i32; 5] {
        let (mut x, mut y) = (a, b);
        swap(&mut x, &mut y);
        *larger(&mut x, &mut y) -= 5;
        let mut chosen = &mut x;
        *chosen += 1;
        if a > b { chosen = &mut y; }
        let again = &mut *chosen;
        *again *= 2;
        let lasting = if a > 3 { &(a + 1) } else { &7 };
        let deep = &&&a;
        let coerced: &i32 = deep;
        [x, y, lasting + 1, ***deep + coerced, (&a < &b) as i32 + deep.signum()]
    }

    fn constants(a: u8, b: i32) -> [i64; 8] {
        use std::f32::consts::E;
        const SCALE: i64 = 3;
        let inner = {
            const SCALE: i64 = i64::MAX / 2;
            SCALE
        };
        let mut copy = SQUARES;
        copy[1] = 99;
        [
            SQUARES[a as usize % SQUARES.len()] as i64 * SCALE, inner, total(PRIMES) as i64, (CORNER.0.x * b) as i64,
            (CORNER.1[a as usize % 2] * E) as i64 + CORNER.2.unwrap() as i64, OFFSET,
            (copy[1] + SQUARES[1]) as i64, const { 1 << 40 } + size_of::<Point>() as i64,
        ]
    }

    fn references_to_constants(a: u8, b: bool) -> [i32; 6] {
        let (items, point) = promoted(b);
        let squares = if b { SQUARES.as_slice() } else { [7, 8, 9].as_slice() };
        let larger = if b { CORNER.0.max() } else { Point::ORIGIN.max() };
        Point::ORIGIN.shift(5);
        SQUARES.swap(1, 2);
        let part = items.get(a as usize..2).unwrap_or(&[4]);
        [total(items), point.x * point.y, (squares[2] + SQUARES[1]) as i32, *larger, Point::ORIGIN.x, total(part)]
    }

    fn macros_keep_their_names_apart(a: i32, _b: bool) -> [i32; 1] {
        [hygienic(a)]
    }

    fn generics(a: f32, b: f64) -> [f64; 6] {
        let (mut x, mut y) = ((a, 1u8), (2.0, 2));
        swap(&mut x, &mut y);
        let narrowed: i8 = convert(b);
        [
            horner([1.0, -2.0, 0.5], a).into(), horner([b; 2], b), narrowed.into(), convert::<_, f64>(y.0),
            multiple::<3, true>(a as i32).into(), multiple::<{ 2 + 2 }, false>(x.1.into()).into(),
        ]
    }

    fn other_modules(a: i32, _b: bool) -> [i32; 3] {
        [elsewhere::twice(a), again(1), total(&[a, a])]
    }

    fn random_bits(a: u64, b: u64) -> [f64; 4] {
        let [first, _, _, last] = random::bits(a, b);
        [first.into(), last.into(), random::uniform(a, b).into(), random::uniform_f64(a, b)]
    }

    fn random_normals(a: u64, b: u64) -> [f64; 2] ~ 1e-6 => {
        [random::normal(a, b).into(), random::normal_f64(a, b)]
    }
}
