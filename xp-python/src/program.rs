//! Runs what the tracer has made of a Python function: some fused functions, and the way from a call's arguments to theirs.
//! python/xp_kernels/_lower.py describes the parts, under the same names.

use pyo3::exceptions::{PyIndexError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyComplex, PyDict, PyFloat, PyInt, PySet, PySlice, PyTuple};
use smallvec::{SmallVec, smallvec};
use xp_jit::{Arg, DType, FusedFunction, FusedGradient, Layout, Result, Scalar, Strided};

use crate::builder::Function;
use crate::call::{Call, Operands, operands, returned};
use crate::error::{guarded, raise};
use crate::operand::{Operand, copied, may_share, unusable};

/// Which list a value is in, and its position there.
type Slot = (u8, usize);
const ARGUMENT: u8 = 0;
const DERIVED: u8 = 1;

/// An argument's extent along an axis, or without an axis a derived number.
type Extent = (usize, Option<usize>);
/// Extents that broadcast to one.
type Dim = Vec<Extent>;

type Shape = SmallVec<[usize; 6]>;

#[derive(FromPyObject)]
struct Place {
    slot: Option<Slot>,
    keys: Vec<usize>,
    axes: Option<Vec<i64>>,
    ruler: Dim,
    is_written: bool,
}

#[derive(FromPyObject)]
struct Described {
    function: Py<Function>,
    rank: usize,
    inputs: Vec<Place>,
    cotangents: Vec<Place>,
    outputs: Vec<Place>,
    chosen: Vec<String>,
    adds: bool,
}

enum Work {
    Value(FusedFunction),
    Gradient { gradient: FusedGradient, adds: bool },
}

struct Stage {
    work: Work,
    rank: usize,
    /// The inputs, the cotangents and the outputs.
    places: Vec<Place>,
    input_count: usize,
    cotangent_count: usize,
}

impl Stage {
    fn new(
        Described { function, rank, inputs, cotangents, outputs, chosen, adds }: Described,
    ) -> Result<Self> {
        let (function, chosen) =
            (&function.get().fused, chosen.iter().map(String::as_str).collect::<Vec<_>>());
        let work = if chosen.is_empty() {
            Work::Value(function.clone())
        } else {
            Work::Gradient { gradient: function.gradient(&chosen)?, adds }
        };
        let (input_count, cotangent_count) = (inputs.len(), cotangents.len());
        Ok(Self {
            work,
            rank,
            places: [inputs, cotangents, outputs].into_iter().flatten().collect(),
            input_count,
            cotangent_count,
        })
    }

    fn run(&self, passed: &[Passed]) -> Result<()> {
        let args: SmallVec<[Arg; 8]> =
            passed.iter().zip(&self.places).map(|(passed, place)| passed.arg(place)).collect();
        let (inputs, others) = args.split_at(self.input_count);
        let (cotangents, outputs) = others.split_at(self.cotangent_count);
        match &self.work {
            Work::Value(function) => function.call_into(inputs, outputs),
            Work::Gradient { gradient, adds: false } => {
                gradient.grad_into(inputs, cotangents, outputs)
            }
            Work::Gradient { gradient, adds: true } => {
                gradient.grad_add_into(inputs, cotangents, outputs)
            }
        }
    }
}

enum Passed {
    Number(Scalar),
    Array(Strided),
}

impl Passed {
    fn arg(&self, place: &Place) -> Arg<'_> {
        match self {
            Self::Number(scalar) => (*scalar).into(),
            Self::Array(array) => Arg::array(array, place.is_written),
        }
    }
}

#[pyclass(frozen, module = "xp_kernels._core")]
pub struct Program {
    names: Vec<String>,
    /// For each argument, whether the function uses it after it has written another. A copy of it would then be out of date.
    is_used_late: Vec<bool>,
    /// Takes the arguments, and gives a tuple of the numbers and the subscripts that are computed from them.
    derive: Option<Py<PyAny>>,
    /// In each pair, the first must broadcast to the second.
    fits: Vec<(Dim, Dim)>,
    results: Vec<(DType, Vec<Dim>)>,
    /// How many results the caller gets. The others are temporaries.
    returned_count: usize,
    as_tuple: bool,
    stages: Vec<Stage>,
    writes_arguments: bool,
}

