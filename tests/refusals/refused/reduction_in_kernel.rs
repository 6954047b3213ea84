#[xp::kernel]
fn total(x: &mut [f32], axis: xp::Axis) {
    x[0] = xp::reduce::sum(x[1], axis);
}

fn main() {}
