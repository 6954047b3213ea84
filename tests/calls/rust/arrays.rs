//! The arrays that kernels and fused functions take beside plain slices: optional ones, those for a single number, those in a
//! parameter's fields, and those of composite elements.

use xp::{
    Array, Atomic, DType, Device, ErrorKind, Float, Launch, Span, SpanMut, Storable, Value, View,
    ViewMut, bf16, coordinate, device, fuse, gpu, kernel, s,
};

use crate::common::{array, assert_shows, one_thread};

#[test]
fn a_kernel_takes_optional_arrays() {
    #[kernel]
    fn affine(
        flag: u8,
        bias: Option<&[f32]>,
        mask: Option<View<bool, 1>>,
        y: &mut [f32],
        count: Option<&[Atomic<u32>]>,
    ) {
        let i = gpu::index();
        if mask.is_none_or(|mask| mask[i]) {
            y[i] += bias.map_or(f32::from(flag), |bias| bias[i]);
            if let Some(count) = count {
                count[0].fetch_add(1);
            }
        }
    }
    let (bias, mask, launch) =
        (array(&[1.0, 2.0, 3.0]), array(&[true, true, false]), Launch::grid(1).block(3));
    let (mut y, mut count) = (Array::zeros(3).unwrap(), Array::zeros(1).unwrap());
    affine(launch, 10, None, None, &mut y, None).unwrap();
    affine(launch, 10, Some(&bias), &mask.slice(s![..;-1]).unwrap(), &mut y, Some(&mut count))
        .unwrap();
    affine(launch, 100, &None::<Array<f32>>, &Some(mask), &mut y, &mut count).unwrap();
    assert_eq!((y.to_vec().unwrap(), count.item().unwrap()), (vec![110.0, 112.0, 13.0], 4));
}

#[test]
fn a_fused_function_takes_optional_arrays() {
    #[fuse]
    fn shifted<T: Float>(x: T, bias: Option<T>, table: Option<&[T]>) -> T {
        let column = coordinate(x, -1);
        x + bias.unwrap_or(T::of(100.0)) + table.map_or(T::of(0.0), |table| table[column])
    }
    #[fuse]
    fn noted(x: i32, seen: Option<&mut [i32]>) -> i32 {
        let Some(seen) = seen else { return -x };
        let before = seen[x as usize];
        seen[x as usize] = 9;
        before + seen[x as usize]
    }
    let (x, column) = (array(&[1.0f32, 2.0]), xp::array![[10.0f32], [20.0]].unwrap());
    let found = |result: xp::Result<Array<f32>>| result.unwrap().to_vec().unwrap();
    assert_eq!(found(shifted(&x, None, None)), [101.0, 102.0]);
    assert_eq!(found(shifted(&x, Some(0.5), Some(&x))), [2.5, 4.5]);
    assert_eq!(found(shifted(&x, &column, None)), [11.0, 12.0, 21.0, 22.0]);
    assert_eq!(found(shifted(&x, &None::<Array<f32>>, None)), [101.0, 102.0]);
    assert_eq!(
        found(shifted::<f32>::widened(&x, &Some(x.cast::<bf16>().unwrap()), None)),
        [2.0, 4.0]
    );
    assert_eq!(shifted::<f32>::plan(&x, &column, &x).unwrap().kernel_count(), 1);

    let (at, mut seen) = (array(&[1, 0]), array(&[3, 4]));
    assert_eq!(noted(&at, None).unwrap().to_vec().unwrap(), [-1, 0]);
    assert_eq!(noted(&at, Some(&mut seen)).unwrap().to_vec().unwrap(), [13, 12]);
    assert_eq!(seen.to_vec().unwrap(), [9, 9]);
}

#[test]
fn an_array_can_stand_for_a_number() {
    #[kernel]
    fn scale<T: Float>(is_on: bool, by: T, plus: u8, y: &mut [T]) {
        if is_on {
            y[gpu::index()] = y[gpu::index()] * by + plus.cast();
        }
    }
    use xp::Element;
    let (x, mut y, launch) = (array(&[1.0f64, 2.0]), array(&[1.0, 10.0]), Launch::grid(1).block(2));
    let plus = array(&[7u8, 1]);
    xp::assert_no_transfers(|| {
        scale(launch, true, x.sum(..).unwrap(), 0, &mut y).unwrap();
        scale(launch, x.any(..).unwrap(), 2.0, plus.slice(s![1]).unwrap(), &mut y).unwrap();
    });
    assert_eq!(y.to_vec().unwrap(), [7.0, 61.0]);
    let error = scale(launch, true, &x, 0, &mut y).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Shape);
    assert_shows(&error.to_string(), "`by` is one number, but was given shape [2]");
}

#[derive(Value)]
struct Curve<'a> {
    knots: Span<'a, f32>,
    gain: f32,
    uses: Option<Span<'a, Atomic<u32>>>,
}

#[device]
fn total(items: &[f32]) -> f32 {
    items.iter().sum()
}

