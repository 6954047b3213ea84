//! Runs functions whose numbers are `u64` and `Bool`. It follows the descriptions of the operations, and shares no code
//! with the passes.

use std::rc::Rc;

use xp_ir::{
    Binary, Block, Constant, Data, Function, Instruction, Label, Math, Op, Type, Unary, Value,
};

/// What a value holds while a function runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Datum {
    Number(u64),
    Parts(Rc<Vec<Datum>>),
    /// The positions of the parts that lead to a place. The first is that of a variable in the machine's memory.
    Reference(Vec<u64>),
}

impl Datum {
    fn parts(parts: impl IntoIterator<Item = Self>) -> Self {
        Self::Parts(Rc::new(parts.into_iter().collect()))
    }

    /// A value whose numbers are all `number`, and whose references point nowhere.
    fn filled(ty: &Type, number: u64) -> Self {
        match ty {
            Type::Ref(_) => Self::Reference(vec![u64::MAX, 0]),
            Type::Bool => Self::Number(number & 1),
            Type::Array(item, len) => Self::parts(vec![Self::filled(item, number); *len]),
            _ if ty.part_count().is_none() => Self::Number(number),
            _ => Self::parts(ty.parts().map(|part| Self::filled(&part, number))),
        }
    }

    pub fn number(&self) -> u64 {
        let Self::Number(number) = self else { panic!("{self:?} is no number") };
        *number
    }

    fn part(&self, position: u64) -> Result<&Self, Stop> {
        let Self::Parts(parts) = self else { return Err(Stop::OutOfBounds) };
        parts.get(position as usize).ok_or(Stop::OutOfBounds)
    }

    fn path(&self) -> &[u64] {
        let Self::Reference(path) = self else { panic!("{self:?} is no reference") };
        path
    }
}

/// Why a block does not run to its end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    Exit(Label),
    Return(Vec<Datum>),
    /// The operation that has failed, with its operands.
    Failed(String),
    OutOfBounds,
    Endless,
}

/// All that a run shows.
#[derive(Debug, PartialEq, Eq)]
pub struct Outcome {
    /// The results, with tuples taken apart, and then the last values of the parameters that are references.
    pub results: Result<Vec<Datum>, Stop>,
    pub printed: Vec<Vec<Datum>>,
}

/// Runs a function's body, or a slice of it. There is an argument for each parameter of the function. It holds the items
/// of a slice, or else one number.
pub fn run(function: &Function, block: &Block, arguments: &[Vec<u64>]) -> Outcome {
    let mut machine = Machine { memory: Vec::new(), printed: Vec::new(), rounds_left: 1_000_000 };
    let (mut given, mut updated) = (Vec::new(), Vec::new());
    for (param, numbers) in function.body().params.iter().zip(arguments) {
        if !block.params.contains(param) {
            continue;
        }
        let items = numbers.iter().map(|&number| Datum::Number(number));
        given.push(match function.type_of(*param) {
            Type::Slice(_) => {
                Datum::parts([machine.allocate(items), Datum::Number(numbers.len() as u64)])
            }
            Type::Ref(_) => {
                updated.push(machine.allocate(items));
                updated[updated.len() - 1].clone()
            }
            _ => Datum::Number(numbers[0]),
        });
    }
    let results = machine.call(function, block, given).and_then(|results| {
        let apart =
            |result| if let Datum::Parts(parts) = result { parts.to_vec() } else { vec![result] };
        let last = updated.iter().map(|reference| machine.load(reference));
        results.into_iter().flat_map(apart).map(Ok).chain(last).collect()
    });
    Outcome { results, printed: machine.printed }
}

struct Machine {
    /// The items that lie side by side in each variable, argument and stored constant.
    memory: Vec<Datum>,
    printed: Vec<Vec<Datum>>,
    rounds_left: usize,
}

struct Frame {
    values: Vec<Option<Datum>>,
}

impl Frame {
    fn get(&self, values: &[Value]) -> Vec<Datum> {
        values
            .iter()
            .map(|value| self.values[value.number()].clone().expect("it has been defined"))
            .collect()
    }

    fn set(&mut self, values: &[Value], data: Vec<Datum>) {
        assert_eq!(values.len(), data.len());
        values
            .iter()
            .zip(data)
            .for_each(|(value, datum)| self.values[value.number()] = Some(datum));
    }
}

impl Machine {
    fn allocate(&mut self, items: impl IntoIterator<Item = Datum>) -> Datum {
        self.memory.push(Datum::parts(items));
        Datum::Reference(vec![self.memory.len() as u64 - 1, 0])
    }

    fn load(&self, reference: &Datum) -> Result<Datum, Stop> {
        let path = reference.path();
        let whole = self.memory.get(path[0] as usize).ok_or(Stop::OutOfBounds)?;
        path[1..].iter().try_fold(whole, |whole, &at| whole.part(at)).cloned()
    }

    fn store(&mut self, reference: &Datum, value: Datum) -> Result<(), Stop> {
        self.load(reference)?;
        let path = reference.path();
        *path[1..].iter().fold(&mut self.memory[path[0] as usize], |whole, &at| match whole {
            Datum::Parts(parts) => &mut Rc::make_mut(parts)[at as usize],
            _ => unreachable!("the load has followed the path"),
        }) = value;
        Ok(())
    }

    fn call(
        &mut self,
        function: &Function,
        body: &Block,
        arguments: Vec<Datum>,
    ) -> Result<Vec<Datum>, Stop> {
        let mut frame = Frame { values: vec![None; function.value_count()] };
        match self.block(&mut frame, body, arguments) {
            Err(Stop::Return(results)) => Ok(results),
            other => other,
        }
    }