/// The values of one call.
struct Values<'a, 'py> {
    names: &'a [String],
    objects: &'a Bound<'py, PyTuple>,
    arguments: &'a [Operand<'py>],
    derived: Bound<'py, PyTuple>,
    results: Operands<'py>,
}

impl Values<'_, '_> {
    fn extent(&self, &(at, axis): &Extent) -> PyResult<usize> {
        match axis {
            Some(axis) => Ok(self.arguments[at]
                .array()
                .expect("its kind was traced")
                .strided
                .layout()
                .shape()[axis]),
            None => self.derived.get_item(at)?.extract(),
        }
    }

    fn mismatch(&self, one: &Extent, other: &Extent) -> PyResult<PyErr> {
        let said = |extent: &Extent| -> PyResult<_> {
            let place =
                extent.1.map(|axis| format!(" (axis {axis} of `{}`)", self.names[extent.0]));
            Ok(format!("{}{}", self.extent(extent)?, place.unwrap_or_default()))
        };
        Ok(PyValueError::new_err(format!(
            "the extents {} and {} do not broadcast",
            said(one)?,
            said(other)?
        )))
    }

    fn broadcast(&self, dim: &Dim) -> PyResult<usize> {
        let mut found = None;
        for extent in dim {
            match (self.extent(extent)?, found) {
                (1, _) => {}
                (own, Some((other, first))) if own != other => {
                    return Err(self.mismatch(first, extent)?);
                }
                (own, _) => found = Some((own, extent)),
            }
        }
        Ok(found.map_or(1, |(extent, _)| extent))
    }

    /// The part of a layout that a tuple selects, which has a slice or an integer for each axis.
    fn select(&self, layout: &Layout, key: usize) -> PyResult<Layout> {
        let (mut shape, mut strides, mut offset) = (Vec::new(), Vec::new(), layout.offset());
        let items = self.derived.get_item(key)?.cast_into::<PyTuple>()?;
        for ((item, &extent), &stride) in items.iter().zip(layout.shape()).zip(layout.strides()) {
            if let Ok(slice) = item.cast::<PySlice>() {
                let range = slice.indices(extent as isize)?;
                shape.push(range.slicelength);
                strides.push(if range.slicelength > 1 { stride * range.step } else { stride });
                offset += if range.slicelength > 0 { stride * range.start } else { 0 };
            } else {
                let (index, extent) = (item.extract::<isize>()?, extent as isize);
                if !(-extent..extent).contains(&index) {
                    return Err(PyIndexError::new_err(format!(
                        "the index {index} is out of range for an axis of {extent}"
                    )));
                }
                offset += stride * index.rem_euclid(extent);
            }
        }
        Layout::new(&shape, &strides, offset).map_err(raise)
    }

    /// An array of bytes that lends a function only its shape. Each element is the first byte of some other array.
    fn ruler(&self, dim: &Dim) -> PyResult<Passed> {
        let mut arrays = self
            .arguments
            .iter()
            .chain(&self.results)
            .filter_map(|operand| Some(&operand.array()?.strided));
        let extent = self.broadcast(dim)?;
        Ok(Passed::Array(
            match arrays.find(|array| !array.layout().is_empty()) {
                // SAFETY: the byte is part of an array that the call holds, and is not written through this one.
                Some(array) => unsafe {
                    Strided::from_raw_parts(
                        array.device(),
                        DType::U8,
                        array.exposed_address() as *mut u8,
                        &[extent],
                        &[0],
                    )
                },
                None => {
                    let device = self
                        .arguments
                        .iter()
                        .chain(&self.results)
                        .find_map(|operand| Some(operand.array()?.strided.device()));
                    let device = device.map_or_else(crate::call::host, Ok);
                    device.and_then(|device| {
                        Strided::zeros(device, DType::U8, &[1])?.with_layout(Layout::new(
                            &[extent],
                            &[0],
                            0,
                        )?)
                    })
                }
            }
            .map_err(raise)?,
        ))
    }

