//! The examples' kernels without their bounds checks. Each is safe to launch as its original is in
//! rust.rs: with arrays of the sizes that it is told, and the example's block.

use xp::{device, gpu, kernel};

use crate::rust::matmul::TILE;
use crate::rust::nbody::{BLOCK, Body, Vec3, pull};

type Row = [f32; TILE];

#[device]
unsafe fn at<T>(items: &[T], index: usize) -> &T {
    // SAFETY: see above.
    unsafe { items.get_unchecked(index) }
}

#[device]
unsafe fn at_mut<T>(items: &mut [T], index: usize) -> &mut T {
    // SAFETY: see above.
    unsafe { items.get_unchecked_mut(index) }
}

#[kernel(contract)]
pub unsafe fn saxpy(a: f32, x: &[f32], y: &mut [f32]) {
    let i = gpu::index();
    if i < y.len() {
        // SAFETY: see above.
        unsafe { *at_mut(y, i) += a * at(x, i) }
    }
}

#[kernel(contract)]
pub unsafe fn matmul([rows, inner, columns]: [u32; 3], a: &[f32], b: &[f32], c: &mut [f32]) {
    let a_tile = gpu::shared::<[Row; TILE]>();
    let b_tile = gpu::shared::<[Row; TILE]>();
    let ([x, y, _], [column, row, _]) = (gpu::thread_index(), gpu::position());
    let (row, column, mut sum) = (row as u32, column as u32, 0.0);
    let a_end = if row < rows { (row + 1) * inner } else { 0 };
    let b_end = if column < columns { inner * columns } else { 0 };
    let (mut in_a, mut in_b) = (row * inner + x as u32, y as u32 * columns + column);
    // SAFETY: see above.
    unsafe {
        for _ in 0..inner.div_ceil(TILE as u32) {
            let from_a = if in_a < a_end { *at(a, in_a as usize) } else { 0.0 };
            let from_b = if in_b < b_end { *at(b, in_b as usize) } else { 0.0 };
            (*at_mut(at_mut::<Row>(a_tile, y), x), *at_mut(at_mut::<Row>(b_tile, y), x)) =
                (from_a, from_b);
            gpu::barrier();
            for k in 0..TILE {
                sum += at(at::<Row>(a_tile, y), k) * at(at::<Row>(b_tile, k), x);
            }
            gpu::barrier();
            (in_a, in_b) = (in_a + TILE as u32, in_b + TILE as u32 * columns);
        }
        if row < rows && column < columns {
            *at_mut(c, (row * columns + column) as usize) = sum;
        }
    }
}

#[kernel(contract)]
pub unsafe fn kick(step: f32, bodies: &[Body], velocities: &mut [Vec3]) {
    let (tile, i, me) = (gpu::shared::<[Body; BLOCK]>(), gpu::index(), gpu::thread_index()[0]);
    // SAFETY: see above.
    unsafe {
        let place = if i < bodies.len() { at(bodies, i).place } else { Vec3::default() };
        let mut acceleration = Vec3::default();
        for start in (0..bodies.len()).step_by(BLOCK) {
            *at_mut(tile, me) =
                if start + me < bodies.len() { *at(bodies, start + me) } else { Body::default() };
            gpu::barrier();
            for other in tile.iter() {
                acceleration += pull(place, other);
            }
            gpu::barrier();
        }
        if i < bodies.len() {
            *at_mut(velocities, i) += acceleration * step;
        }
    }
}
