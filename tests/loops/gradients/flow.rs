//! Branches, loops, arrays, structs and calls.

use xp::{Array, Float, Storable, Value, device, fuse, reduce};

use super::{between, check_one, check_two, draw, values};
use crate::common::array;

#[test]
fn the_side_that_is_not_taken_gives_nothing() {
    #[fuse(grad(x, w))]
    fn guarded(x: f64, w: f64) -> f64 {
        let early = (x * w).ln();
        let inside = if x > 0.0 { (x * w).sqrt() } else { x };
        inside + if x > 0.0 { early } else { 0.0 }
    }
    let (dx, dw) = guarded::grad(array(&[4.0, 0.0, -1.0]), 1.0, 1.0).unwrap();
    assert_eq!((values(&dx), values(&dw)), (vec![0.5, 1.0, 1.0], vec![2.0]));

    #[fuse(grad(x))]
    fn direction(x: f64) -> f64 {
        let length = reduce::sum(x * x, -1).sqrt();
        if length > 0.0 { x / length } else { 0.0 }
    }
    let x = xp::array![[0.0, 0.0], [0.0, 2.0]].unwrap();
    assert_eq!(values(&direction::grad(&x, 1.0).unwrap()), [0.0, 0.0, 0.5, 0.0]);
}

#[test]
fn a_zero_from_the_side_that_is_taken_still_counts() {
    #[fuse(grad(x))]
    fn squared_root(x: f64) -> f64 {
        let root = x.sqrt();
        if x >= 0.0 { root * root } else { 0.0 }
    }
    let dx = values(&squared_root::grad(array(&[0.0, -1.0, 4.0]), 1.0).unwrap());
    assert!(dx[0].is_nan() && dx[1..] == [0.0, 1.0], "{dx:?}");
}

#[test]
fn a_loop_that_only_adds_keeps_no_states() {
    #[fuse(grad(x, w))]
    fn series(x: f64, w: f64, count: u32) -> f64 {
        let (mut sum, mut other) = (x * w, 1.5);
        for k in 0..count {
            if k % 3 == 1 {
                continue;
            }
            let term = (x * k as f64).sin() * w;
            if term > 0.6 {
                return sum * other;
            }
            sum += term;
            for j in 0..k {
                other -= x / (1 + j) as f64;
            }
        }
        sum.sin() + other
    }
    let (x, w, counts) = (draw(1, [3, 4]), draw(2, 4), xp::array![[0u32], [5], [40]].unwrap());
    check_two!(series(&x, &w, &counts));
    let sources = series::grad_plan(&x, &w, &counts, 1.0).unwrap().sources().unwrap();
    assert!(sources.iter().all(|source| !source.contains("rs::Array")));
}

#[test]
fn loops_of_any_length_are_gone_through_backwards() {
    #[fuse(grad(start, stiffness))]
    fn swing(start: f64, stiffness: f64, steps: u32) -> f64 {
        let (mut angle, mut speed, step) = (start, 0.1, 3.0 / (steps + 1) as f64);
        for _ in 0..steps {
            speed -= step * stiffness * angle.sin();
            angle += step * speed;
        }
        angle
    }
    // The lengths lie on both sides of where the checkpoints change their spacing.
    let steps = array(&[0u32, 1, 2, 32, 33, 34, 35, 528, 529, 530, 531, 1100, 5000]);
    check_two!(swing(&draw(1, 13), &between(2, [], 1.0, 2.0), &steps));
}

#[test]
fn a_variable_may_grow_in_a_loop() {
    #[fuse(grad(start, rate))]
    fn decay(start: f64, rate: f64, rounds: u32) -> f64 {
        let (mut level, mut drift) = (start, start);
        for _ in 0..rounds {
            level -= 0.1 * rate * level;
        }
        for _ in 0..rounds {
            drift += rate;
        }
        level + drift
    }
    check_two!(decay(&draw(1, []), &draw(2, 2), 5));
}

