//! What a kernel can be given.

use xp::{
    Array, Atomic, Complex32, Device, Element, ErrorKind, Float, Launch, Storable, Value, View,
    ViewMut, bf16, device, f16, gpu, kernel, s,
};
use xp_test_library::{Scale, Tally, length};

use crate::common::{array, assert_shows, one_thread};

#[derive(Clone, Copy, Debug, PartialEq, Storable)]
#[repr(C)]
struct Particle {
    position: [f32; 3],
    id: u16,
    charge: f16,
    kind: usize,
}

const PARTICLE: Particle = Particle { position: [1.0, 2.0, 3.0], id: 4, charge: f16::ONE, kind: 5 };

#[test]
fn values_of_every_size_and_alignment() {
    #[derive(Value)]
    #[repr(align(32))]
    struct Padded {
        flag: bool,
        wide: f64,
        empty: (),
        pair: (u8, Complex32),
    }

    #[kernel]
    fn list(
        a: u8,
        b: Padded,
        (c, _): (i16, u64),
        d: [u8; 3],
        mut e: Particle,
        f: f16,
        out: &mut [f64],
    ) {
        e.id += 1;
        let parts =
            [a.into(), b.flag.cast(), b.wide, b.pair.0.into(), b.pair.1.im.into(), c.into()];
        out[..6].copy_from_slice(&parts);
        out[6..].copy_from_slice(&[
            d[2].into(),
            e.position[2].into(),
            e.id.into(),
            e.kind as f64,
            f.into(),
        ]);
    }

    let padded = Padded { flag: true, wide: 2.5, empty: (), pair: (3, Complex32::new(0.0, 4.0)) };
    let mut out = Array::zeros(11).unwrap();
    list(one_thread(), 9, padded, (-5, 0), [0, 0, 6], PARTICLE, f16::NEG_ONE, &mut out).unwrap();
    assert_eq!(out.to_vec().unwrap(), [9.0, 1.0, 2.5, 3.0, 4.0, -5.0, 6.0, 3.0, 5.0, 5.0, -1.0]);
}

#[test]
fn arrays_of_structs() {
    #[kernel]
    fn drift(by: f32, particles: &mut [Particle]) {
        if let Some(particle) = particles.get_mut(gpu::index()) {
            particle.position[1] += by * particle.id as f32;
        }
    }

    let start: Vec<_> = (0..6).map(|id| Particle { id, ..PARTICLE }).collect();
    let mut particles = Array::from_vec(start.clone()).unwrap();
    drift(Launch::over(3), 0.5, particles.slice_mut(s![2..5]).unwrap()).unwrap();
    let heights = particles.to_vec().unwrap().into_iter().map(|particle| particle.position[1]);
    assert!(heights.eq([2.0, 2.0, 3.0, 3.5, 4.0, 2.0]));

    let ends = particles.slice(s![..;-5]).unwrap().to_owned().unwrap();
    assert_eq!(ends.to_vec().unwrap(), [start[5], start[0]]);
    assert_eq!(
        ends.to_string(),
        "[<calls::rust::parameters::Particle> <calls::rust::parameters::Particle>]"
    );
    assert_eq!(ends.into_dyn().into_typed::<Tally>().unwrap_err().kind(), ErrorKind::DType);
    assert_eq!(Array::<Particle>::zeros(1 << 57).unwrap_err().kind(), ErrorKind::OutOfMemory);
}

#[test]
fn a_raw_kernel_takes_structs_of_the_same_size() {
    let source =
        "struct Tally { unsigned n; }; __global__ void set(Tally* t, double* d) { t[1].n = 7; }";
    let (set, mut tallies) =
        (xp::RawKernel::new(source, "set").unwrap(), Array::<Tally>::zeros(2).unwrap());
    crate::common::launch(&set, one_thread(), (&mut tallies, xp::Null)).unwrap();
    assert_eq!(tallies.to_vec().unwrap()[1].total(), 7);
    let error = crate::common::launch(&set, one_thread(), (xp::Null, &mut tallies)).unwrap_err();
    assert_shows(&error.to_string(), "xp_test_library::Tally");
}

#[kernel]
fn copy<T: Element>(from: View<T, 2>, mut to: ViewMut<'_, T, 2>) {
    let ([column, row, _], [rows, columns]) = (gpu::position(), from.shape());
    if row < rows && column < columns {
        to[[row, column]] = from[[row, column]];
    }
}

