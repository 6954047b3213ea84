//! Operators and other traits of the user's types, and generic code over them.

use std::cmp::Ordering;
use std::ops::{Add, AddAssign, Index, IndexMut, Mul, Neg, Sub};

#[derive(Clone, Copy, Debug, Default, PartialEq, xp::Value)]
struct Vector<T> {
    x: T,
    y: T,
}

#[xp::device]
impl<T: Add<Output = T>> Add for Vector<T> {
    type Output = Self;

    fn add(self, other: Self) -> Self::Output {
        Self { x: self.x + other.x, y: self.y + other.y }
    }
}

#[xp::device]
impl Sub<&Vector<f32>> for &Vector<f32> {
    type Output = Vector<f32>;

    fn sub(self, other: &Vector<f32>) -> Vector<f32> {
        Vector { x: self.x - other.x, y: self.y - other.y }
    }
}

#[xp::device]
impl Mul<f32> for Vector<f32> {
    type Output = Self;

    fn mul(self, factor: f32) -> Self {
        Self { x: self.x * factor, y: self.y * factor }
    }
}

#[xp::device]
impl Mul<Vector<f32>> for f32 {
    type Output = Vector<f32>;

    fn mul(self, vector: Vector<f32>) -> Vector<f32> {
        Vector { x: vector.y * self, y: vector.x * self }
    }
}

#[xp::device]
impl Neg for Vector<f32> {
    type Output = Self;

    fn neg(self) -> Self {
        self * -1.0
    }
}

#[xp::device]
impl AddAssign for Vector<f32> {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

#[xp::device]
impl<T> Index<usize> for Vector<T> {
    type Output = T;

    fn index(&self, at: usize) -> &T {
        if at == 0 { &self.x } else { &self.y }
    }
}

#[xp::device]
impl<T> IndexMut<usize> for Vector<T> {
    fn index_mut(&mut self, at: usize) -> &mut T {
        if at == 0 { &mut self.x } else { &mut self.y }
    }
}

#[xp::device]
impl From<f32> for Vector<f32> {
    fn from(both: f32) -> Self {
        Self { x: both, y: -both }
    }
}

/// Its equality and order are not those of its field.
#[derive(Clone, Copy, xp::Value)]
struct Hour(i32);

#[xp::device]
impl PartialEq for Hour {
    fn eq(&self, other: &Self) -> bool {
        self.0.rem_euclid(12) == other.0.rem_euclid(12)
    }
}

#[xp::device]
impl PartialOrd for Hour {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.0.rem_euclid(12).partial_cmp(&other.0.rem_euclid(12))
    }
}

#[derive(Clone, PartialEq, PartialOrd, xp::Value)]
struct Version {
    major: i32,
    minor: [i32; 2],
}

#[xp::device]
trait Potential {
    fn at(&self, x: f32) -> f32;

    fn slope(&self, x: f32) -> f32 {
        self.at(x + 0.5) - self.at(x - 0.5)
    }
}

#[derive(Clone, Copy, xp::Value)]
struct Well {
    depth: f32,
}

#[xp::device]
impl Potential for Well {
    fn at(&self, x: f32) -> f32 {
        self.depth * x.abs()
    }
}

#[xp::device]
impl Potential for f32 {
    fn at(&self, x: f32) -> f32 {
        *self * x
    }

    fn slope(&self, _: f32) -> f32 {
        *self
    }
}

/// Its methods have the names of built-in ones, and one takes a closure.
#[xp::device]
pub trait Real: Copy {
    fn abs(self) -> Self;

    fn zero() -> Self;

    fn through(self, function: impl Fn(Self) -> Self) -> Self {
        function(self.abs())
    }
}

#[xp::device]
impl Real for f32 {
    fn abs(self) -> Self {
        f32::abs(self) + 1.0
    }

    fn zero() -> Self {
        0.5
    }
}

#[xp::device]
fn magnitudes<T: Real>(x: T) -> [T; 3] {
    [x.abs(), T::zero(), x.through(|y| y.abs())]
}

#[xp::device]
impl From<Hour> for Vector<f32> {
    fn from(hour: Hour) -> Self {
        Self { x: hour.0 as f32, y: 0.0 }
    }
}

#[derive(Clone, Copy, xp::Value)]
struct Scaled<const BY: u32>(i32);

#[xp::device]
impl<const BY: u32> From<Scaled<BY>> for i64 {
    fn from(scaled: Scaled<BY>) -> Self {
        Self::from(scaled.0) * Self::from(BY)
    }
}

/// It reads one row and writes another.
#[derive(xp::Value)]
struct Buffers {
    front: [i64; 2],
    back: [i64; 2],
}

#[xp::device]
impl Index<()> for Buffers {
    type Output = [i64; 2];

    fn index(&self, (): ()) -> &[i64; 2] {
        &self.front
    }
}

#[xp::device]
impl IndexMut<()> for Buffers {
    fn index_mut(&mut self, (): ()) -> &mut [i64; 2] {
        &mut self.back
    }
}

#[xp::device]
fn descend<P: Potential>(potential: &P, x: f32) -> f32 {
    x - potential.slope(x)
}

#[xp::device]
fn euler<V>(state: V, step: f32, rate: impl Fn(V) -> V) -> V
where
    V: Copy + Add<Output = V> + Mul<f32, Output = V>,
{
    state + rate(state) * step
}

fused_too! {
    fn operators(a: f32, b: f32) -> [f32; 8] {
        let (mut x, v) = (Vector { x: a, y: b }, Vector::from(b));
        let moved = x + v * 0.5;
        let apart = &moved - &x;
        x += 2.0 * -v;
        x[usize::from(a > b)] *= 4.0;
        let whole = Vector { x: 1, y: 2 } + Vector { x: a as i32 / 2, y: 3 };
        let same: Vector<f32> = a.into();
        [moved.x, apart.y, x[0], x[1], whole[0] as f32, same.y, u8::from(same == v).into(), u8::from(v != Vector::default()).into()]
    }

    fn comparisons(a: i32, b: i32) -> [bool; 7] {
        let (early, late) = (Hour(a), Hour(b));
        let old = Version { major: a / 4, minor: [b, a] };
        let mut new = old.clone();
        new.minor[0] = a;
        [early == late, early != late, early < late, early >= late, old == new, old < new, [early, Hour(1)].contains(&late)]
    }

    fn namesakes(a: f32, b: i32) -> [f32; 6] {
        let [generic, zero, twice] = magnitudes(a);
        [a.abs(), <f32 as Real>::abs(a), generic, zero, twice, Vector::from(Hour(b)).x]
    }

    fn the_impl_that_rustc_chooses(a: i32, b: i32) -> [i64; 3] {
        let both = [Scaled::<2>(a).into(), i64::from(Scaled::<3>(b))];
        let mut buffers = Buffers { front: [a, b].map(i64::from), back: both };
        buffers[()].swap(0, 1);
        [buffers[()].iter().fold(0, |all, one| 2 * all + one), buffers.back[0], buffers.back[1]]
    }

    fn own_traits(a: f32, b: f32) -> [f32; 7] {
        let well = Well { depth: a };
        let turned = euler(Vector { x: a, y: b }, 0.25, |at| 1.0 * at);
        [well.at(b), well.slope(b), a.slope(b), descend(&well, b), descend(&a, b), turned.y, euler(a, 0.25, |at| -at)]
    }
}
