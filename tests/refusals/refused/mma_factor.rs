use xp::View;
use xp::gpu::mma;

#[xp::kernel]
fn probe(x: View<f64, 2>) {
    mma::left(x, [0, 0]);
}

fn main() {}