#[test]
fn views_have_any_strides() {
    let x = Array::<i16>::arange(12).unwrap().reshape([3, 4]).unwrap();
    let mut y = Array::zeros([4, 2]).unwrap();
    let to = y.view_mut().transpose();
    copy(Launch::over([4, 2]), x.slice(s![..;-2, ..]).unwrap(), to).unwrap();
    assert_eq!(y.to_vec().unwrap(), [8, 0, 9, 1, 10, 2, 11, 3]);
}

#[derive(Value)]
struct Heat<'a> {
    rate: f32,
    now: View<'a, f32, 1>,
    next: ViewMut<'a, f32, 1>,
}

#[device]
fn step(heat: &mut Heat, at: usize) {
    let around = heat.now[at - 1] + heat.now[at + 1];
    heat.next[at] = heat.now[at] + heat.rate * (around - 2.0 * heat.now[at]);
}

#[test]
fn structs_hold_views_on_the_device_and_on_the_host() {
    #[kernel]
    fn diffuse(mut heat: Heat, hot: View<Atomic<u32>, 0>) {
        let at = gpu::index() + 1;
        if at + 1 < heat.now.len() {
            step(&mut heat, at);
            hot[[]].fetch_add(u32::from(heat.next[at] > 1.0));
        }
    }

    let start = [0.0, 0.0, 8.0, 0.0, 0.0];
    let (now, mut next, mut hot) =
        (array(&start), Array::zeros(5).unwrap(), Array::zeros([]).unwrap());
    let heat =
        Heat { rate: 0.25, now: View::new(&now).unwrap(), next: ViewMut::new(&mut next).unwrap() };
    diffuse(Launch::over(3), heat, &mut hot).unwrap();
    assert_eq!((next.to_vec().unwrap(), hot.item().unwrap()), (vec![0.0, 2.0, 4.0, 2.0, 0.0], 3));

    let mut on_host = [0.0; 5];
    let (now, next) =
        (View::of_slice([5], &start).unwrap(), ViewMut::of_slice([5], &mut on_host).unwrap());
    let mut heat = Heat { rate: 0.25, now, next };
    (1..4).for_each(|at| step(&mut heat, at));
    let message = diffuse(Launch::over(3), heat, &mut hot).unwrap_err().to_string();
    assert_eq!(
        message,
        "kernel `diffuse`: `heat` holds a view of the host's memory; make it of an array"
    );
    assert_eq!(on_host, [0.0, 2.0, 4.0, 2.0, 0.0]);
}

#[test]
fn atomic_sums_of_every_kind() {
    #[kernel]
    fn count<T: Element + std::ops::Add<Output = T> + std::ops::Sub<Output = T>>(
        by: T,
        bins: &[Atomic<T>],
    ) {
        bins[gpu::index() % 3].fetch_add(by + by);
        bins[gpu::index() % 3].fetch_sub(by);
    }

    fn check<T: Element + std::ops::Add<Output = T> + std::ops::Sub<Output = T>>(by: T, total: T) {
        let mut bins = Array::<T>::zeros(5).unwrap();
        count(Launch::grid(4).block(48), by, bins.slice_mut(s![1..4]).unwrap()).unwrap();
        assert_eq!(bins.to_vec().unwrap(), [T::default(), total, total, total, T::default()]);
    }
    check(5u8, 64);
    check(-1i16, -64);
    check(-1i32, -64);
    check(1i64 << 40, 1 << 46);
    check(f16::ONE, f16::of(64.0));
    check(bf16::of(0.5), bf16::of(32.0));
    check(0.25f32, 16.0);
    check(0.25f64, 16.0);
    check(Complex32::new(1.0, -2.0), Complex32::new(64.0, -128.0));
}

