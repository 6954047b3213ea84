use std::ops::{Add, AddAssign, Mul, Sub};

use xp::{Storable, gpu};

pub const BLOCK: usize = 256;
/// Keeps the force between close bodies finite, and that of a body on itself zero.
const SOFTENING: f32 = 0.01;

#[derive(Clone, Copy, Debug, Default, Storable)]
#[repr(C)]
pub struct Vec3 {
    pub x: f32,
    pub y: f32,
    pub z: f32,
}

/// The alignment lets a GPU move one in a single instruction.
#[derive(Clone, Copy, Debug, Default, Storable)]
#[repr(C, align(16))]
pub struct Body {
    pub place: Vec3,
    pub mass: f32,
}

#[xp::device]
impl Vec3 {
    pub fn squared(self) -> f32 {
        self.x * self.x + self.y * self.y + self.z * self.z
    }
}

#[xp::device]
impl Add for Vec3 {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { x: self.x + other.x, y: self.y + other.y, z: self.z + other.z }
    }
}

#[xp::device]
impl AddAssign for Vec3 {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

#[xp::device]
impl Sub for Vec3 {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { x: self.x - other.x, y: self.y - other.y, z: self.z - other.z }
    }
}

#[xp::device]
impl Mul<f32> for Vec3 {
    type Output = Self;

    fn mul(self, factor: f32) -> Self {
        Self { x: self.x * factor, y: self.y * factor, z: self.z * factor }
    }
}

/// The acceleration that `other` causes at `place`.
#[xp::device]
pub fn pull(place: Vec3, other: &Body) -> Vec3 {
    let gap = other.place - place;
    let squared = gap.squared() + SOFTENING;
    gap * (other.mass / (squared * squared.sqrt()))
}

/// Changes each velocity by the pull of all bodies, which pass through shared memory.
#[xp::kernel(contract)]
pub fn kick(step: f32, bodies: &[Body], velocities: &mut [Vec3]) {
    let (tile, i, me) = (gpu::shared::<[Body; BLOCK]>(), gpu::index(), gpu::thread_index()[0]);
    let place = bodies.get(i).map_or(Vec3::default(), |body| body.place);
    let mut acceleration = Vec3::default();
    for start in (0..bodies.len()).step_by(BLOCK) {
        tile[me] = bodies.get(start + me).copied().unwrap_or(Body::default());
        gpu::barrier();
        acceleration =
            tile.iter().map(|other| pull(place, other)).fold(acceleration, |sum, one| sum + one);
        gpu::barrier();
    }
    if i < bodies.len() {
        velocities[i] += acceleration * step;
    }
}
