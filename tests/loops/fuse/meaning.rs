//! A fused function means what its Rust means, although its statements run apart and more than once.

use std::sync::atomic::{AtomicU32, Ordering};

use xp::{Array, Axis, ErrorKind, Launch, Value, array, device, fuse, kernel, reduce};

use crate::common::assert_shows;

#[track_caller]
fn fails(outcome: xp::Result<Array<f32>>, part: &str) {
    assert_shows(&outcome.and_then(|result| result.to_vec()).unwrap_err().to_string(), part);
}

#[test]
fn a_variable_has_one_value_under_every_option() {
    macro_rules! with {
        ($($option:ident)*) => {$({
            #[fuse($option)]
            fn excess(x: f32, scale: f32) -> f32 {
                let v = x * scale;
                v - reduce::min(v, Axis(-1))
            }
            #[kernel($option)]
            fn rest(x: &mut [f32]) {
                let v = x[0] * x[1];
                x[2] = v;
                x[0] = v - x[3];
            }
            assert_eq!(excess(array![3f32, 7.0, 11.0].unwrap(), 0.1).unwrap().to_vec().unwrap()[0], 0.0);
            let mut x = array![3.0, 0.1, 0.0, 3.0 * 0.1f32].unwrap();
            rest(Launch::over(1).block(1), &mut x).unwrap();
            assert_eq!(x.to_vec().unwrap()[0], 0.0);
        })*};
    }
    with!(contract fast_math);
}

#[test]
fn a_check_in_an_unused_let_runs() {
    #[device]
    fn validated(x: f32) -> f32 {
        assert!(x >= 0.0, "{x} is negative");
        x
    }
    #[fuse]
    fn unused(x: f32, at: u8, divisor: i32, table: &[f32]) -> f32 {
        let (_checked, _item, _quotient) = (validated(x), table[at as usize], 1 / divisor);
        x
    }
    let one = array![1f32].unwrap();
    assert_eq!(unused(&one, 0, 1, &one).unwrap().to_vec().unwrap(), [1.0]);
    fails(unused(array![-1f32].unwrap(), 0, 1, &one), "-1 is negative");
    fails(unused(&one, array![0, 1].unwrap(), 1, &one), "index 1 is out of range for length 1");
    fails(unused(&one, 0, 0, &one), "the divisor is zero");
}

#[test]
fn an_unchecked_access_stays_behind_the_check_that_it_relies_on() {
    /// The access runs once for each row, after the reduction, where no assertion would run by itself.
    #[fuse]
    fn named(x: f32, names: &[f32]) -> (f32, f32) {
        let at = reduce::argmax(x, -1) << 40;
        assert!(at < names.len(), "there is no such name");
        // SAFETY: the assertion has checked the index.
        (unsafe { *names.get_unchecked(at) }, *names.get(at + 1).unwrap())
    }
    let names = array![7f32, 8.0].unwrap();
    assert_eq!(named(array![2f32, 1.0].unwrap(), &names).unwrap().1.item().unwrap(), 8.0);
    fails(named(array![1f32, 2.0].unwrap(), &names).map(|both| both.0), "there is no such name");

    #[fuse]
    fn from_constants(x: f32) -> f32 {
        const TABLE: [f32; 2] = [1.0, 2.0];
        let mut root = 0usize;
        while root * root < 1 << 20 {
            root += 1;
        }
        assert!(root << 30 < TABLE.len(), "the table is too short");
        // SAFETY: the assertion has checked the index.
        x / reduce::sum(x * unsafe { *TABLE.get_unchecked(root << 30) }, ..)
    }
    fails(from_constants(&names), "the table is too short");
}

