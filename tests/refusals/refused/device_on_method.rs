struct Solver;

impl Solver {
    #[xp::device]
    fn step(&self) {}
}

fn main() {}
