//! The IR's builder for the tracer in python/xp_kernels/_lower.py. Its values are numbered in the order in which they are made.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use xp_jit::ir::{self, Binary, Boundary, Constant, Math, Position, Reducer, Type, Unary, Value};
use xp_jit::{Arithmetic, DType, FusedFunction};

use crate::error::{detached, guarded, raise};

fn unknown(what: &str, name: &str) -> PyErr {
    PyValueError::new_err(format!("there is no {what} `{name}`"))
}

fn type_named(name: &str) -> PyResult<Type> {
    name.parse::<DType>().map_err(raise)?.ir_type().ok_or_else(|| unknown("dtype", name))
}

fn binary_named(name: &str) -> Option<Binary> {
    use Binary::*;
    let all = [Add, Sub, Mul, Div, Rem, BitAnd, BitOr, BitXor, Shl, Shr, Eq, Ne, Lt, Le, Gt, Ge];
    all.into_iter().find(|operator| format!("{operator:?}") == name)
}

fn reducer_named(name: &str) -> PyResult<Reducer> {
    use Reducer::*;
    let all = [Sum, Prod, Mean, Min, Max, ArgMin, ArgMax, Any, All];
    all.into_iter()
        .find(|reducer| format!("{reducer:?}") == name)
        .ok_or_else(|| unknown("reduction", name))
}

#[pyclass(module = "xp_kernels._core")]
pub struct Builder {
    /// `None` once it is finished.
    builder: Option<ir::Builder>,
    values: Vec<Value>,
}

impl Builder {
    /// Takes a step on the values that have these numbers, and numbers its result.
    fn step(
        &mut self,
        operands: &[usize],
        step: impl FnOnce(&mut ir::Builder, &[Value]) -> ir::Result<Value>,
    ) -> PyResult<usize> {
        guarded(|| {
            let operands: Vec<_> = operands.iter().map(|&at| self.values[at]).collect();
            let made = step(self.builder.as_mut().expect("the builder is not finished"), &operands);
            self.values.push(made.map_err(|why| PyValueError::new_err(why.to_string()))?);
            Ok(self.values.len() - 1)
        })
    }

    fn along(
        &mut self,
        value: usize,
        axes: &[i64],
        step: impl FnOnce(&mut ir::Builder, Value, Value) -> ir::Result<Value>,
    ) -> PyResult<usize> {
        self.step(&[value], |builder, operands| {
            let axes = builder.constant(Constant::axes(axes));
            step(builder, operands[0], axes)
        })
    }
}

#[pymethods]
impl Builder {
    #[new]
    fn new(name: &str, file: &str, line: u32) -> Self {
        Self {
            builder: Some(ir::Builder::starting_at(name, Position { file: file.into(), line })),
            values: Vec::new(),
        }
    }

    fn at(&mut self, line: u32) {
        self.builder.iter_mut().for_each(|builder| builder.at(line));
    }

    /// `rank` counts for the roles that take a whole array.
    fn param(&mut self, name: &str, dtype: &str, role: &str, rank: usize) -> PyResult<usize> {
        let (number, view) = (type_named(dtype)?, |item: Type, mutable| Type::View {
            item: item.into(),
            rank,
            mutable,
        });
        let ty = match role {
            "element" => number,
            "updated" => number.reference(),
            "gathered" => view(number, false),
            "scattered" => view(number, true),
            "added" => view(Type::Atomic(number.into()), false),
            "bins" => Type::Slice(Type::Atomic(number.into()).into()),
            _ => return Err(unknown("role", role)),
        };
        self.step(&[], |builder, _| Ok(builder.param(name, ty)))
    }

    fn constant(&mut self, dtype: &str, bits: u64) -> PyResult<usize> {
        let constant = Constant::from_bits(type_named(dtype)?, bits)
            .ok_or_else(|| unknown("constant of", dtype))?;
        self.step(&[], |builder, _| Ok(builder.constant(constant)))
    }

    fn cast(&mut self, value: usize, dtype: &str) -> PyResult<usize> {
        let ty = type_named(dtype)?;
        self.step(&[value], |builder, operands| builder.cast(operands[0], ty))
    }

