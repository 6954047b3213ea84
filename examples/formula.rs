//! Builds a fused function from a formula on the command line, and runs it:
//!
//! ```text
//! cargo run --example formula -- 'exp(x - max(x, -1)) / sum(exp(x - max(x, -1)), -1) * w' 'x=1,2,3;4,4,4' w=10
//! ```
//!
//! A formula has `+ - * /`, parentheses, numbers, variables, Rust's methods of floats written as functions, such as
//! `atan2(y, x)`, and the reductions `sum`, `prod`, `mean`, `min` and `max` along one axis. A variable's value is a number,
//! a list with commas, or rows of those with semicolons between them.

use std::collections::BTreeMap;
use std::error::Error;
use std::process::ExitCode;

use syn::{BinOp, Expr, Lit, UnOp};
use xp::ir::{Binary, Builder, Constant, Math, Reducer, Type, Unary, Value};
use xp::{Arg, ArgSpec, Array, FusedFunction};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

struct Translator<'a> {
    builder: Builder,
    variables: BTreeMap<&'a str, Value>,
}

/// The value of a literal, which may have a minus before it.
fn number(expr: &Expr) -> Option<f64> {
    match expr {
        Expr::Lit(syn::ExprLit { lit: Lit::Int(digits), .. }) => digits.base10_parse().ok(),
        Expr::Lit(syn::ExprLit { lit: Lit::Float(digits), .. }) => digits.base10_parse().ok(),
        Expr::Unary(syn::ExprUnary { op: UnOp::Neg(_), expr, .. }) => {
            number(expr).map(|number| -number)
        }
        _ => None,
    }
}

fn name(expr: &Expr) -> Result<String> {
    let name = if let Expr::Path(path) = expr { path.path.get_ident() } else { None };
    Ok(name.ok_or("a formula has only numbers, variables, `+ - * /` and calls")?.to_string())
}

impl Translator<'_> {
    fn value(&mut self, expr: &Expr) -> Result<Value> {
        if let Some(number) = number(expr) {
            return Ok(self.builder.constant(number));
        }
        match expr {
            Expr::Paren(inner) => self.value(&inner.expr),
            Expr::Unary(syn::ExprUnary { op: UnOp::Neg(_), expr, .. }) => {
                let operand = self.value(expr)?;
                Ok(self.builder.unary(Unary::Neg, operand)?)
            }
            Expr::Binary(both) => {
                let operator = match both.op {
                    BinOp::Add(_) => Binary::Add,
                    BinOp::Sub(_) => Binary::Sub,
                    BinOp::Mul(_) => Binary::Mul,
                    BinOp::Div(_) => Binary::Div,
                    _ => return Err("the operators are `+ - * /`".into()),
                };
                let (left, right) = (self.value(&both.left)?, self.value(&both.right)?);
                Ok(self.builder.binary(operator, left, right)?)
            }
            Expr::Call(call) => {
                self.call(&name(&call.func)?, &call.args.iter().collect::<Vec<_>>())
            }
            _ => {
                let name = name(expr)?;
                Ok(*self
                    .variables
                    .get(name.as_str())
                    .ok_or(format!("`{name}` has no value; pass `{name}=1,2,3`"))?)
            }
        }
    }

    fn call(&mut self, name: &str, arguments: &[&Expr]) -> Result<Value> {
        let reducer = match name {
            "sum" => Reducer::Sum,
            "prod" => Reducer::Prod,
            "mean" => Reducer::Mean,
            "min" => Reducer::Min,
            "max" => Reducer::Max,
            _ => {
                let function = Math::named(name).ok_or(format!("there is no function `{name}`"))?;
                let operands = arguments
                    .iter()
                    .map(|argument| self.value(argument))
                    .collect::<Result<Vec<_>>>()?;
                return Ok(self.builder.math(function, &operands)?);
            }
        };
        let axis =
            arguments.get(1).and_then(|axis| number(axis)).filter(|axis| axis.fract() == 0.0);
        let (&[value, _], Some(axis)) = (arguments, axis) else {
            return Err(format!("`{name}` takes a value and an axis, as in `{name}(x, -1)`").into());
        };
        let (value, axes) =
            (self.value(value)?, self.builder.constant(Constant::axes(&[axis as i64])));
        Ok(self.builder.reduce(reducer, value, axes, false)?)
    }
}

/// Reads `name=1,2;3,4`.
fn variable(text: &str) -> Result<(&str, Array<f64>)> {
    let (name, rows) =
        text.split_once('=').ok_or(format!("`{text}` is not of the form `name=1,2,3`"))?;
    let number =
        |word: &str| word.trim().parse().map_err(|_| format!("`{word}` in `{name}` is no number"));
    let rows = rows.split(';').map(|row| row.split(',').map(number).collect());
    let rows = rows.collect::<std::result::Result<Vec<Vec<f64>>, _>>()?;
    let shape = match [rows.len(), rows[0].len()] {
        [_, columns] if rows.iter().any(|row| row.len() != columns) => {
            return Err(format!("the rows of `{name}` differ in length").into());
        }
        [1, 1] => vec![],
        [1, columns] => vec![columns],
        both => both.into(),
    };
    Ok((name.trim(), Array::from_slice(&shape[..], &rows.concat())?))
}

fn run(arguments: &[String]) -> Result<()> {
    let [formula, variables @ ..] = arguments else {
        return Err("usage: formula FORMULA [NAME=VALUES..]".into());
    };
    let arrays = variables.iter().map(|text| variable(text)).collect::<Result<BTreeMap<_, _>>>()?;

    let mut builder =
        Builder::starting_at("formula", xp::ir::Position { file: "the formula".into(), line: 1 });
    let variables = arrays.keys().map(|&name| (name, builder.param(name, Type::F64))).collect();
    let mut translator = Translator { builder, variables };
    let result = translator.value(&syn::parse_str(formula)?)?;
    let function = translator.builder.finish(&[result])?;
    print!("{function}");

    let function = FusedFunction::new(function)?;
    let described = arrays.values().map(ArgSpec::of).collect::<xp::Result<Vec<_>>>()?;
    println!("kernels: {}", function.plan(&described)?.kernel_count());
    println!(
        "{}",
        function.call::<xp::DynArray>(arrays.values().map(Arg::from).collect::<Vec<_>>())?
    );
    Ok(())
}

fn main() -> ExitCode {
    match run(&std::env::args().skip(1).collect::<Vec<_>>()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(why) => {
            eprintln!("error: {why}");
            ExitCode::FAILURE
        }
    }
}