#[device]
impl Curve<'_> {
    fn at(&self, x: f32) -> f32 {
        let mut product = 1.0;
        for knot in self.knots {
            product *= knot;
        }
        let below = self.knots.partition_point(|&knot| knot < x);
        self.gain * total(&self.knots[..below]) + total(&self.knots) + product + self.knots[0]
    }
}

#[test]
fn a_struct_with_slices_is_passed_by_reference() {
    #[derive(Value)]
    struct Out<'a>(SpanMut<'a, f32>);

    #[kernel]
    fn apply(curve: &Curve, mut out: Out) {
        out.0.fill(1.0);
        out.0[1] += curve.at(3.0);
        if let Some(uses) = curve.uses {
            uses[0].fetch_add(out.0.len() as u32);
        }
    }
    let values = [1.0, 2.0, 4.0];
    let (knots, mut y, mut uses) = (array(&values), array(&[0.0; 2]), array(&[0u32]));
    let curve = Curve { knots: Span::new(&knots), gain: 10.0, uses: Some(Span::atomic(&mut uses)) };
    apply(one_thread(), &curve, Out(SpanMut::new(&mut y))).unwrap();
    let on_host = Curve { knots: values[..].into(), gain: 10.0, uses: None };
    assert_eq!((y.to_vec().unwrap(), uses.item().unwrap()), (vec![1.0, 1.0 + on_host.at(3.0)], 2));

    let refusal = |curve: &Curve| {
        apply(one_thread(), curve, Out(SpanMut::new(&mut array(&[0.0; 2]))))
            .unwrap_err()
            .to_string()
    };
    assert_shows(&refusal(&on_host), "`curve` holds a span of the host's memory");
    assert_shows(
        &refusal(&Curve { knots: Span::new(&knots.slice(s![..;2]).unwrap()), ..on_host }),
        "is not contiguous",
    );
}

#[test]
fn a_fused_function_sees_its_own_writes_to_the_arrays_in_a_struct() {
    #[derive(Value)]
    struct Both<'a>(SpanMut<'a, i32>, ViewMut<'a, i32, 1>);
    #[derive(Value)]
    struct One<'a>(ViewMut<'a, i32, 1>);

    #[fuse]
    fn in_span(at: u8, mut both: Both<'_>) -> i32 {
        let before = both.0[at as usize];
        both.0[at as usize] = 100;
        before + both.0[at as usize]
    }
    #[fuse]
    fn in_view(at: u8, mut one: One<'_>) -> i32 {
        let before = one.0[at as usize];
        one.0[at as usize] = 100;
        before + one.0[at as usize]
    }
    let (at, mut a, mut b) = (array(&[1u8, 0]), array(&[1, 2]), array(&[3, 4]));
    let found = in_span(&at, Both(SpanMut::new(&mut a), ViewMut::new(&mut b).unwrap())).unwrap();
    assert_eq!(found.to_vec().unwrap(), [102, 101]);
    assert_eq!(
        in_view(&at, One(ViewMut::new(&mut b).unwrap())).unwrap().to_vec().unwrap(),
        [104, 103]
    );
}

#[test]
fn a_fused_function_sees_its_own_writes_to_a_span_in_an_enum() {
    #[derive(Value)]
    enum Sink<'a> {
        Nowhere,
        To(SpanMut<'a, i32>),
    }
    #[fuse]
    fn renew(at: u8, sink: Sink<'_>, other: Result<SpanMut<'_, i32>, u8>) -> i32 {
        let (Sink::To(mut a), Ok(mut b)) = (sink, other) else { return -1 };
        let (at, before) = (at as usize, a[at as usize] + b[at as usize]);
        (a[at], b[at]) = (100, 1000);
        before + a[at] + b[at]
    }
    let (at, mut a, mut b) = (array(&[1u8, 0]), array(&[1, 2]), array(&[10, 20]));
    let found = renew(&at, Sink::To(SpanMut::new(&mut a)), Ok(SpanMut::new(&mut b))).unwrap();
    assert_eq!(found.to_vec().unwrap(), [1122, 1111]);
    assert_eq!(renew(&at, Sink::Nowhere, Err(0)).unwrap().to_vec().unwrap(), [-1, -1]);
}

#[test]
fn the_type_of_a_generic_constructor_is_inferred() {
    #[derive(Clone, Copy, Debug, PartialEq, Storable)]
    #[repr(C)]
    struct Tagged<T, const N: usize>(u8, [T; N]);

    #[device]
    impl<T: Float, const N: usize> Tagged<T, N> {
        fn splat(value: T) -> Self {
            Self(N as u8, [value; N])
        }

        fn doubled(self) -> Tagged<T, N> {
            Tagged::splat(self.1[0] + self.1[0])
        }
    }
    #[fuse]
    fn spread(x: f64) -> Tagged<f64, 2> {
        Tagged::doubled(Tagged::splat(x))
    }
    assert_eq!(spread(1.5).unwrap().item().unwrap(), Tagged(2, [3.0; 2]));
}