    fn block(
        &mut self,
        frame: &mut Frame,
        block: &Block,
        arguments: Vec<Datum>,
    ) -> Result<Vec<Datum>, Stop> {
        frame.set(&block.params, arguments);
        for instruction in &block.instructions {
            let results = match (self.instruction(frame, instruction), &instruction.op) {
                (Err(Stop::Exit(left)), Op::Loop(label) | Op::Scope(label)) if left == *label => {
                    Vec::new()
                }
                (other, _) => other?,
            };
            frame.set(&instruction.results, results);
        }
        Ok(frame.get(&block.yields))
    }

    fn instruction(
        &mut self,
        frame: &mut Frame,
        instruction: &Instruction,
    ) -> Result<Vec<Datum>, Stop> {
        let Instruction { op, blocks, .. } = instruction;
        let mut operands = frame.get(&instruction.operands);
        match op {
            Op::If => {
                self.block(frame, &blocks[usize::from(operands[0].number() == 0)], Vec::new())
            }
            Op::Scope(_) => self.block(frame, &blocks[0], Vec::new()),
            Op::Loop(_) => loop {
                self.rounds_left = self.rounds_left.checked_sub(1).ok_or(Stop::Endless)?;
                operands = self.block(frame, &blocks[0], operands)?;
                let results = operands.split_off(1 + blocks[0].params.len());
                if operands.remove(0).number() == 0 {
                    return Ok(results);
                }
            },
            Op::Exit(label) => Err(Stop::Exit(*label)),
            Op::Return => Err(Stop::Return(operands)),
            Op::Call(callee) => self.call(callee, callee.body(), operands),
            _ => Ok(vec![self.step(op, &operands)?]),
        }
    }

    /// An undefined constant is zero, as it is in C++.
    fn constant(&mut self, constant: &Constant) -> Datum {
        let mut each =
            |parts: &[Constant]| parts.iter().map(|part| self.constant(part)).collect::<Vec<_>>();
        match constant.data() {
            Data::Bits(bits) => Datum::Number(*bits),
            Data::Parts(parts) => Datum::parts(each(parts)),
            Data::Stored(items) => {
                let items = each(items);
                self.allocate(items)
            }
            _ => Datum::filled(constant.ty(), 0),
        }
    }

    fn step(&mut self, op: &Op, operands: &[Datum]) -> Result<Datum, Stop> {
        use Datum::{Number, Reference};
        let failure = || Stop::Failed(format!("{op:?} {operands:?}"));
        Ok(match (op, operands) {
            (Op::Constant(constant), _) => self.constant(constant),
            (Op::Unary(Unary::Not), [Number(holds @ (0 | 1))]) => Number(1 - holds),
            (Op::Binary(operator), &[Number(a), Number(b)]) => {
                Number(binary(*operator, a, b).ok_or_else(failure)?)
            }
            (Op::Math(Math::Min), &[Number(a), Number(b)]) => Number(a.min(b)),
            (Op::Cast(Type::U64) | Op::Spread | Op::Assume, [same, ..]) => same.clone(),
            (Op::Aggregate(_), parts) => Datum::parts(parts.to_vec()),
            (Op::Repeat(len), [item]) => Datum::parts(vec![item.clone(); *len]),
            (Op::Part(at), [whole]) => whole.part(*at as u64)?.clone(),
            (Op::Item, [array, Number(at)]) => array.part(*at)?.clone(),
            (Op::Overwrite, [Number(is_hit), new, old]) => {
                if *is_hit == 1 { new } else { old }.clone()
            }
            (Op::Variable(ty), []) => self.allocate([Datum::filled(ty, 0xdead)]),
            (Op::Variable(_), start) => self.allocate(start.to_vec()),
            (Op::Load, [reference]) => self.load(reference)?,
            (Op::Store, [reference, value]) => {
                self.store(reference, value.clone()).map(|()| Datum::parts([]))?
            }
            (Op::PartOf(at), [Reference(path)]) => Reference([&path[..], &[*at as u64]].concat()),
            (Op::Offset, [Reference(path), Number(count)]) => {
                let (last, outer) = path.split_last().expect("no path is empty");
                Reference([outer, &[last.wrapping_add(*count)]].concat())
            }
            (Op::Check(_), [Number(0), ..]) | (Op::Fail(_), _) => return Err(failure()),
            (Op::Check(_), [_, details @ ..]) => {
                details.first().cloned().unwrap_or_else(|| Datum::parts([]))
            }
            (Op::Print(_), values) => {
                self.printed.push(values.to_vec());
                Datum::parts([])
            }
            _ => panic!("the interpreter cannot run {op:?} on {operands:?}"),
        })
    }
}

fn binary(operator: Binary, a: u64, b: u64) -> Option<u64> {
    Some(match operator {
        Binary::Add => a.wrapping_add(b),
        Binary::Sub => a.wrapping_sub(b),
        Binary::Mul => a.wrapping_mul(b),
        Binary::Div => a.checked_div(b)?,
        Binary::Rem => a.checked_rem(b)?,
        Binary::BitAnd => a & b,
        Binary::BitOr => a | b,
        Binary::BitXor => a ^ b,
        Binary::Shl => a.wrapping_shl(b as u32),
        Binary::Shr => a.wrapping_shr(b as u32),
        Binary::Eq => (a == b).into(),
        Binary::Ne => (a != b).into(),
        Binary::Lt => (a < b).into(),
        Binary::Le => (a <= b).into(),
        Binary::Gt => (a > b).into(),
        Binary::Ge => (a >= b).into(),
    })
}
