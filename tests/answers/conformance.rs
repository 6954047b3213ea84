//! One test for each case in tests/cases, on the current device.

use crate::common::cases::{self, Case};
use crate::common::data::{self, Number};
use libtest_mimic::{Failed, Trial};
use serde_json::Value as Json;
use xp::{Arg, ArrayViewMut, DType, Device, Dyn, DynArray, ErrorKind};

pub fn tests() -> Vec<Trial> {
    let trial =
        |case: Case| Trial::test(format!("conformance::{}", case.id()), move || check(&case));
    cases::all().into_iter().map(trial).collect()
}

struct Outcome {
    dtype: DType,
    shape: Vec<usize>,
    values: Vec<Number>,
}

fn check(case: &Case) -> Result<(), Failed> {
    let outcomes = match (run(case), case.is_refused()) {
        (Ok(outcomes), false) => outcomes,
        (Ok(_), true) => return Err("it was not refused".into()),
        (Err(why), true) if ![ErrorKind::Toolchain, ErrorKind::Device].contains(&why.kind()) => {
            return Ok(());
        }
        (Err(why), _) => return Err(why.into()),
    };
    assert_eq!(outcomes.len(), case.arguments("expect").len());
    for (at, (found, expected)) in outcomes.iter().zip(case.arguments("expect")).enumerate() {
        assert_eq!(
            (found.dtype, &found.shape),
            (data::dtype(expected), &data::list(&expected["shape"]))
        );
        let tolerance = match found.dtype {
            DType::BF16 => 1.6e-2,
            DType::F16 => 2e-3,
            DType::F32 | DType::C64 => 2e-5,
            _ => 1e-11,
        };
        for (k, (found, expected)) in found.values.iter().zip(data::numbers(expected)).enumerate() {
            assert!(
                found.matches(expected, tolerance),
                "output {at}[{k}] is {found:?}, not {expected:?}"
            );
        }
    }
    Ok(())
}

fn run(case: &Case) -> xp::Result<Vec<Outcome>> {
    let (inputs, outputs) = (case.arguments("inputs"), case.arguments("outputs"));
    let given = || inputs.iter().chain(outputs);
    let mut memory: Vec<_> =
        given().map(|json| json.get("data").map(|_| data::upload(json))).collect();
    let mut views: Vec<_> = memory.iter_mut().zip(given()).map(view).collect();
    let args = views.iter_mut().zip(given());
    let args: Vec<_> = args
        .map(|(view, json)| view.as_mut().map_or_else(|| data::scalar(json).into(), Arg::from))
        .collect();

    let outcome = |view: xp::ArrayView<'_, Dyn>| {
        Ok(Outcome {
            dtype: view.dtype(),
            shape: view.shape().into(),
            values: data::download(view)?,
        })
    };
    if case.is_raw() {
        // SAFETY: each case stays within its arrays, or is refused before it runs.
        unsafe { case.raw_kernel()?.launch(case.launch(), args)? };
        Device::current()?.synchronize()?;
        return views.iter().flatten().map(|view| outcome(view.view())).collect();
    }

    if outputs.is_empty() {
        let results: Vec<DynArray> = match case.is_reduction() {
            true => case.along(&case.reduction()?).call(args)?,
            false => case.call(&case.kernel()?).call(args)?,
        };
        Device::current()?.synchronize()?;
        return results.iter().map(|array| outcome(array.view())).collect();
    }
    let (input_args, output_args) = args.split_at(inputs.len());
    match case.is_reduction() {
        true => case.along(&case.reduction()?).call_into(input_args, output_args)?,
        false => case.call(&case.kernel()?).call_into(input_args, output_args)?,
    }
    let outcomes =
        views[inputs.len()..].iter().flatten().map(|view| outcome(view.view())).collect();
    for (memory, json) in memory[inputs.len()..].iter().flatten().zip(outputs) {
        assert_untouched_outside_view(json, &data::download(memory.view())?);
    }
    outcomes
}

fn view<'a>((memory, json): (&'a mut Option<DynArray>, &Json)) -> Option<ArrayViewMut<'a, Dyn>> {
    let memory = memory.as_mut()?;
    let (shape, strides, offset) = cases::layout(json);
    Some(memory.view_mut().as_strided(shape, strides, offset).unwrap())
}

fn assert_untouched_outside_view(json: &Json, now: &[Number]) {
    let (shape, strides, offset) = cases::layout(json);
    let inside = shape.iter().zip(strides).fold(vec![offset], |offsets, (&extent, stride)| {
        let along =
            |at: usize| (0..extent as isize).map(move |k| at.wrapping_add_signed(k * stride));
        offsets.into_iter().flat_map(along).collect()
    });
    for (at, (now, before)) in now.iter().zip(data::numbers(json)).enumerate() {
        assert!(
            inside.contains(&at) || now.matches(before, 0.0),
            "element {at}, outside the view, changed"
        );
    }
}
