//! Each schedule of each engine, with a call that is known to reach it.

use xp::{ArgSpec, Atomic, Axis, Boundary, DType, neighbour, reduce, running};

use crate::common::{assert_shows, kernel};
use crate::compiled::{Gpus, Test, named};

pub const TESTS: &[Test] =
    named![elementwise_schedules, reduction_schedules, row_schedules, scan_schedules];

fn array<const RANK: usize>(shape: [usize; RANK]) -> ArgSpec {
    ArgSpec::array(DType::F32, shape).unwrap()
}

/// Compiles a plan, one of whose sources must include the schedule's header.
macro_rules! reach {
    ($gpus:expr, $schedule:literal, $plan:expr) => {{
        let plan = $plan.unwrap().on($gpus.or("sm_90")).unwrap();
        assert_shows(&plan.sources().unwrap().concat(), concat!("<xp/", $schedule, ".cuh>"));
        plan.compile().unwrap().iter().for_each(|binary| $gpus.expect(binary));
    }};
}

#[xp::fuse]
fn distance(x: f32, y: f32) -> f32 {
    reduce::sum((x - y) * (x - y), -1)
}

fn elementwise_schedules(gpus: Gpus) {
    #[xp::fuse]
    fn add(x: f32, y: f32) -> f32 {
        x + y
    }

    #[xp::fuse]
    fn slope(x: f32) -> f32 {
        neighbour(x, 0, 1, Boundary::Nearest) - neighbour(x, 1, -1, Boundary::Nearest)
    }

    #[xp::fuse]
    fn histogram(x: f32, bins: &[Atomic<f32>]) {
        bins[x as usize].fetch_add(x);
    }

    let square = array([2048, 2048]);
    let transposed = ArgSpec::view(DType::F32, [2048, 2048], [1, 2048], 0).unwrap();
    reach!(gpus, "map/single", add::plan(&array([8]), &array([8])));
    reach!(gpus, "map/lanes", add::plan(&square, &square));
    reach!(gpus, "map/tiles", add::plan(&square, &transposed));
    reach!(gpus, "map/shifts", slope::plan(&square));
    reach!(gpus, "map/pairs", distance::plan(&array([2048, 1, 3]), &array([2048, 3])));
    reach!(gpus, "map/sweeps", histogram::plan(&square, &array([256])));

    let (seeing, specs) = (kernel("T x", "T y", "y = x + threadIdx.x"), [square]);
    assert_shows(&seeing.source(gpus.or("sm_90"), &specs).unwrap(), "<xp/map/plain.cuh>");
    gpus.expect(&seeing.compile(gpus.or("sm_90"), &specs).unwrap());
}

fn reduction_schedules(gpus: Gpus) {
    #[xp::fuse]
    fn looked_up(x: u8, table: &[f32]) -> f32 {
        reduce::sum(table[x as usize], 0)
    }

    #[xp::fuse]
    fn brightest(x: u8) -> u8 {
        reduce::max(x, 0)
    }

    #[xp::fuse]
    fn nearest(x: f32, y: f32) -> f32 {
        reduce::min(distance(x, y), -2)
    }

    let bytes = |channels| ArgSpec::array(DType::U8, [1 << 22, channels]).unwrap();
    reach!(gpus, "reduce/teams", looked_up::plan(&bytes(1), &array([100])));
    reach!(gpus, "reduce/pixels", brightest::plan(&bytes(3)));
    reach!(gpus, "reduce/pairs", nearest::plan(&array([2048, 1, 3]), &array([2048, 3])));
}

fn row_schedules(gpus: Gpus) {
    #[xp::fuse]
    fn softmax(x: f32) -> f32 {
        let e = (x - reduce::max(x, -1)).exp();
        e / reduce::sum(e, -1)
    }

    reach!(gpus, "rows/held", softmax::plan(&array([4096, 1024])));
    reach!(gpus, "rows/sheets", softmax::plan(&array([1 << 20, 7])));
    reach!(gpus, "rows/staged", softmax::plan(&array([4096, 50_257])));
}

fn scan_schedules(gpus: Gpus) {
    #[xp::fuse]
    fn totals(x: f32, axis: Axis) -> f32 {
        running::sum(x, axis)
    }

    reach!(gpus, "scan/tiles", totals::plan(&array([1 << 22]), Axis(0)));
    reach!(gpus, "scan/tiles", totals::plan(&array([1 << 16, 100]), Axis(0)));
    reach!(gpus, "scan/columns", totals::plan(&array([8, 1 << 16]), Axis(0)));
}
