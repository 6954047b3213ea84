#[xp::kernel]
fn probe(x: xp::View<f32, 1>) {
    x.row(0);
}

fn main() {}
