//! Closures, functions as values, and nested functions.

#[xp::device]
fn twice(f: impl Fn(i32) -> i32, x: i32) -> i32 {
    f(f(x))
}

#[xp::device]
fn count_up<F: FnMut(u8)>(end: u8, mut visit: F) {
    for at in 0..end % 5 {
        visit(at);
    }
}

#[xp::device]
fn four_times<F>(f: &F, x: i32) -> i32
where
    F: Fn(i32) -> i32,
{
    twice(f, twice(f, x))
}

#[xp::device]
fn halved(x: i32) -> i32 {
    x / 2
}

#[xp::device]
fn midpoint_rule<T: xp::Float>(f: impl Fn(T) -> T, from: T, to: T) -> T {
    f((from + to) / T::of(2.0)) * (to - from)
}

/// It is not `Copy`.
#[derive(xp::Value)]
struct Counter {
    count: i32,
}

#[derive(xp::Value)]
struct Reader<'a> {
    total: i32,
    source: &'a i32,
}

#[xp::device]
fn increase(count: &mut i32) {
    *count = count.wrapping_add(1);
}

fused_too! {
    fn a_reference_is_captured_as_what_it_points_to(a: i32, b: i32) -> [i32; 6] {
        let items = [a, b, 3];
        let pairs = items.iter().flat_map(|p| items.iter().map(|q| p.wrapping_sub(*q) >> 4)).fold(0, |all, one| all / 2 + one);
        let mut rest = &items[..];
        let first = || rest[0];
        rest = &rest[1..];
        let (mut near, mut far) = (a, b);
        let mut target = &mut near;
        let mut raise = || increase(target);
        target = &mut far;
        raise();
        *target ^= 1;
        let mut reader = Reader { total: 0, source: &a };
        let mut read = || reader.total ^= *reader.source;
        reader.source = &b;
        read();
        [pairs, first(), rest[0], near ^ (far >> 1), reader.total, *reader.source]
    }

    fn a_closure_can_return_a_reference_to_what_it_captures(a: i32, b: i32) -> [i32; 2] {
        let (items, spare) = ([a, b], 9);
        let pick = |at: usize| &items[at % 2];
        [*pick(b as usize), *items.get(a as usize).or_else(|| (b > 0).then_some(&spare)).unwrap_or(&1)]
    }

    fn captures(a: i32, b: i32) -> [i32; 6] {
        let add = |x: i32| x.wrapping_add(b);
        let mut shift = b;
        let frozen = move |x: i32| x ^ shift;
        shift = shift.wrapping_add(1);
        let mut total = 0i32;
        let mut gather = |x: i32| {
            total = total.wrapping_mul(3).wrapping_add(x);
            total
        };
        let (first, second) = (gather(a), gather(shift));
        let mut own = 5;
        let mut next = move || {
            own += 1;
            own
        };
        [add(a), frozen(a), first ^ second, total, next() * next(), own]
    }

    fn captures_of_what_is_not_copied(a: i32, b: i32) -> [i32; 3] {
        let (mut counter, mut items) = (Counter { count: a }, [a, b, 3]);
        let slice = &mut items[1..];
        let mut bump = |at: usize| {
            counter.count = counter.count.wrapping_add(slice[at]);
            slice[at] = counter.count;
        };
        bump(0);
        bump(1);
        let read = |x| counter.count ^ x;
        [twice(read, b), items[1], items[2]]
    }

    fn as_arguments(a: i32, b: u8) -> [i32; 6] {
        let mut seen = 0;
        count_up(b, |at| seen = seen * 5 + i32::from(at));
        let step = |x: i32| x.wrapping_mul(i32::from(b));
        [twice(step, a), twice(halved, a), four_times(&step, a), twice(i32::wrapping_neg, a) ^ 1, seen, twice(|x| twice(|y| y ^ (x >> 1), x), a)]
    }

    fn patterns_and_returns(a: i32, b: i32) -> [i32; 3] {
        let ordered = |(x, y): (i32, i32)| {
            if x > y {
                return (y, x);
            }
            (x, y)
        };
        let pick = |&[first, _]: &[i32; 2], mut bits: i32| -> i32 {
            bits &= 15;
            first >> bits
        };
        let (low, high) = ordered((a, b));
        [low, high, pick(&[a, b], b)]
    }

    fn nested_functions(a: f32, b: f32) -> [f32; 3] {
        fn square(x: f32) -> f32 {
            x * x
        }
        [square(a), midpoint_rule(square, a, b), midpoint_rule(f32::abs, a, b)]
    }
}