#[test]
fn the_other_atomic_operations() {
    #[device]
    fn vote(i: i32, words: &[Atomic<i32>], reals: &[Atomic<f32>], flags: &[Atomic<bool>]) {
        words[0].fetch_min(-i);
        words[1].fetch_max(i);
        words[2].fetch_or(1 << (i % 8));
        words[3].fetch_and(!(1 << (i % 4)));
        words[4].fetch_xor(i);
        let mut seen = words[5].load();
        while let found = words[5].compare_and_swap(seen, seen + 2)
            && found != seen
        {
            seen = found;
        }
        reals[0].fetch_min(if i == 7 { f32::NAN } else { -i as f32 });
        reals[1].fetch_max(i as f32);
        reals[2].store(1.5);
        if !flags[1].swap(true) {
            words[6].fetch_add(1);
        }
    }

    #[kernel]
    fn all_vote(words: &[Atomic<i32>], reals: &[Atomic<f32>], flags: &[Atomic<bool>]) {
        vote(gpu::index() as i32, words, reals, flags);
    }

    let (words, reals, flags) = ([0, 0, 0, -1, 0, 0, 0], [0.0, f32::NAN, 0.0], [false; 3]);
    let (mut on_device, mut real, mut flag) = (array(&words), array(&reals), array(&flags));
    all_vote(Launch::grid(3).block(33), &mut on_device, &mut real, &mut flag).unwrap();
    assert_eq!(on_device.to_vec().unwrap(), [-98, 98, 255, -16, 99, 198, 1]);
    assert_eq!(
        (real.to_vec().unwrap(), flag.to_vec().unwrap()),
        (vec![-98.0, 98.0, 1.5], vec![false, true, false])
    );

    let (words, reals, flags) =
        (words.map(Atomic::new), reals.map(Atomic::new), flags.map(Atomic::new));
    (0..99).for_each(|i| vote(i, &words, &reals, &flags));
    assert_eq!(words.map(|word| word.load()), &on_device.to_vec().unwrap()[..]);
    assert_eq!(reals.map(|real| real.load()), [-98.0, 98.0, 1.5]);
}

#[test]
fn device_code_and_kernels_from_another_crate() {
    #[kernel]
    fn measure<T: Float>(x: &mut [T], tallies: &mut [Tally]) {
        x[2] = length(x[0], x[1]);
        tallies[1] = Tally::ZERO;
        for weight in [2, 0, 2] {
            tallies[1].add(weight);
        }
    }

    let (mut x, mut tallies) = (array(&[1.5, 2.0, 0.0]), Array::zeros(2).unwrap());
    xp_test_library::double(Launch::grid(1).block(2), &mut x).unwrap();
    measure(one_thread(), &mut x, &mut tallies).unwrap();
    assert_eq!(
        (x.to_vec().unwrap(), tallies.to_vec().unwrap()[1].total()),
        (vec![3.0, 4.0, 5.0], 201)
    );
    assert_eq!(length(3.0f32, 4.0), 5.0);
}

#[test]
fn each_instance_of_a_generic_kernel_is_its_own() {
    #[kernel]
    fn fill<T: Element, const VALUE: u32>(x: &mut [T]) {
        x.fill(VALUE.cast());
    }

    let (mut bytes, mut reals) = (array(&[0u8; 2]), array(&[0f64; 2]));
    fill::<_, 300>(one_thread(), &mut bytes).unwrap();
    fill::<_, 300>(one_thread(), &mut reals).unwrap();
    fill::<f64, 7>(one_thread(), reals.slice_mut(s![1..]).unwrap()).unwrap();
    assert_eq!((bytes.to_vec().unwrap(), reals.to_vec().unwrap()), (vec![44; 2], vec![300.0, 7.0]));
}

#[test]
fn contract_allows_one_rounding_and_is_not_the_default() {
    #[kernel]
    fn strict(x: &mut [f32]) {
        x[0] = x[0] * x[1] - x[2];
    }

    #[kernel(contract)]
    fn fused(x: &mut [f32]) {
        x[0] = x[0] * x[1] - x[2];
    }

    #[kernel(fast_math)]
    fn fast(x: &mut [f32]) {
        x[0] = x[1].exp() / x[2];
    }

    let near_one = 1.0 + f32::EPSILON;
    let [mut a, mut b, mut c] = [0; 3].map(|_| array(&[near_one, near_one, near_one * near_one]));
    strict(one_thread(), &mut a).unwrap();
    fused(one_thread(), &mut b).unwrap();
    fast(one_thread(), &mut c).unwrap();
    let [a, b, c] = [a, b, c].map(|x| x.to_vec().unwrap()[0]);
    assert_eq!(a, 0.0);
    // The host's compiler need not take the chance.
    let on_host = !Device::current().unwrap().to_string().starts_with("cuda");
    assert!(b == f32::EPSILON * f32::EPSILON || (on_host && b == 0.0));
    assert!((c - std::f32::consts::E).abs() < 1e-5);
}

