//! Sample kernels. The stored text has their line numbers, so new ones go at the end.

use xp::{Atomic, Complex32, Float, View, ViewMut, device, gpu, kernel};

#[kernel]
pub fn saxpy(a: f32, x: &[f32], y: &mut [f32]) {
    let i = gpu::index();
    if i < y.len() {
        y[i] += a * x[i];
    }
}

#[kernel(contract)]
pub fn contracted(a: f32, y: &mut [f32]) {
    let twice_used = a * y[1];
    y[0] = a * y[0] - twice_used + twice_used.sqrt();
}

#[kernel]
pub fn strided(y: &mut [u32]) {
    for i in gpu::grid_stride(y.len()) {
        y[i] = i as u32;
    }
}

#[kernel]
pub fn transpose(x: View<f64, 2>, mut y: ViewMut<f64, 2>) {
    let [row, column, _] = gpu::position();
    y[[column, row]] = x[[row, column]];
}

#[device]
fn lerp<T: Float>(from: T, to: T, share: T) -> T {
    from + share * (to - from)
}

#[kernel]
pub fn generic(x: &mut [f32], h: &mut [xp::f16]) {
    x[0] = lerp(x[0], 2.0, 0.5);
    h[0] = lerp(h[0], h[1], h[2]);
}

#[kernel]
pub fn labels(n: i32, y: &mut [i32]) {
    'rows: for row in 0..n {
        let mut column = 0;
        while column < row {
            column += 1;
            if row % column == 1 {
                continue 'rows;
            } else if row * column > 99 {
                break 'rows;
            }
        }
        y[0] += column;
    }
}

#[kernel]
pub fn patterns(at: usize, x: &[i8], y: &mut [i8]) {
    y[0] = match x.get(at) {
        Some(0 | 1) => 1,
        Some(&n) if n < 0 => -n,
        _ => return,
    };
}

#[kernel]
pub fn tile_sum(x: &[f32], total: &[Atomic<f32>]) {
    let tile = gpu::shared::<[f32; 64]>();
    tile[gpu::thread_index()[0]] = x[gpu::index()];
    gpu::barrier();
    total[0].fetch_add(gpu::warp::sum(tile[63]));
}

#[derive(Clone, Copy, xp::Storable)]
#[repr(C)]
pub struct Body {
    at: [f32; 2],
    mass: f32,
}

#[device]
impl Body {
    fn shift(&mut self, by: f32) {
        self.at[0] += by / self.mass;
    }
}

#[kernel]
pub fn methods(bodies: &mut [Body]) {
    bodies[0].shift(2.0);
}

const PRIMES: [u8; 4] = [2, 3, 5, 7];

#[kernel]
pub fn table(at: usize, y: &mut [u8]) {
    y[0] = PRIMES[at].pow(2);
}

#[kernel]
pub fn zipped(x: &[f32], y: &mut [f32]) {
    for (to, from) in y.iter_mut().zip(x.iter().rev()) {
        *to = *from;
    }
}

#[kernel]
pub fn messages(n: u32, z: Complex32) {
    assert!(n > 0, "{n} is too small");
    println!("{}", z * z);
}
