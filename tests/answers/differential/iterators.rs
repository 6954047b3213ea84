//! What `core` has for iterators, slices, arrays, options and orders.
#![allow(clippy::all, reason = "each method is the point, also where another would be shorter")]

use std::cmp::{self, Ordering};
use std::{array, iter, mem};

/// Tells sequences apart by their items and by the order of those.
#[xp::device]
fn mix(state: u32, item: i32) -> u32 {
    state.wrapping_mul(31).wrapping_add(item as u32) ^ 0x55
}

#[xp::device]
fn scrambled<const N: usize>(a: u8, b: u8) -> [i32; N] {
    array::from_fn(|at| (at as i32 * i32::from(a) + i32::from(b)) % 11 - 4)
}

#[xp::device]
fn pair(items: (usize, i32)) -> i32 {
    items.0 as i32 * 100 + items.1
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, xp::Value)]
struct Rank {
    odd: bool,
    size: i32,
}

fused_too! {
    fn adaptors(a: u8, b: u8) -> [u32; 14] {
        let (x, n, k) = (scrambled::<7>(a, b), usize::from(a % 9), usize::from(b % 4));
        let mut seen = 0;
        [
            x.iter().map(|v| v * 2).filter(|v| v % 3 != 0).fold(1, mix),
            x.iter().copied().skip(k).take(n).step_by(2).fold(1, mix),
            x.into_iter().filter(|&v| v > -2).step_by(k + 1).skip(1).enumerate().map(pair).fold(1, mix),
            x.iter().filter_map(|&v| (v > 0).then(|| 12 / v)).fold(1, mix),
            x.iter().cloned().take_while(|&v| v < 4).chain(0..k as i32).fold(1, mix),
            x.iter().skip_while(|v| **v < 0).zip(1..).map(|(v, w)| v * w).fold(1, mix),
            x.iter().map_while(|&v| u8::try_from(v).ok()).map(i32::from).fold(1, mix),
            x.iter().scan(0, |total, v| { *total += v; (*total < 9).then_some(*total) }).fold(1, mix),
            (0..k).flat_map(|row| x[row..].iter().take(row + 1)).copied().fold(1, mix),
            [[x[0], x[1]], [x[2], x[3]]].into_iter().flatten().fold(1, mix),
            iter::once(7).chain(iter::repeat(x[1])).take(n).fold(1, mix),
            iter::successors(Some(i32::from(a)), |&v| (v > 0).then_some(v / 3)).fold(1, mix),
            iter::zip(x, &x[k..]).inspect(|_| seen += 1).map(|(v, w)| v - w).skip(1).fold(1, mix),
            seen,
        ]
    }

    fn backwards(a: u8, b: u8) -> [u32; 9] {
        let (x, n, k) = (scrambled::<7>(a, b), usize::from(a % 9), usize::from(b % 4));
        [
            x.iter().map(|v| v + 1).rev().filter(|v| v % 2 == 0).fold(1, mix),
            x.into_iter().enumerate().rev().map(pair).fold(1, mix),
            x.into_iter().take(n).rev().fold(1, mix),
            x.into_iter().skip(k).enumerate().skip(1).rev().map(pair).fold(1, mix),
            x.into_iter().map(|v| -v).step_by(k + 1).rev().fold(1, mix),
            (0..n).zip(x).rev().map(pair).fold(1, mix),
            x.into_iter().chain(0..k as i32).rev().take(n).fold(1, mix),
            x.windows(k + 1).rev().map(|window| window[k]).fold(1, mix),
            x.chunks(k + 1).rev().map(|chunk| chunk[0] * chunk.len() as i32).fold(1, mix),
        ]
    }

    fn consumers(a: u8, b: u8) -> [i32; 20] {
        let (all, k) = (scrambled::<7>(a, b), usize::from(b % 4));
        let x = &all[..usize::from(a % 8)];
        let at = |found: Option<usize>| found.map_or(-1, |at| at as i32);
        let mut visited = 0;
        x.iter().for_each(|v| visited = visited * 3 + v);
        [
            x.iter().sum(),
            x.iter().map(|v| v | 1).product(),
            x.iter().filter(|v| **v > 0).count() as i32,
            i32::from(x.iter().any(|&v| v > 4)) + 2 * i32::from(x.iter().all(|&v| v > -4)),
            at(x.iter().position(|&v| v > 2)),
            at(x.iter().rposition(|&v| v > 2)),
            x.iter().find(|v| **v % 2 == 0).copied().unwrap_or(99),
            x.iter().rfind(|v| **v % 2 == 0).map_or(99, |v| *v),
            x.iter().find_map(|&v| (v < 0).then_some(-v)).unwrap_or(99),
            x.iter().copied().min().unwrap_or(99),
            *x.iter().max().unwrap_or(&99),
            x.iter().copied().enumerate().min_by_key(|item| item.1.abs()).map_or(99, pair),
            x.iter().copied().enumerate().max_by_key(|item| item.1.abs()).map_or(99, pair),
            x.iter().copied().enumerate().max_by(|p, q| (p.1 / 2).cmp(&(q.1 / 2))).map_or(99, pair),
            x.iter().copied().max_by_key(|&v| Rank { odd: v % 2 != 0, size: v / 3 }).unwrap_or(99),
            x.iter().copied().reduce(|p, q| 2 * p - q).unwrap_or(99),
            x.iter().copied().filter(|&v| v < 3).last().unwrap_or(99),
            x.iter().map(|v| v * 2).nth(k).unwrap_or(99),
            x.iter().skip(k).step_by(2).len() as i32,
            visited,
        ]
    }

    fn resumed(a: u8, b: u8) -> [u32; 4] {
        let x = scrambled::<9>(a, b);
        let mut items = x.into_iter().enumerate().map(pair);
        let ends = items.next().unwrap() - items.next_back().expect("there are nine");
        let some = items.by_ref().take(usize::from(b % 3)).fold(1, mix);
        let mut until = 1;
        for item in &mut items {
            if item % 3 == 0 {
                break;
            }
            until = mix(until, item);
        }
        let mut rest = 1;
        while let Some(item) = items.next_back() {
            rest = mix(rest, item);
        }
        [ends as u32, some, until, rest]
    }

    fn nothing_comes_after_the_end(a: u8, b: u8) -> [u32; 5] {
        let (x, k) = (scrambled::<9>(a, b), usize::from(b % 4));
        let positive = |v: i32| (v > -2).then_some(v);
        let mut flat = x.into_iter().map_while(positive).flat_map(|v| [v, 1]);
        let before = flat.by_ref().count() as u32;
        let mut bytes = 250..=a.max(250);
        bytes.by_ref().for_each(|_| {});
        [
            x.into_iter().map_while(positive).skip(k).fold(1, mix),
            x.into_iter().map_while(positive).step_by(k + 1).fold(1, mix),
            x.into_iter().map_while(positive).nth(k).unwrap_or(99) as u32,
            before * 100 + flat.count() as u32,
            bytes.contains(&b).into(),
        ]
    }

    fn sums_of_floats(a: f32, b: f32) -> [f32; 6] {
        let x = [a, b, 0.1, -a];
        [
            x.iter().sum(),
            x[..0].iter().sum(),
            x.iter().zip(&x[1..]).map(|(p, q)| p / q).product(),
            x.into_iter().fold(1.5, |most, v| if v > most { v } else { most }),
            [a, b].into_iter().filter(|v| !v.is_nan()).max_by(f32::total_cmp).unwrap_or(2.0),
            a.partial_cmp(&b).map_or(9.0, |order| order as i32 as f32),
        ]
    }

    fn slices(a: u8, b: u8) -> [i32; 10] {
        let (mut all, k) = (scrambled::<7>(a, b), usize::from(b % 3) + 1);
        let x = &mut all[..usize::from(a % 8)];
        let looks = [
            x.first().copied().unwrap_or(99) + 100 * x.last().copied().unwrap_or(99),
            x.split_first().map_or(99, |(first, rest)| first * rest.len() as i32),
            x.split_last().map_or(99, |(last, rest)| last + rest.iter().sum::<i32>()),
            i32::from(x.contains(&2)) + 2 * i32::from(x.is_sorted()),
            x.chunks_exact(k).map(|chunk| chunk[k - 1]).fold(1, mix) as i32,
        ];
        x.chunks_mut(k).for_each(|chunk| chunk.reverse());
        x.iter_mut().step_by(2).for_each(|v| *v *= 2);
        all.rotate_left(k);
        let left = all.into_iter().fold(1, mix);
        all.rotate_right(usize::from(a % 8));
        let (mut first, mut second) = (all[0], all[1]);
        mem::swap(&mut first, &mut second);
        let old = mem::replace(&mut first, 7);
        [looks[0], looks[1], looks[2], looks[3], looks[4], left as i32, all.map(|v| v + 1).into_iter().fold(1, mix) as i32, old + 10 * first + 100 * second, cmp::min(old, second), cmp::max(old, second)]
    }

    fn sorts_and_searches(a: u8, b: u8) -> [u32; 6] {
        let (mut few, mut many) = (scrambled::<9>(a, b), scrambled::<23>(a, b));
        few.sort_unstable();
        many.sort_unstable_by(|p, q| q.cmp(p));
        let mut ranked: [_; 5] = array::from_fn(|at| (many[at * 4] % 3, at));
        ranked.sort_unstable();
        let distinct: [i32; 8] = array::from_fn(|at| at as i32 * 37);
        [
            few.into_iter().fold(1, mix),
            many.into_iter().fold(1, mix),
            ranked.into_iter().map(|(key, at)| pair((at, key))).fold(1, mix),
            few.partition_point(|&v| v < 1) as u32,
            match distinct.binary_search(&i32::from(a)) { Ok(at) => at as u32, Err(at) => 100 + at as u32 },
            distinct.binary_search_by(|v| v.cmp(&i32::from(b))).unwrap_or_else(|at| at + 100) as u32,
        ]
    }

    fn options(a: i32, b: i32) -> [i32; 12] {
        let (x, y) = (a.checked_add(b), (b > 0).then_some(b));
        let (mut slot, mut calls) = (x, 0);
        let taken = slot.take();
        let old = slot.replace(4);
        if let Some(value) = slot.as_mut() {
            *value += 1;
        }
        [
            x.map(|v| v / 2).unwrap_or(7),
            x.and_then(|v| v.checked_mul(3)).unwrap_or_else(|| { calls += 1; 8 }),
            x.and(y).or(Some(9)).unwrap(),
            y.or_else(|| { calls += 10; x }).map_or_else(|| 10, |v| v ^ 1),
            x.filter(|v| v % 2 == 0).zip(y).map_or(11, |(p, q)| p ^ q),
            i32::from(x.is_some_and(|v| v > 0)) + 2 * i32::from(y.is_none_or(|v| v > 5)),
            y.map(|v| v.checked_sub(a)).unwrap_or(None).unwrap_or(12),
            Some(x).flatten().ok_or(b).unwrap_or_else(|error| error ^ 2),
            taken.unwrap_or(13) ^ old.unwrap_or(14) ^ slot.unwrap(),
            x.into_iter().chain(y).fold(1, mix) as i32,
            i32::from(x < y) + 2 * i32::from(x == y),
            calls,
        ]
    }

    fn orders_and_conversions(a: i64, b: u32) -> [i32; 7] {
        let order = a.cmp(&i64::from(b));
        [
            match order { Ordering::Less => 5, Ordering::Equal => 6, Ordering::Greater => 7 },
            order.reverse() as i32 + 10 * order.then(1.cmp(&b)) as i32,
            i32::from(order.is_le()) + 2 * i32::from(order == Ordering::Equal) + 4 * i32::from(order.then_with(|| b.cmp(&1)).is_gt()),
            i32::try_from(a).unwrap_or(-7),
            u8::try_from(a).map_or(-7, i32::from),
            i32::from(u64::try_from(a).is_ok()) + 2 * i32::from(i32::try_from(b).is_err()),
            b.try_into().unwrap_or(-7i16).into(),
        ]
    }
}
