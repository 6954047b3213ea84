//! Special functions, optional arrays, the rows of views, arrays of arrays, generators and C++.

use xp::gpu::random::Generator;
use xp::{Array, Float, View, coordinate, device, fuse};

use super::{between, check, check_one, check_two, draw, values};

#[test]
fn of_the_special_functions() {
    #[fuse(grad(x))]
    fn special(x: f64, which: u8) -> f64 {
        match which {
            0 => (x + 1.5).rsqrt(),
            1 => (4.0 * x).sigmoid(),
            2 => Float::ln_gamma(20.0 * (x + 1.0)),
            3 => Float::ln_gamma(0.4 * x - 2.5),
            _ => x.erf_inv(),
        }
    }
    for which in 0..5 {
        check_one!(special(&between(1, 40, -0.95, 0.95), which));
    }
}

#[test]
fn of_an_optional_argument() {
    #[fuse(grad(x, bias))]
    fn shifted(x: f64, bias: Option<f64>) -> f64 {
        bias.map_or(x, |bias| x + bias * bias).sin()
    }
    let x = draw(1, [3, 4]);
    check_two!(shifted(&x, &draw(2, 4)));
    let (dx, of_nothing) = shifted::grad(&x, None, 1.0).unwrap();
    check(&x, &dx, &Array::ones([3, 4]).unwrap(), |x| shifted(x, None));
    assert_eq!((of_nothing.shape(), values(&of_nothing)), (&[][..], vec![0.0]));
}

#[test]
fn through_the_rows_of_a_view() {
    #[fuse(grad(table, x))]
    fn looked_up(table: View<f64, 2>, x: f64) -> f64 {
        let at = coordinate(x, 0);
        table.row(at % 3).iter().map(|item| (item * x).sin()).sum::<f64>()
            + table.get([at, 1]).map_or(0.0, |item| item * item)
    }
    check_two!(looked_up(&draw(1, [3, 4]), &draw(2, 5)));
}

#[test]
fn of_an_array_of_arrays() {
    #[fuse(grad(point))]
    fn area(point: [f32; 2]) -> f32 {
        point[0] * point[1] * point[1]
    }
    let points = Array::from_vec(vec![[1.0, 2.0], [3.0, 4.0]]).unwrap();
    assert_eq!(area::grad(&points, 1.0).unwrap().to_vec().unwrap(), [[4.0, 4.0], [16.0, 24.0]]);
}

#[test]
fn through_what_a_generator_draws_but_not_its_shape() {
    #[fuse(grad(scale))]
    fn noisy(scale: f64) -> f64 {
        let mut generator = Generator::new(3, coordinate(scale, 0) as u64);
        (scale * generator.gamma(2.0)).sin() + scale * generator.normal_f64()
    }
    #[fuse(grad(shape))]
    fn shaped(shape: f64) -> f64 {
        Generator::new(3, 0).gamma(shape)
    }
    check_one!(noisy(&draw(1, 6)));
    let refusal = shaped::grad(2.0, 1.0).unwrap_err().to_string();
    assert!(refusal.contains("no gradient passes"), "{refusal}");
}

#[test]
fn through_cpp_only_with_a_rule() {
    #[device(cpp = "return x * x * x;")]
    unsafe fn cube(x: f64) -> f64 {
        x * x * x
    }
    #[device]
    unsafe fn slope(x: f64, cotangent: f64) -> f64 {
        3.0 * x * x * cotangent
    }
    #[device(cpp = "return x * x * x;", rule = slope)]
    unsafe fn ruled_cube(x: f64) -> f64 {
        x * x * x
    }
    #[fuse(grad(x))]
    fn bare(x: f64) -> f64 {
        // SAFETY: the C++ only multiplies.
        unsafe { cube(x) }
    }
    #[fuse(grad(x))]
    fn ruled(x: f64) -> f64 {
        // SAFETY: as above.
        unsafe { ruled_cube(x.sin()) }
    }
    check_one!(ruled(&draw(1, 6)));
    let refusal = bare::grad(2.0, 1.0).unwrap_err().to_string();
    assert!(refusal.contains("`cube`") && refusal.contains("give it a rule"), "{refusal}");
}
