//! Making, viewing and printing arrays, on the current device.

use crate::common::data;
use xp::{
    Array, ArrayView, Complex, DType, Device, DynArray, ErrorKind, NewAxis, Stream, bf16, f16, s,
};

fn counting(shape: &[usize]) -> Array<i32> {
    Array::arange(shape.iter().product()).unwrap().reshape(shape).unwrap()
}

#[track_caller]
fn assert_holds(view: xp::Result<ArrayView<i32>>, shape: &[usize], values: &[i32]) {
    let view = view.unwrap();
    assert_eq!((view.shape(), view.to_vec().unwrap().as_slice()), (shape, values));
}

#[test]
fn new_arrays() {
    // The pool hands the same memory out again.
    drop(Array::<i32>::arange(1 << 16).unwrap());
    assert_eq!(Array::<i32>::zeros(1 << 16).unwrap().to_vec().unwrap(), [0; 1 << 16]);
    assert_eq!(Array::<f64>::zeros([]).unwrap().item().unwrap(), 0.0);
    assert_eq!(
        Array::<f16>::arange(3).unwrap().to_vec().unwrap(),
        [0.0, 1.0, 2.0].map(f16::from_f32)
    );
    assert_eq!(
        Array::<Complex<f32>>::arange(2).unwrap().to_vec().unwrap(),
        [0.0.into(), 1.0.into()]
    );
    assert_eq!(Array::<u8>::from_vec(vec![]).unwrap().shape(), [0]);

    let dynamic = DynArray::zeros_of(DType::U16, [2, 1]).unwrap();
    assert_eq!(
        dynamic.view().into_typed::<i16>().unwrap_err().to_string(),
        "the array holds uint16, not int16"
    );
    assert_eq!(dynamic.into_typed::<u16>().unwrap().to_vec().unwrap(), [0, 0]);
}

#[test]
fn slices() {
    let x = counting(&[3, 4]);
    assert_holds(x.slice(s![1..-1, ..;2]), &[1, 2], &[4, 6]);
    assert_holds(x.slice(s![-1]), &[4], &[8, 9, 10, 11]);
    assert_holds(x.slice(s![..;-1, 1]), &[3], &[9, 5, 1]);
    assert_holds(x.slice(s![0, 0..4;-2]), &[2], &[3, 1]);
    assert_holds(x.slice(s![..=1, NewAxis, 3usize]), &[2, 1], &[3, 7]);
    assert_holds(x.slice(s![2, 3]), &[], &[11]);
    assert_holds(x.slice(s![3.., 2..1;-1]), &[0, 0], &[]);
    assert_holds(x.slice(s![..;isize::MIN, ..;isize::MAX]), &[1, 1], &[8]);
    assert_holds(x.t().slice_move(s![1..3, ..2]), &[2, 2], &[1, 5, 2, 6]);
    assert_holds(x.view().as_strided([2, 3], [1, 1], 8), &[2, 3], &[8, 9, 10, 9, 10, 11]);
}

#[test]
fn an_owned_array_is_copied_where_a_view_could_not_be_reshaped() {
    let flat = counting(&[2, 3]).transpose().reshape(6).unwrap();
    assert_eq!(flat.to_vec().unwrap(), [0, 3, 1, 4, 2, 5]);
}

#[test]
fn mistakes_name_the_shapes() {
    let x = counting(&[2, 3]);
    let errors = [
        (x.view().reshape(4).err(), "shape [2, 3] cannot become [4]: it has 6 elements"),
        (
            x.t().reshape(6).err(),
            "a view of shape [3, 2] and strides [1, 3] cannot become [6] without a copy; call `to_owned` first",
        ),
        (x.view().permute([0, 0]).err(), "[0, 0] does not name each axis of shape [2, 3] once"),
        (x.slice(s![2]).err(), "2 is out of range for axis 0 of shape [2, 3]"),
        (x.slice(s![.., -4..]).err(), "-4 is out of range for axis 1 of shape [2, 3]"),
        (x.slice(s![0, 0, 0]).err(), "a slice has more items than shape [2, 3] has axes"),
        (x.slice(s![..;0]).err(), "a step must follow a range, and cannot be 0"),
        (
            x.slice(s![1]).unwrap().as_strided(2, [-1], 0).err(),
            "the layout reaches elements -1..1 of an array that has 3",
        ),
        (x.item().err(), "`item` needs exactly one element, but the shape is [2, 3]"),
        (Array::from_slice([2, 2], &[1]).err(), "shape [2, 2] holds 4 values, but 1 were given"),
        (
            Array::<u8>::zeros([1 << 40; 2]).err(),
            "shape [1099511627776, 1099511627776] has too many elements",
        ),
    ];
    for (error, message) in errors {
        assert_eq!(
            error.map(|error| (error.kind(), error.to_string())),
            Some((ErrorKind::Shape, message.into()))
        );
    }
}

#[test]
fn host_memory_can_be_viewed_on_the_cpu() {
    let values = [1, 2, 3, 4, 5, 6];
    // SAFETY: each view lies within `values`, which outlives it, or is refused.
    let view = |first: *const i32| unsafe {
        ArrayView::from_raw_parts(Device::cpu(), first, [2, 2], [-3, 1])
    };
    assert_holds(view(values.as_ptr().wrapping_add(4)), &[2, 2], &[5, 6, 2, 3]);
    for bad in [std::ptr::null(), values.as_ptr().wrapping_byte_add(13)] {
        assert_eq!(view(bad).unwrap_err().kind(), ErrorKind::Argument);
    }
}

#[test]
fn scopes_nest_and_end() {
    let (outer, sim) = (Device::current().unwrap(), "sim".parse::<Device>().unwrap());
    let made_on = || Array::<u8>::zeros(1).unwrap().device();
    let seen =
        sim.scope(|| [made_on(), Stream::new(Device::cpu()).unwrap().scope(made_on), made_on()]);
    assert_eq!((seen, made_on()), ([sim, Device::cpu(), sim], outer));
}

#[test]
fn arrays_print_as_numpy_prints_them() {
    for line in std::fs::read_to_string("tests/printed/numpy.jsonl").unwrap().lines() {
        let case: serde_json::Value = serde_json::from_str(line).unwrap();
        let (shape, strides, _) = crate::common::cases::layout(&case);
        let array = data::upload(&case).as_strided(shape, strides, 0).unwrap();
        let shown = match case["precision"].as_u64() {
            Some(digits) => format!("{array:.0$}", digits as usize),
            None => array.to_string(),
        };
        let expected = case["text"].as_str().unwrap();
        assert!(shown == expected, "{array:?} shows as\n{shown}\nnot as\n{expected}");
    }
    assert_eq!(crate::common::array(&[0.1, 3.0].map(bf16::from_f32)).to_string(), "[0.1 3. ]");
}

#[test]
fn structs_of_one_name_in_one_module_are_different_dtypes() {
    let floats = {
        #[derive(Clone, Copy, xp::Storable)]
        #[repr(C)]
        struct Point(f32);
        Array::from_vec(vec![Point(1.0)]).unwrap().into_dyn()
    };
    #[derive(Clone, Copy, Debug, xp::Storable)]
    #[repr(C)]
    struct Point(u32);
    assert_eq!(floats.into_typed::<Point>().err().map(|why| why.kind()), Some(ErrorKind::DType));
}