    fn pass(&self, place: &Place, rank: usize) -> PyResult<Passed> {
        let of = |operand: &Operand, at| match operand {
            Operand::Array(array) => Ok(Passed::Array(array.strided.clone())),
            Operand::Number(scalar) | Operand::Typed(scalar) => Ok(Passed::Number(*scalar)),
            _ => Err(unusable(at, &self.objects.get_item(at)?)),
        };
        let passed = match place.slot {
            Some((ARGUMENT, at)) => of(&self.arguments[at], at),
            Some((DERIVED, at)) => of(&Operand::of(&self.derived.get_item(at)?)?, 0),
            Some((_, at)) => of(&self.results[at], 0),
            None => self.ruler(&place.ruler),
        }?;
        let is_in_place = |axes: &Vec<i64>| axes.iter().copied().eq(-(rank as i64)..0);
        if place.keys.is_empty() && place.axes.as_ref().is_none_or(is_in_place) {
            return Ok(passed);
        }
        let Passed::Array(array) = passed else { return Ok(passed) };
        let mut layout = place
            .keys
            .iter()
            .try_fold(array.layout().clone(), |layout, &key| self.select(&layout, key))?;
        if let Some(axes) = &place.axes {
            let (mut shape, mut strides): (Shape, SmallVec<[isize; 6]>) =
                (smallvec![1; rank], smallvec![0; rank]);
            for ((&axis, &extent), &stride) in axes.iter().zip(layout.shape()).zip(layout.strides())
            {
                let at = rank - axis.unsigned_abs() as usize;
                (shape[at], strides[at]) = (extent, stride);
            }
            layout = Layout::new(&shape, &strides, layout.offset()).map_err(raise)?;
        }
        array.with_layout(layout).map(Passed::Array).map_err(raise)
    }
}

impl Program {
    fn places(&self) -> impl Iterator<Item = &Place> {
        self.stages.iter().flat_map(|stage| &stage.places)
    }

    /// The positions among all places of those that are read and share memory with an argument that is written.
    fn overlapping(&self, arguments: &[Operand], passed: &[Passed]) -> PyResult<Vec<usize>> {
        let given =
            self.places().zip(passed).enumerate().filter_map(|(position, both)| match both {
                (&Place { slot: Some((ARGUMENT, at)), is_written, .. }, Passed::Array(array)) => {
                    Some((position, at, is_written, array))
                }
                _ => None,
            });
        let (written, read): (Vec<_>, Vec<_>) = given.partition(|place| place.2);
        for &(_, at, _, array) in &written {
            arguments[at].array().expect("it was passed as one").begin_writing()?;
            let is_late = |other: &&(_, usize, bool, _)| other.2 || self.is_used_late[other.1];
            let mut others =
                written.iter().chain(&read).filter(|other| other.1 != at).filter(is_late);
            if let Some(other) = others.find(|other| may_share(array, other.3)) {
                let (one, other) = (&self.names[at], &self.names[other.1]);
                return Err(PyValueError::new_err(format!(
                    "`{other}` is used after `{one}` is written, but they share memory"
                )));
            }
        }
        Ok(read
            .iter()
            .filter(|read| written.iter().any(|written| may_share(read.3, written.3)))
            .map(|read| read.0)
            .collect())
    }

    fn run_on<'py>(
        &self,
        objects: &Bound<'py, PyTuple>,
        arguments: &[Operand<'py>],
    ) -> PyResult<Bound<'py, PyAny>> {
        let py = objects.py();
        let derived = match &self.derive {
            Some(derive) => derive.bind(py).call1((objects,))?.cast_into()?,
            None => PyTuple::empty(py),
        };
        let mut values =
            Values { names: &self.names, objects, arguments, derived, results: Operands::new() };
        for (value, target) in &self.fits {
            let (own, wanted) = (values.broadcast(value)?, values.broadcast(target)?);
            if own != 1 && own != wanted {
                return Err(PyValueError::new_err(format!(
                    "a value has the extent {own} where its destination has {wanted}"
                )));
            }
        }
        let call = Call::new(py, arguments, None)?;
        for (dtype, dims) in &self.results {
            let shape =
                dims.iter().map(|dim| values.broadcast(dim)).collect::<PyResult<Shape>>()?;
            values.results.push(Operand::Array(call.allocate(*dtype, &shape)?));
        }
        let mut passed = Vec::with_capacity(8);
        for stage in &self.stages {
            for place in &stage.places {
                passed.push(values.pass(place, stage.rank)?);
            }
        }
        let to_copy =
            if self.writes_arguments { self.overlapping(arguments, &passed)? } else { Vec::new() };
        call.run(move || {
            for position in to_copy {
                if let Passed::Array(array) = &mut passed[position] {
                    *array = copied(array)?;
                }
            }
            let mut left = &passed[..];
            self.stages.iter().try_for_each(|stage| {
                stage.run(left.split_off(..stage.places.len()).expect("each place has a value"))
            })
        })?;
        returned(py, &values.results[..self.returned_count], self.as_tuple)
    }
}

