use xp::gpu;

#[xp::kernel(contract)]
pub fn saxpy(a: f32, x: &[f32], y: &mut [f32]) {
    let i = gpu::index();
    if i < y.len() {
        y[i] += a * x[i];
    }
}