#[test]
fn a_default_that_changes_is_refused() {
    static GAIN: AtomicU32 = AtomicU32::new(2);
    #[derive(Value)]
    struct Gain(f32);
    impl Default for Gain {
        fn default() -> Self {
            Self(GAIN.load(Ordering::Relaxed) as f32)
        }
    }
    #[fuse]
    fn amplified(x: f32) -> f32 {
        x * Gain::default().0
    }
    #[kernel]
    fn amplify(x: &mut [f32]) {
        x[0] *= Gain::default().0;
    }
    let (mut x, launch) = (array![3f32].unwrap(), Launch::over(1).block(1));
    amplify(launch, &mut x).unwrap();
    assert_eq!(amplified(&x).unwrap().to_vec().unwrap(), [12.0]);
    GAIN.store(5, Ordering::Relaxed);
    for refusal in [amplified(&x).unwrap_err(), amplify(launch, &mut x).unwrap_err()] {
        assert_eq!(refusal.kind(), ErrorKind::Definition);
        assert_shows(&refusal.to_string(), "`Gain::default()` does not always give the same value");
    }
}

#[test]
fn a_trait_method_that_rustc_does_not_choose_is_no_obstacle() {
    #[allow(dead_code)]
    trait Rival {
        fn abs(&self) -> f32 {
            -1.0
        }
    }
    impl Rival for f32 {}
    use xp::Float;
    #[fuse]
    fn size(x: f32) -> f32 {
        let undecided = 4.0;
        x.abs() + undecided.sqrt() as f32 + <f32 as Float>::erf(0.0)
    }
    assert_eq!(size(-3.0).unwrap().item().unwrap(), 5.0);
}

#[test]
fn a_trait_of_the_users_is_not_taken_for_a_built_in_method() {
    trait Padded {
        fn len(&self) -> usize {
            5
        }
    }
    impl Padded for [f32; 3] {}
    #[fuse]
    fn by_path(x: f32) -> f32 {
        <[f32; 3]>::len(&[x; 3]) as f32
    }
    fails(by_path(1.0), "device code cannot call a trait's method");
}

#[test]
fn a_change_to_a_range_of_a_constant_is_refused() {
    const TABLE: [f32; 4] = [1.0; 4];
    #[fuse]
    #[allow(const_item_mutation)]
    fn cleared(x: f32) -> f32 {
        TABLE[1..].fill(x);
        TABLE[2]
    }
    fails(cleared(0.0), "this changes a range of a constant");
}

#[test]
fn a_function_of_floats_gives_one_value_wherever_it_is_computed() {
    #[fuse]
    fn excess(x: f32) -> f32 {
        let e = x.exp() + x.sin();
        e - reduce::max(e, Axis(-1))
    }
    for width in [3, 37] {
        let values: Vec<f32> = (0..64 * width).map(|at| (at * 37 % 101) as f32 / 17.0).collect();
        let x = Array::from_slice([64, width], &values).unwrap();
        for row in excess(&x).unwrap().to_vec().unwrap().chunks(width) {
            assert_eq!(row.iter().copied().fold(f32::MIN, f32::max), 0.0);
        }
    }
}

#[test]
fn a_loop_carries_the_reference_that_it_had_before_the_next_was_taken() {
    const ROWS: [[f32; 2]; 4] = [[1., 2.], [3., 4.], [5., 6.], [7., 8.]];
    #[fuse]
    #[allow(clippy::needless_range_loop)]
    fn lagged(n: u32) -> f32 {
        let mut row = &ROWS[0];
        let mut previous: &[f32] = &ROWS[0];
        let mut sum = 0.0;
        for at in 1..n as usize {
            sum += previous[0];
            previous = row;
            row = &ROWS[at];
        }
        sum
    }
    assert_eq!(lagged(array![4u32, 2].unwrap()).unwrap().to_vec().unwrap(), [5.0, 1.0]);
}

#[test]
fn a_reference_to_a_promoted_constant_outlives_its_function() {
    const PAIR: (f32, f32) = (1.0, 2.0);
    #[device]
    fn fields() -> &'static [f32] {
        &[PAIR.0, PAIR.1]
    }
    #[device]
    fn quarters() -> &'static [f32] {
        [1.0 / 4.0, 3.0 / 4.0].as_slice()
    }
    #[fuse]
    fn pick(at: u32) -> f32 {
        let (first, second) = (fields(), quarters());
        first[at as usize] + second[at as usize]
    }
    assert_eq!(pick(array![0u32, 1].unwrap()).unwrap().to_vec().unwrap(), [1.25, 2.75]);
}