#[device]
fn survey(x: View<i32, 3>, mut y: ViewMut<i32, 2>) {
    for (at, out) in y.row_mut(0).iter_mut().enumerate() {
        *out = x.row(1).row(at).iter().rev().fold(0, |total, item| 100 * total + item);
    }
    y.row_mut(1)[0] =
        x.get([1, 2, 1]).copied().unwrap_or(-1) + x.get([0, 3, 0]).map_or(1000, |&item| item);
    if let Some(last) = y.get_mut([1, 2]) {
        *last = 5;
    }
    y[[1, 1]] = y.row(1)[0] + i32::from(y.get_mut([2, 0]).is_none());
}

#[test]
fn views_have_rows_and_optional_elements() {
    #[kernel]
    fn apply(x: View<i32, 3>, y: ViewMut<i32, 2>) {
        survey(x, y);
    }
    let stored = Array::<i32>::arange(12).unwrap().reshape([2, 3, 2]).unwrap();
    let (x, mut y, mut expected) =
        (stored.slice(s![.., ..;-1]).unwrap(), Array::zeros([3, 2]).unwrap(), [0; 6]);
    apply(one_thread(), &x, y.view_mut().transpose()).unwrap();
    survey(
        View::of_slice([2, 3, 2], &x.to_vec().unwrap()).unwrap(),
        ViewMut::of_slice([2, 3], &mut expected).unwrap(),
    );
    assert_eq!(
        (y.t().to_vec().unwrap(), expected),
        (expected.to_vec(), [1110, 908, 706, 1007, 1008, 5])
    );

    let failure = apply(one_thread(), x.slice(s![..1]).unwrap(), &mut y)
        .and_then(|()| y.to_vec())
        .unwrap_err();
    assert_shows(&failure.to_string(), "index 1 is out of range for length 1 along axis 0");
}

#[derive(Clone, Copy, Debug, PartialEq, Storable)]
#[repr(C)]
struct Tagged<T, const N: usize> {
    is_live: bool,
    values: [T; N],
    tag: u8,
}

#[test]
fn elements_may_be_arrays_and_have_parameters_padding_and_bools() {
    #[fuse]
    fn advanced<T: Float>(own: Tagged<T, 2>, step: [T; 2]) -> (Tagged<T, 2>, [T; 3]) {
        let values = [own.values[0] + step[0], own.values[1] + step[1]];
        (
            Tagged { is_live: !own.is_live, values, tag: own.tag + 1 },
            [step[1], step[0], own.values[0]],
        )
    }
    let one = |is_live, first, tag| Tagged { is_live, values: [first, 2.0f64], tag };
    let (all, steps) = (
        Array::from_vec(vec![one(true, 1.0, 7), one(false, 3.0, 8)]).unwrap(),
        vec![[0.5, 0.0], [4.0, 0.0]],
    );
    let (next, triples) = advanced(&all, Array::from_vec(steps).unwrap()).unwrap();
    assert_eq!(next.to_vec().unwrap(), [one(false, 1.5, 8), one(true, 7.0, 9)]);
    assert_eq!(triples.to_vec().unwrap(), [[0.0, 0.5, 1.0], [0.0, 4.0, 3.0]]);

    let dtypes =
        [<Tagged<f32, 2>>::DTYPE, <Tagged<i32, 2>>::DTYPE, <[f32; 4]>::DTYPE, <[f32; 4]>::DTYPE];
    assert_eq!(dtypes.iter().collect::<std::collections::HashSet<&DType>>().len(), 3);
    assert_eq!(dtypes[2].to_string(), "[f32; 4]");
    assert_eq!(triples.into_dyn().into_typed::<[u64; 3]>().unwrap_err().kind(), ErrorKind::DType);
}

#[test]
fn padding_reaches_a_device_as_zeros_and_any_byte_comes_back_as_a_bool() {
    const SOURCE: &str = "struct Four { unsigned bytes; };
        __global__ void k(Four* all, unsigned* seen) { *seen = all[0].bytes; all[1].bytes = 0x00050009; }";
    #[derive(Clone, Copy, Debug, PartialEq, Storable)]
    #[repr(C)]
    struct Small(bool, u16);

    let mut dirty = std::mem::MaybeUninit::<[Small; 2]>::uninit();
    // SAFETY: the bytes are within the two values, and make a `true` and a number for each.
    let dirty = unsafe {
        dirty.as_mut_ptr().cast::<[u8; 8]>().write([1, 0xee, 2, 0, 1, 0xee, 2, 0]);
        dirty.assume_init_ref()
    };
    let (mut all, mut seen) = (Array::from_slice(2, dirty).unwrap(), array(&[0u32]));
    crate::common::launch(
        &xp::RawKernel::new(SOURCE, "k").unwrap(),
        one_thread(),
        (&mut all, &mut seen),
    )
    .unwrap();
    assert_eq!(
        (seen.item().unwrap(), all.to_vec().unwrap()),
        (0x0002_0001, vec![Small(true, 2), Small(true, 5)])
    );
    assert_shows(
        &all.to_device(Device::cpu()).unwrap().as_slice().unwrap_err().to_string(),
        "neither 0 nor 1",
    );
}
