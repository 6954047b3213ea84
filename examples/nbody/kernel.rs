use xp::{Storable, gpu};

pub const BLOCK: usize = 256;
/// Keeps the force between close bodies finite, and that of a body on itself zero.
const SOFTENING: f32 = 0.01;

#[derive(Clone, Copy, Debug, Default, Storable)]
#[repr(C)]
pub struct Vector {
    pub x: f32,
    pub y: f32,
    pub z: f32,
}

/// The alignment lets a GPU move one in a single instruction.
#[derive(Clone, Copy, Debug, Default, Storable)]
#[repr(C, align(16))]
pub struct Body {
    pub place: Vector,
    pub mass: f32,
}

#[xp::device]
impl Vector {
    pub fn plus(self, by: f32, other: Self) -> Self {
        Self { x: self.x + by * other.x, y: self.y + by * other.y, z: self.z + by * other.z }
    }

    pub fn squared(self) -> f32 {
        self.x * self.x + self.y * self.y + self.z * self.z
    }
}

/// Adds the acceleration that `other` causes at `place`.
#[xp::device]
pub fn pulled(acceleration: Vector, place: Vector, other: Body) -> Vector {
    let gap = other.place.plus(-1.0, place);
    let squared = gap.squared() + SOFTENING;
    acceleration.plus(other.mass / (squared * squared.sqrt()), gap)
}

/// Changes each velocity by the pull of all bodies, which pass through shared memory.
#[xp::kernel(contract)]
pub fn kick(step: f32, bodies: &[Body], velocities: &mut [Vector]) {
    let (tile, i, me) = (gpu::shared::<[Body; BLOCK]>(), gpu::index(), gpu::thread_index()[0]);
    let place = if i < bodies.len() { bodies[i].place } else { Vector::default() };
    let mut acceleration = Vector::default();
    for start in (0..bodies.len()).step_by(BLOCK) {
        tile[me] = if start + me < bodies.len() { bodies[start + me] } else { Body::default() };
        gpu::barrier();
        for other in tile.iter() {
            acceleration = pulled(acceleration, place, *other);
        }
        gpu::barrier();
    }
    if i < bodies.len() {
        velocities[i] = velocities[i].plus(step, acceleration);
    }
}