#[test]
fn arguments_that_do_not_fit_are_refused_and_change_nothing() {
    #[kernel]
    fn first(x: &[i32], y: &mut [i32]) {
        y[0] = x[0];
    }

    let (x, mut y) = (Array::<i32>::arange(4).unwrap().reshape([2, 2]).unwrap(), array(&[7, 7]));
    let elsewhere = "sim:99".parse::<Device>().unwrap().scope(|| array(&[1]));
    let here = Device::current().unwrap();
    for (outcome, message) in [
        (
            first(one_thread(), x.t(), &mut y),
            "kernel `first`: `x` is a slice, but shape [2, 2] with strides [1, 2] is not contiguous",
        ),
        (
            first(one_thread(), &elsewhere, &mut y),
            &format!("`y` is on {here} and `x` is on sim:99"),
        ),
        (first(Launch::grid(1).block(2000), &x, &mut y), "2000"),
        (copy(one_thread(), &x, &mut y), "kernel `copy`: `to` has rank 2, but was given shape [2]"),
        (
            copy(one_thread(), &x, y.view_mut().as_strided([2, 2], [0, 1], 0).unwrap()),
            "`to` is written, but shape [2, 2] with strides [0, 1] overlaps itself",
        ),
    ] {
        assert_shows(&outcome.unwrap_err().to_string(), message);
    }
    first(Launch::over(0), &x, &mut y).unwrap();
    assert_eq!(y.to_vec().unwrap(), [7, 7]);
    assert_eq!(View::<i32, 1>::new(&x).unwrap_err().kind(), ErrorKind::Shape);
}

#[test]
fn the_source_names_the_rust_file_and_its_lines() {
    #[kernel]
    fn halve(values: &mut [u8]) {
        let position = gpu::index();
        values[position] /= 2;
    }
    let line = line!() - 4;

    let source = halve::source().unwrap();
    assert_shows(&source, &format!("#line {line} \"tests/calls/rust/parameters.rs\"\n"));
    assert_shows(&source, &format!("#line {}\n    u64 position = ", line + 1));
    assert!(halve::attributes().unwrap().max_threads_per_block >= 256);
    assert_eq!(halve::compile("h100").unwrap_err().kind(), ErrorKind::Argument);
}

#[test]
fn enums_and_options() {
    #[derive(Clone, Copy, Value)]
    enum Gain {
        Unit,
        Power(u8, f64),
        Fixed { factor: f32 },
    }
    #[device]
    impl Scale for Gain {
        fn factor(&self) -> f32 {
            match *self {
                Self::Unit => 1.0,
                Self::Power(times, base) => (0..times).map(|_| base).product::<f64>() as f32,
                Self::Fixed { factor } => factor,
            }
        }
    }
    #[kernel]
    fn scale(gain: Gain, bias: Option<f32>, x: &mut [f32]) {
        x[0] = gain.apply(x[0]) + bias.unwrap_or(0.25);
    }
    #[xp::fuse]
    fn scaled(x: f32, gain: Gain, bias: Option<f32>) -> f32 {
        gain.apply(x) + bias.unwrap_or(0.25)
    }
    let gains =
        [(Gain::Unit, 3.0), (Gain::Power(3, 2.0), 24.0), (Gain::Fixed { factor: 5.0 }, 15.0)];
    for (gain, product) in gains {
        for (bias, added) in [(None, 0.25), (Some(-1.0), -1.0)] {
            let mut x = array(&[3.0]);
            assert_eq!(scaled(&x, gain, bias).unwrap().to_vec().unwrap(), [product + added]);
            scale(one_thread(), gain, bias, &mut x).unwrap();
            assert_eq!(x.to_vec().unwrap(), [product + added]);
        }
    }
}

#[test]
fn a_missing_value_fails_with_its_words() {
    #[kernel]
    fn narrow(wanted: Option<i32>, x: &mut [u8]) {
        x[0] = u8::try_from(wanted.expect("a {level} is needed")).unwrap();
    }
    let outcome = |wanted| {
        let mut x = array(&[0]);
        narrow(one_thread(), wanted, &mut x)
            .and_then(|()| x.to_vec())
            .map_err(|why| why.to_string())
    };
    assert_eq!(outcome(Some(7)).unwrap(), [7]);
    assert!(outcome(None).unwrap_err().contains("a {level} is needed"));
    assert!(outcome(Some(300)).unwrap_err().contains("`unwrap` was called on an `Err`"));
}
