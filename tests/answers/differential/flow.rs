//! Bindings, branches, loops, patterns, and the order of evaluation.
#![allow(clippy::all, unused_assignments, unreachable_code, reason = "odd code is the point")]

use xp::device;

#[device]
fn next(counter: &mut i32) -> i32 {
    *counter += 1;
    *counter
}

#[device]
fn digits(a: i32, b: i32, c: i32) -> i32 {
    100 * a + 10 * b + c
}

#[device]
fn first_factor(n: u8) -> u8 {
    if n < 2 {
        return 0;
    }
    for k in 2..n {
        if n % k == 0 {
            return k;
        }
    }
    n
}

#[device]
fn halve(n: i32) -> Option<i32> {
    if n % 2 == 0 { Some(n / 2) } else { None }
}

const LIMIT: i32 = 31;

fused_too! {
    // Each literal's type is decided far from it, some of them backwards.
    fn inference(a: u8, b: i64) -> [i64; 8] {
        let mut total = 0;
        let step = 200;
        let table = [1, 2, 250];
        let late;
        for k in 0..3 {
            total += step + table[k];
        }
        late = 1 << 7;
        let shifted = 1 << 40;
        let default = 1 << 31;
        let widened = a.into();
        let pair = (if a > 9 { 100 } else { 27 }, 3);
        let narrow: i8 = pair.0 * pair.1;
        [(total + a).into(), (late + a) as i64, shifted ^ b, default as i64, widened, narrow.into(), 4_294_967_296 as i64, !0 as u16 as i64]
    }

    fn shadowing(a: i32, b: u8) -> [i64; 4] {
        let x = a;
        let inner = {
            let x = x as i64 * 2;
            let x = x + 1;
            x
        };
        let (x, y) = (b, x);
        let x_2 = x / 2;
        let x = x > 100;
        [inner, y as i64, x as i64, x_2 as i64]
    }

    fn names_of_cpp(a: i32, b: i32) -> [i32; 3] {
        #[allow(non_snake_case)]
        let (float, NULL, M_PI, r#struct, _xp, größe, min, f32, new_, new) = (a, b, 1, 2, 3, 4, 5, 6, 7, 8);
        [float - NULL + M_PI, r#struct * _xp + größe, min.min(f32) * new_ - new]
    }

    fn branches_as_values(a: i32, b: i32) -> [i32; 4] {
        let sign = if a < 0 { -1 } else if a == 0 { 0 } else { 1 };
        let nested = 1 + if a > b { if b > 0 { a } else { b } } else { let c = a ^ b; c / 2 } * 3;
        let deferred;
        if a & 1 == 1 { deferred = b } else { deferred = !b }
        [sign, nested, deferred, if { let odd = b % 2; odd != 0 } { 7 } else { 8 }]
    }

    fn integer_patterns(a: i32, b: u8) -> [i32; 3] {
        let first = match a {
            i32::MIN => 1,
            -7 | -2 | 0 => 2,
            ..0 => 3,
            n @ 1..=9 if n % 2 == 1 => n * 10,
            LIMIT => 5,
            1..64 => 6,
            n => n / 3,
        };
        let second = match b {
            b'A' => 1,
            200.. => 2,
            _ if a > 0 => 3,
            0..=199 => 4,
        };
        [first, second, matches!(b, 7 | 8 | 60..=70 if a != 1) as i32]
    }

    fn nested_patterns(a: i8, b: bool) -> [i8; 3] {
        let first = match (a, b, [a / 2, 1]) {
            (0, true, _) => 1,
            (-128 | 127, false, ..) => 2,
            (x, _, [4, y]) => x + y,
            (_, flag, [half, ..]) => half + flag as i8,
        };
        let pair = (a, (3, 4));
        let (x, (y, _)) = &pair;
        let &(z, _) = &pair;
        [first, *x + *y, z]
    }

    fn options(a: i32, b: i32) -> [i32; 6] {
        let both = match (halve(a), halve(b)) {
            (Some(0), _) => -1,
            (Some(x), Some(y)) => x - y,
            (None, Some(y)) => y,
            (_, None) => -2,
        };
        let (mut rest, mut twos) = (a | 1 << 20, 0);
        while let Some(half) = halve(rest) {
            (rest, twos) = (half, twos + 1);
        }
        let chained = if let Some(x) = halve(a) && x > 3 && let Some(y) = halve(x) { y } else if b > 0 { 1 } else { 2 };
        let mut best = None;
        if a > b {
            best = Some(b);
        }
        if let Some(value) = &mut best {
            *value += 1;
        }
        let Some(half) = halve(b) else { return [both, twos, chained, 0, 0, 0] };
        [both, twos, chained, half, best.unwrap_or(9), (best < Some(3)) as i32 + halve(4).unwrap()]
    }

    fn ranges(a: i8, b: i8) -> [i32; 5] {
        let mut sums = [0i32; 5];
        for k in a..b { sums[0] = sums[0] * 3 + k as i32; }
        for k in a..=b { sums[1] = sums[1] * 3 + k as i32; }
        for k in (a..b).rev() { sums[2] = sums[2] * 3 + k as i32; }
        for k in (a..=b).rev() { sums[3] = sums[3] * 3 + k as i32; }
        sums[4] = (a..b).contains(&7) as i32 + 2 * (a..=b).contains(&7) as i32;
        sums
    }

    fn stepped_ranges(a: u8, b: u8) -> [u32; 8] {
        let (mut sums, step) = ([0u32; 8], b as usize * 2 + 1);
        for k in (a..255).step_by(step) { sums[0] = sums[0] * 3 + k as u32; }
        for k in (a..=255).step_by(step) { sums[1] = sums[1] * 3 + k as u32; }
        for k in (0..a).rev().step_by(step) { sums[2] = sums[2] * 3 + k as u32; }
        for k in (0..=a).step_by(step).rev() { sums[3] = sums[3] * 3 + k as u32; }
        for k in (3..a).step_by(2).step_by(step).rev() { sums[4] = sums[4] * 3 + k as u32; }
        for k in (0..a).step_by(3).rev().step_by(step).skip(1) { sums[5] = sums[5] * 3 + k as u32; }
        for (at, k) in (b..a).skip(2).enumerate() { sums[6] += at as u32 * k as u32; }
        for k in a as u32.. {
            if k % 16 == 0 { sums[7] = k; break; }
        }
        sums
    }

    fn ranges_at_the_limits(a: i64, b: u64) -> [u64; 3] {
        let (mut sums, step) = ([0u64; 3], (b | 1 << 61) as usize);
        for k in (a..=i64::MAX).step_by(step) { sums[0] = sums[0] * 3 + k as u64; }
        for k in (i64::MIN..=a).rev().step_by(step) { sums[1] = sums[1] * 3 + k as u64; }
        for k in u64::MAX - b % 4..=u64::MAX { sums[2] += k; }
        sums
    }

    fn a_range_is_fixed_when_the_loop_begins(a: u8, b: u8) -> [u8; 2] {
        let (mut end, mut rounds) = (a, 0);
        for mut k in 0..end {
            k += b;
            end = k;
            rounds += 1;
        }
        [end, rounds]
    }

    fn loops_with_values(a: u8, b: u8) -> [u32; 3] {
        let (mut n, mut steps) = (a as u32 + 1, 0);
        let length = loop {
            if n == 1 { break steps; }
            n = if n % 2 == 0 { n / 2 } else { 3 * n + 1 };
            steps += 1;
        };
        let (mut x, mut y) = (a, b);
        while y != 0 {
            (x, y) = (y, x % y);
        }
        let mut k = 0;
        while { k += 1; k < b as u32 } {
            if k % 3 == 0 { continue; }
            k += 1;
        }
        [length, x as u32, k]
    }

    fn labels(a: u8, b: u8) -> [u32; 3] {
        let mut count = 0;
        'rows: for row in 0..a as u32 % 20 {
            let mut column = 0;
            'columns: loop {
                column += 1;
                let product = row * column;
                if product == b as u32 { break 'rows; }
                if column > row { continue 'rows; }
                for k in 0..3 {
                    if k == column { continue 'columns; }
                    if product % 7 == 6 { break 'columns; }
                    count += k;
                }
            }
            let bonus = 100;
            count += bonus;
        }
        let found = 'search: {
            for k in 0..10 {
                if k * k > a as u32 { break 'search k; }
            }
            if b > 9 { break 'search 77; }
            99
        };
        let outer = 'outer: loop {
            let inner = loop { break 1; };
            loop { break 'outer inner + 1; }
        };
        [count, found, outer]
    }

    fn early_returns(a: u8, b: u8) -> [u8; 2] {
        let c = 1 + if b == 7 { return [7, 7] } else { b };
        let d = match a {
            0 => return [0, c],
            255 => loop { return [1, c] },
            n => first_factor(n),
        };
        [d, if b != 9 || return [9, 9] { c } else { unreachable!() }]
    }

    fn short_circuits(a: i32, b: i32) -> [i32; 3] {
        let (mut calls, table) = (0, [4, 5, 6]);
        let safe = b > 0 && a / b > 1 || (0..3).contains(&a) && table[a as usize] == 5;
        let lazy = a > 0 && next(&mut calls) > 0 || b > 0 && { calls += 10; a > b };
        let eager = (a > 0) & (next(&mut calls) > 0) | (next(&mut calls) > 99) ^ !safe;
        [safe as i32, lazy as i32 + 2 * eager as i32, calls]
    }

    fn operands_go_from_left_to_right(a: i8, _b: bool) -> [i32; 8] {
        let mut n = a as i32;
        let difference = next(&mut n) - next(&mut n);
        let arguments = digits(next(&mut n), n, next(&mut n));
        let before = n + { n *= 2; 1 };
        let after = { n += 3; 1 } * n;
        let parts = (n, next(&mut n), n);
        let receiver = n.wrapping_sub(next(&mut n));
        let items = [next(&mut n), next(&mut n)];
        [difference, arguments, before, after, digits(parts.0, parts.1, parts.2), receiver, items[0] * 2 + items[1], n]
    }

    fn values_go_before_their_places(a: i8, _b: bool) -> [i32; 8] {
        let (mut n, mut table) = (0, [[0; 2]; 8]);
        table[next(&mut n) as usize][0] = next(&mut n);
        table[next(&mut n) as usize][1] += next(&mut n);
        table[n as usize][next(&mut n) as usize % 2] = a as i32;
        n += next(&mut n);
        let mut flat = [n; 8];
        for k in 1..8 { flat[k] = table[k][0] * 16 + table[k][1]; }
        flat
    }

    fn passing_assertions(a: i32, b: i32) -> [i32; 1] {
        let mut calls = 0;
        assert!(a <= b || a > b, "{} is not comparable with {b}", next(&mut calls));
        assert_eq!(next(&mut calls), 1);
        assert_ne!([a, 0], [a, 1], "at {calls}");
        debug_assert!(next(&mut calls) > 0);
        [calls]
    }
}