    /// An operator such as `Add`, one of Rust's methods such as `sqrt`, or another step that needs only its operands. A step that
    /// writes gives the value that it has written.
    fn apply(&mut self, name: &str, operands: Vec<usize>) -> PyResult<usize> {
        self.step(&operands, |builder, operands| match (name, operands) {
            ("Neg", &[value]) => builder.unary(Unary::Neg, value),
            ("Not", &[value]) => builder.unary(Unary::Not, value),
            ("real", &[value]) => builder.part(value, 0),
            ("imag", &[value]) => builder.part(value, 1),
            ("complex", &[real, imaginary]) => builder.complex(real, imaginary),
            ("spread", &[value, other]) => builder.spread(value, other),
            ("stop_gradient", &[value]) => builder.stop_gradient(value),
            ("select", &[condition, then, otherwise]) => {
                let chosen =
                    builder.branch(condition, |_| Ok(vec![then]), |_| Ok(vec![otherwise]))?[0];
                // The IR sees no choice in a constant condition or between equal values, but NumPy broadcasts all three.
                operands.iter().try_fold(chosen, |chosen, &operand| builder.spread(chosen, operand))
            }
            ("load", &[reference]) => builder.load(reference),
            ("store", &[reference, value]) => builder.store(reference, value).map(|()| value),
            ("gathered", &[view, ref indices @ ..]) => builder.gather_at(view, indices),
            ("scattered", &[view, value, ref indices @ ..]) => {
                builder.scatter(view, indices, value).map(|()| value)
            }
            ("added", &[view, value, ref indices @ ..]) => {
                builder.scatter_add(view, indices, value).map(|()| value)
            }
            _ => match binary_named(name) {
                Some(operator) => builder.binary(operator, operands[0], operands[1]),
                None => builder.math(
                    Math::named(name).expect("the tracer names only functions that exist"),
                    operands,
                ),
            },
        })
    }

    fn check(&mut self, holds: usize, message: &str) -> PyResult<usize> {
        self.step(&[holds], |builder, operands| {
            builder.assert(operands[0], message).map(|()| operands[0])
        })
    }

    fn reduce(&mut self, name: &str, value: usize, axes: Vec<i64>) -> PyResult<usize> {
        let reducer = reducer_named(name)?;
        self.along(value, &axes, |builder, value, axes| builder.reduce(reducer, value, axes, true))
    }

    fn running(&mut self, name: &str, value: usize, axis: i64) -> PyResult<usize> {
        let reducer = reducer_named(name)?;
        self.along(value, &[axis], |builder, value, axes| builder.running(reducer, value, axes))
    }

    fn coordinate(&mut self, value: usize, axis: i64) -> PyResult<usize> {
        self.along(value, &[axis], ir::Builder::coordinate)
    }

    fn neighbour(
        &mut self,
        value: usize,
        axes: Vec<i64>,
        offsets: Vec<i64>,
        mode: &str,
        cval: f64,
    ) -> PyResult<usize> {
        let boundary = match mode {
            "reflect" => Boundary::Reflect,
            "mirror" => Boundary::Mirror,
            "nearest" => Boundary::Nearest,
            "wrap" => Boundary::Wrap,
            "constant" => Boundary::Constant(cval),
            _ => return Err(unknown("mode", mode)),
        };
        self.along(value, &axes, |builder, value, axes| {
            builder.neighbour(value, axes, &offsets, boundary)
        })
    }

    fn finish(
        &mut self,
        py: Python<'_>,
        results: Vec<usize>,
        contract: bool,
        fast_math: bool,
    ) -> PyResult<Function> {
        let arithmetic = if fast_math {
            Arithmetic::FastMath
        } else if contract {
            Arithmetic::Contract
        } else {
            Arithmetic::Exact
        };
        guarded(|| {
            let results: Vec<_> = results.iter().map(|&at| self.values[at]).collect();
            let ir = self.builder.take().expect("the builder is not finished").finish(&results);
            let ir = Arc::new(ir.map_err(|why| PyValueError::new_err(why.to_string()))?);
            let mut hasher = DefaultHasher::new();
            (&ir, arithmetic).hash(&mut hasher);
            Ok(Function {
                fused: detached(py, || FusedFunction::with_arithmetic(ir, arithmetic))?,
                digest: hasher.finish(),
            })
        })
    }
}

#[pyclass(frozen, module = "xp_kernels._core")]
pub struct Function {
    pub fused: FusedFunction,
    /// A number that differs between functions, and is the same in every process.
    #[pyo3(get)]
    digest: u64,
}