#[test]
fn constant_loops_may_break_and_nest() {
    #[fuse(grad(x, w))]
    fn short(x: f64, w: f64) -> f64 {
        let mut value = x;
        for _ in 0..6 {
            value = value * w + 0.3;
            if value > 0.5 {
                break;
            }
        }
        value
    }
    #[fuse(grad(x, w))]
    fn long(x: f64, w: f64) -> f64 {
        let (mut a, mut b, mut best) = (x, w, -9.0f64);
        'outer: for i in 0..40 {
            for j in 0..20 {
                if (i + j) % 7 == 3 {
                    continue;
                }
                (a, b) = (b + 0.01 * (a * w).sin(), a);
                if a > 1.1 {
                    break 'outer;
                }
            }
            best = best.max(a * x);
        }
        a * b + best
    }
    let (x, w) = (draw(1, [3, 4]), draw(2, 4));
    check_two!(short(&x, &w));
    check_two!(long(&x, &w));
}

#[test]
fn a_loop_may_run_until_it_converges() {
    #[fuse(grad(x))]
    fn root(x: f64) -> f64 {
        let mut guess = x;
        while (guess * guess - x).abs() > 1e-14 * x {
            guess = 0.5 * (guess + x / guess);
        }
        guess
    }
    let dx = values(&root::grad(array(&[4.0, 1e12, 0.25]), 1.0).unwrap());
    assert!(dx.iter().zip([0.25, 5e-7, 1.0]).all(|(found, own)| (found / own - 1.0).abs() < 1e-12));
}

#[test]
fn arrays_may_be_indexed_by_values() {
    #[fuse(grad(x))]
    fn shuffled(x: f64, key: u32) -> f64 {
        let mut items = [0.5; 20];
        for k in 0..key as usize {
            items[k * 7 % 20] += items[k * 3 % 20] * x;
        }
        let powers = [x, x * x, x.sin(), x.cos(), x.exp()];
        items[key as usize % 20] * powers[key as usize % 5]
    }
    check_one!(shuffled(&draw(1, 5), &array(&[0u32, 1, 7, 23, 44])));
}

#[derive(Clone, Copy, Debug, PartialEq, Storable)]
#[repr(C)]
struct Spring {
    stiffness: f64,
    count: u64,
    ends: [f64; 2],
}

#[derive(Clone, Copy, Value)]
struct Pair<T> {
    first: T,
    second: T,
}

#[device]
fn turn<T: Float>(pair: &mut Pair<T>, angle: T) {
    let (sin, cos) = angle.sin_cos();
    *pair = Pair {
        first: pair.first * cos - pair.second * sin,
        second: pair.first * sin + pair.second * cos,
    };
}

#[test]
fn helpers_and_fused_callees_are_seen_through() {
    #[fuse]
    fn centred<T: Float>(x: T) -> T {
        x - reduce::mean(x, -1)
    }
    #[fuse(grad(x, angle))]
    fn turned<T: Float>(x: T, angle: T) -> T {
        let mut pair = Pair { first: centred(x), second: angle };
        turn(&mut pair, angle);
        pair.first * pair.second
    }
    check_two!(turned(&draw(1, [3, 4]), &draw(2, [3, 1])));
}

#[test]
fn a_struct_has_a_struct_as_its_gradient() {
    #[fuse(grad(spring))]
    fn stretched(spring: Spring, by: f64) -> Spring {
        let stiffness = spring.stiffness * spring.count as f64 * by;
        Spring { stiffness, count: 0, ends: [spring.ends[1], spring.ends[1] * by] }
    }
    let spring = Spring { stiffness: 2.0, count: 3, ends: [4.0, 5.0] };
    let cotangent = Spring { stiffness: 1.0, count: 9, ends: [10.0, 100.0] };
    let by = array(&[1.0, 2.0]);
    let expected = Spring { stiffness: 9.0, count: 0, ends: [0.0, 320.0] };
    assert_eq!(stretched::grad(spring, &by, cotangent).unwrap().item().unwrap(), expected);

    let mut total = Array::from_slice([], &[spring]).unwrap();
    stretched::grad_add_into(spring, &by, cotangent, &mut total).unwrap();
    assert_eq!(total.item().unwrap(), Spring { stiffness: 11.0, count: 3, ends: [4.0, 325.0] });
}
