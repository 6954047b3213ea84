struct Solver;

impl Solver {
    #[xp::kernel]
    fn step(&self) {}
}

fn main() {}