#[pymethods]
impl Program {
    #[new]
    fn new(
        arguments: Vec<(String, bool)>,
        derive: Option<Py<PyAny>>,
        fits: Vec<(Dim, Dim)>,
        results: Vec<(String, Vec<Dim>)>,
        returned_count: usize,
        as_tuple: bool,
        stages: Vec<Described>,
    ) -> PyResult<Self> {
        guarded(|| {
            let results = results
                .into_iter()
                .map(|(dtype, dims)| Ok((dtype.parse()?, dims)))
                .collect::<Result<_>>()
                .map_err(raise)?;
            let stages: Vec<_> =
                stages.into_iter().map(Stage::new).collect::<Result<_>>().map_err(raise)?;
            let writes =
                |place: &Place| place.is_written && matches!(place.slot, Some((ARGUMENT, _)));
            let writes_arguments = stages.iter().flat_map(|stage| &stage.places).any(writes);
            let (names, is_used_late) = arguments.into_iter().unzip();
            Ok(Self {
                names,
                is_used_late,
                derive,
                fits,
                results,
                returned_count,
                as_tuple,
                stages,
                writes_arguments,
            })
        })
    }

    /// `objects` are of the kinds that were traced.
    fn run<'py>(&self, objects: &Bound<'py, PyTuple>) -> PyResult<Bound<'py, PyAny>> {
        guarded(|| self.run_on(objects, &operands(objects)?))
    }
}

/// What a trace depends on. An array's kind is its dtype and its rank, a NumPy scalar's has `None` for that, and a number's is its class. For anything else, and at the
/// positions of `constants`, the kind is what `constant_kind` says.
fn kinds_of<'py>(
    objects: &Bound<'py, PyTuple>,
    operands: &[Operand<'py>],
    constants: &Bound<'py, PySet>,
    constant_kind: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyTuple>> {
    let py = objects.py();
    let typed =
        |dtype: DType, rank: Option<usize>| Ok((dtype.name(), rank).into_pyobject(py)?.into_any());
    let kind = |(at, (operand, object)): (usize, (&Operand, Bound<'py, PyAny>))| match operand {
        Operand::Array(array) => {
            typed(array.strided.dtype(), Some(array.strided.layout().shape().len()))
        }
        _ if constants.contains(at)? => constant_kind.call1((object,)),
        Operand::Typed(scalar) => typed(scalar.dtype(), None),
        _ if object.is_exact_instance_of::<PyFloat>()
            || object.is_exact_instance_of::<PyInt>()
            || object.is_exact_instance_of::<PyComplex>() =>
        {
            Ok(object.get_type().into_any())
        }
        _ => constant_kind.call1((object,)),
    };
    PyTuple::new(
        py,
        operands
            .iter()
            .zip(objects)
            .enumerate()
            .map(kind)
            .collect::<PyResult<SmallVec<[_; 6]>>>()?,
    )
}

#[pyfunction]
pub fn kinds<'py>(
    objects: &Bound<'py, PyTuple>,
    constants: &Bound<'py, PySet>,
    constant_kind: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyTuple>> {
    guarded(|| kinds_of(objects, &operands(objects)?, constants, constant_kind))
}

/// The usual call: it runs the program that `programs` has for the arguments' kinds. It gives `NotImplemented` if there is none, or
/// if PyTorch must record the call.
#[pyfunction]
pub fn call_traced<'py>(
    objects: &Bound<'py, PyTuple>,
    constants: &Bound<'py, PySet>,
    constant_kind: &Bound<'py, PyAny>,
    programs: &Bound<'py, PyDict>,
) -> PyResult<Bound<'py, PyAny>> {
    guarded(|| {
        let (operands, declined) =
            (operands(objects)?, || Ok(objects.py().NotImplemented().into_bound(objects.py())));
        let Some(program) =
            programs.get_item(kinds_of(objects, &operands, constants, constant_kind)?)?
        else {
            return declined();
        };
        for array in operands.iter().filter_map(Operand::array) {
            if array.is_recorded()? {
                return declined();
            }
        }
        program.cast::<Program>()?.get().run_on(objects, &operands)
    })
}
