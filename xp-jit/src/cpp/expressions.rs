//! The C++ of each operation that holds no block. It has exactly the C++ type of its result, except that a `Bool` may be a
//! plain `bool`. Where C++'s own operator means what Rust's does it is used, and elsewhere a function of the headers.

use xp_ir::{
    Across, Atomic, Binary, Constant, Data, Instruction, Math, Op, Reason, Thread, Type, Unary,
};

use super::Arithmetic;
use super::reports::Site;
use super::statements::Writer;
use super::types::member;

/// The C++ of a value.
#[derive(Clone, Default)]
pub(super) struct Text {
    pub code: String,
    /// Whether it needs parentheses as an operand.
    pub is_compound: bool,
    /// Whether it can be repeated at no cost, as a name, a constant or a member of those can.
    pub is_cheap: bool,
    /// Whether it reads memory, so that it must be evaluated before the next write.
    pub reads: bool,
    /// For a reference: the C++ of what it points to, where that is simpler than `*code`.
    pub place: Option<String>,
}

impl Text {
    pub(super) fn cheap(code: String) -> Self {
        Self { code, is_cheap: true, ..Self::default() }
    }

    fn simple(code: String) -> Self {
        Self { code, ..Self::default() }
    }

    pub(super) fn compound(code: String) -> Self {
        Self { code, is_compound: true, ..Self::default() }
    }

    /// A reference to a place.
    pub(super) fn address(place: String) -> Self {
        Self {
            code: format!("&{place}"),
            is_compound: true,
            is_cheap: true,
            reads: false,
            place: Some(place),
        }
    }

    pub(super) fn operand(&self) -> String {
        if self.is_compound { format!("({})", self.code) } else { self.code.clone() }
    }

    fn pointee(&self) -> String {
        self.place.clone().unwrap_or_else(|| format!("(*{})", self.operand()))
    }
}

/// `condition ? first : second`
pub(super) fn selection(ty: &Type, [condition, first, second]: [&Text; 3]) -> Text {
    let [condition, first, second] = [condition, first, second].map(Text::operand);
    Text::compound(match (ty, first.as_str(), second.as_str()) {
        (Type::Bool, "false", "true") => format!("!{condition}"),
        (Type::Bool, _, "false") => format!("{condition} && {first}"),
        (Type::Bool, "true", _) => format!("{condition} || {second}"),
        (Type::Bool, _, _) => format!("{condition} ? bool({first}) : bool({second})"),
        _ => format!("{condition} ? {first} : {second}"),
    })
}

/// CUDA's function that a method of floats is.
fn cuda_function(function: Math, ty: &Type) -> Option<&'static str> {
    use Math::*;
    Some(match function {
        _ if !ty.is_float() => return None,
        Sqrt | Cbrt | Exp | Exp2 | Log2 | Log10 | Sin | Cos | Tan | Asin | Acos | Atan | Atan2 => {
            function.name()
        }
        Sinh | Cosh | Tanh | Asinh | Acosh | Atanh | Hypot | Copysign | Erf | Erfc => {
            function.name()
        }
        Floor | Ceil | Round | Trunc => function.name(),
        RoundTiesEven => "rint",
        Rsqrt => "rsqrt",
        ErfInv => "erfinv",
        LnGamma => "lgamma",
        Ln => "log",
        Ln1p => "log1p",
        ExpM1 => "expm1",
        Powf => "pow",
        MulAdd => "fma",
        Abs => "fabs",
        Min if !ty.is_narrow_float() => "fmin",
        Max if !ty.is_narrow_float() => "fmax",
        _ => return None,
    })
}

/// The sign of an operator, and the name of its function in operators.cuh.
fn spellings(operator: Binary) -> [&'static str; 2] {
    match operator {
        Binary::Add => ["+", "add"],
        Binary::Sub => ["-", "sub"],
        Binary::Mul => ["*", "mul"],
        Binary::Div => ["/", "div"],
        Binary::Rem => ["%", "rem"],
        Binary::BitAnd => ["&", "bit_and"],
        Binary::BitOr => ["|", "bit_or"],
        Binary::BitXor => ["^", "bit_xor"],
        Binary::Shl => ["<<", "shl"],
        Binary::Shr => [">>", "shr"],
        Binary::Eq => ["==", "eq"],
        Binary::Ne => ["!=", "ne"],
        Binary::Lt => ["<", "lt"],
        Binary::Le => ["<=", "le"],
        Binary::Gt => [">", "gt"],
        Binary::Ge => [">=", "ge"],
    }
}

/// `CamelCase` as `snake_case`.
fn snake_case(name: &impl std::fmt::Debug) -> String {
    let word =
        |c: char| if c.is_uppercase() { format!("_{}", c.to_ascii_lowercase()) } else { c.into() };
    format!("{name:?}").chars().map(word).collect::<String>().split_off(1)
}

impl Writer<'_, '_> {
    /// A call of a function in a header. `site` goes first, if the function takes one.
    fn calling(
        &mut self,
        header: &'static str,
        function: &str,
        site: Option<String>,
        operands: &[(&Type, &Text)],
    ) -> Text {
        self.program.include(header);
        let argument = |&(ty, text): &(&Type, &Text)| match ty {
            Type::Bool => format!("rs::Bool({})", text.code),
            _ => text.code.clone(),
        };
        let arguments: Vec<_> = site.into_iter().chain(operands.iter().map(argument)).collect();
        Text::simple(format!("{function}({})", arguments.join(", ")))
    }

    /// The operands' texts are `texts`. Whether the result reads memory through them is for the caller to add.
    pub(super) fn expression(&mut self, instruction: &Instruction, texts: &[Text]) -> Text {
        let (function, position) = (self.function, &instruction.position);
        let types = instruction.operands.iter().map(|&operand| function.type_of(operand));
        let operands: Vec<_> = types.zip(texts).collect();
        let result = function.type_of(instruction.results[0]);
        let is_cheap = texts.iter().all(|text| text.is_cheap);
        let site = |this: &mut Self| Some(this.site(position, None));
        match (&instruction.op, &operands[..]) {
            (Op::Constant(constant), _) => Text::cheap(self.program.constant(constant)),
            (Op::Unary(operator), &[(ty, text)]) => match (operator, ty) {
                (Unary::Neg, Type::F32 | Type::F64)
                    if self.fused_sums.contains(&instruction.operands[0]) =>
                {
                    self.calling("rust/operators", "rs::flip_sign", None, &operands)
                }
                (Unary::Neg, Type::F32 | Type::F64) => {
                    Text::compound(format!("-{}", text.operand()))
                }
                (Unary::Not, Type::Bool) => Text::compound(format!("!{}", text.operand())),
                (Unary::Neg, _) => self.calling("rust/operators", "rs::neg", None, &operands),
                (Unary::Not, _) => self.calling("rust/operators", "rs::invert", None, &operands),
            },
            (Op::Binary(operator), _) => self.binary(instruction, *operator, &operands),
            (Op::Contracted, _) => self.calling("rust/types", "rs::contracted", None, &operands),
            (Op::Math(math), &[(ty, _), ..]) => match cuda_function(*math, ty) {
                Some(name) if ty.is_narrow_float() => {
                    let wide: Vec<_> =
                        texts.iter().map(|text| format!("{}.wide()", text.operand())).collect();
                    Text::simple(format!(
                        "{}::of(::{name}({}))",
                        self.program.ty(ty),
                        wide.join(", ")
                    ))
                }
                Some(name) => self.calling("rust/types", &format!("::{name}"), None, &operands),
                None => {
                    let (header, site) =
                        (if ty.is_complex() { "rust/complex" } else { "rust/numbers" }, site(self));
                    self.calling(header, &format!("rs::num::{}", math.name()), site, &operands)
                }
            },
            (Op::Cast(to), &[(from, text)]) => self.cast(from, text, to),
            (Op::FromBits(to), _) => {
                let name = format!("rs::same_bits<{}>", self.program.ty(to));
                self.calling("rust/operators", &name, None, &operands)
            }
            (Op::Aggregate(ty), _) => Text::simple(
                self.program
                    .aggregate(ty, &texts.iter().map(|text| text.code.clone()).collect::<Vec<_>>()),
            ),
            (Op::Repeat(_), _) => {
                let name = format!("rs::repeat<{}>", self.program.ty(result));
                self.calling("rust/types", &name, None, &operands)
            }
            (Op::Part(at), &[(ty, whole)]) => Text {
                is_cheap,
                ..Text::simple(format!("{}.{}", whole.operand(), member(ty, *at)))
            },
            (Op::Item, _) => {
                Text::simple(format!("{}.items[{}]", texts[0].operand(), texts[1].code))
            }
            (Op::Overwrite, _) => selection(result, [&texts[0], &texts[1], &texts[2]]),
            (Op::Spread | Op::Fit | Op::StopGradient | Op::Assume, _) => texts[0].clone(),
            (Op::Axes, _) => Text::cheap("rs::Axes{}".into()),
            (Op::Load, _) => Text { reads: true, ..Text::simple(texts[0].pointee()) },
            (Op::Store, _) => Text::compound(format!("{} = {}", texts[0].pointee(), texts[1].code)),
            (Op::PartOf(at), &[(Type::Ref(whole), text)]) => {
                let within = text
                    .place
                    .as_ref()
                    .map_or_else(|| text.operand() + "->", |place| format!("{place}."));
                let address =
                    Text { is_cheap, ..Text::address(format!("{within}{}", member(whole, *at))) };
                match (&**whole, at) {
                    (Type::Array(..), 0) => {
                        Text { code: within + "items", is_compound: false, ..address }
                    }
                    _ => address,
                }
            }
            (Op::Offset, _) => Text {
                is_cheap,
                ..Text::address(format!("{}[{}]", texts[0].operand(), texts[1].code))
            },
            (Op::Atomic(atomic), &[(ty, cell), ..]) => {
                let (cell, site) = (Text::simple(cell.pointee()), site(self));
                let operands = [&[(ty, &cell)], &operands[1..]].concat();
                let Some(bins) = self.program.bins.get(&instruction.results[0]).cloned() else {
                    let name = format!("rs::atomic::{}", snake_case(atomic));
                    return self.calling("rust/atomics", &name, site, &operands);
                };
                let value = match atomic {
                    Atomic::FetchSub => {
                        self.calling("rust/operators", "rs::neg", None, &operands[1..])
                    }
                    _ => texts[1].clone(),
                };
                self.calling(
                    "rust/bins",
                    &format!("{bins}.update"),
                    site,
                    &[operands[0], (result, &value)],
                )
            }
            (Op::Check(reason), _) => {
                let reason = match reason {
                    Reason::Index | Reason::AxisIndex | Reason::Range => {
                        format!("rs::bad_{}", snake_case(reason))
                    }
                    _ => format!("rs::{}", snake_case(reason)),
                };
                let head = format!("{}, {}, {reason}", self.site(position, None), texts[0].code);
                self.calling("rust/report", "rs::require", Some(head), &operands[1..])
            }
            (Op::Fail(message), _) => {
                let site = self
                    .site(position, Some(Site::Failure(position.file.clone(), message.clone())));
                self.calling("rust/messages", "rs::panic", Some(site), &operands)
            }
            (Op::Print(message), _) => {
                let site = self.site(position, Some(Site::Print(message.clone())));
                self.calling("rust/messages", "rs::print", Some(site), &operands)
            }
            (Op::Thread(thread), _) => {
                let (name, site) = (format!("rs::gpu::{}", self.thread(thread)), site(self));
                self.calling("rust/gpu", &name, site, &operands)
            }
            (Op::Cpp(cpp), _) => {
                let (name, site) = (self.program.foreign(cpp), site(self));
                self.calling("rust/types", &name, site, &operands)
            }
            (Op::Call(callee), _) => {
                let name = self.program.function(callee);
                self.calling("rust/types", &name, Some(self.context.into()), &operands)
            }
            (op, _) => unreachable!("{op:?} is a statement, or is supplied by the caller"),
        }
    }

    fn binary(
        &mut self,
        instruction: &Instruction,
        operator: Binary,
        operands: &[(&Type, &Text)],
    ) -> Text {
        use Binary::*;
        let ([sign, name], [(ty, left), (other, right)]) =
            (spellings(operator), [operands[0], operands[1]]);
        let plain = format!("{} {sign} {}", left.operand(), right.operand());
        let is_word = matches!(ty, Type::U32 | Type::U64);
        let header =
            if other.is_complex() && operator == Div { "rust/complex" } else { "rust/operators" };
        let coordinates = [0, 1].map(|at| self.coordinates.contains(&instruction.operands[at]));
        let is_coordinate = |at: usize| coordinates[at];
        let site = match (operator, ty) {
            _ if other.is_complex() => {
                (operator == Div).then(|| self.site(&instruction.position, None))
            }
            (BitAnd | BitOr | BitXor, Type::Bool) => return Text::simple(format!("bool({plain})")),
            (Div, Type::F32) if self.shares_divisor(instruction) => {
                return self.calling(
                    "rust/quotient",
                    "rs::quotient",
                    Some("_is_sure".into()),
                    operands,
                );
            }
            (Add | Sub | Mul | Div, Type::F32 | Type::F64) => return Text::compound(plain),
            (Div | Rem, _) if is_word && self.is_positive(instruction.operands[1]) => {
                return Text::compound(plain);
            }
            (Add | Sub | Mul | BitAnd | BitOr | BitXor, _) if is_word => {
                return Text::compound(plain);
            }
            (Eq, Type::U64) if is_coordinate(0) != is_coordinate(1) => {
                let order = if is_coordinate(0) {
                    [operands[0], operands[1]]
                } else {
                    [operands[1], operands[0]]
                };
                return self.calling("rust/operators", "rs::is_at", None, &order);
            }
            _ if operator.compares() && !ty.is_narrow_float() => return Text::compound(plain),
            (Div | Rem, _) => Some(self.site(&instruction.position, None)),
            _ => None,
        };
        self.calling(header, &format!("rs::{name}"), site, operands)
    }

    /// Whether a thread divides many numbers by this one, and has to round each quotient correctly.
    fn shares_divisor(&self, division: &Instruction) -> bool {
        let is_steady =
            |at: usize| self.program.steady.get(division.operands[at].number()) == Some(&true);
        // The compiler multiplies by the reciprocal of a power of two.
        let is_power_of_two = |divisor: &Constant| matches!(divisor.data(), Data::Bits(bits) if bits.trailing_zeros() >= 23);
        is_steady(1)
            && !is_steady(0)
            && !self.constants.get(&division.operands[1]).is_some_and(is_power_of_two)
            && self.program.arithmetic != Arithmetic::FastMath
    }

    /// Whether the value is an integer constant above zero.
    fn is_positive(&self, value: xp_ir::Value) -> bool {
        self.constants.get(&value).and_then(Constant::integer).is_some_and(|number| number > 0)
    }

    fn cast(&mut self, from: &Type, text: &Text, to: &Type) -> Text {
        let name = self.program.ty(to);
        self.program.ty(from);
        Text::simple(match (from, to) {
            _ if from == to => return text.clone(),
            (Type::F32 | Type::F64, Type::F32 | Type::F64) => format!("{name}({})", text.code),
            // `rs::wrap` says what is wrong with a plain conversion to i16.
            _ if from.is_integer() && to.is_integer() && *to != Type::I16 => {
                format!("{name}({})", text.code)
            }
            (_, Type::F32) if from.is_narrow_float() => format!("{}.wide()", text.operand()),
            (Type::F32, _) if to.is_narrow_float() => format!("{name}::of({})", text.code),
            _ => {
                return self.calling(
                    "rust/operators",
                    &format!("rs::cast<{name}>"),
                    None,
                    &[(from, text)],
                );
            }
        })
    }

    /// The name of a function in gpu.cuh.
    fn thread(&mut self, thread: &Thread) -> String {
        let among = |across: &Across| snake_case(across);
        match thread {
            Thread::Lane | Thread::Ballot | Thread::Shuffle => {
                format!("warp::{}", snake_case(thread))
            }
            Thread::Barrier(Across::Warp) => "warp::sync".into(),
            Thread::Barrier(Across::Block) => "barrier".into(),
            Thread::Count => "barrier_count".into(),
            Thread::Sum(across) => format!("{}::reduce<rs::gpu::Sum>", among(across)),
            Thread::Min(across) => format!("{}::reduce<rs::gpu::Min>", among(across)),
            Thread::Max(across) => format!("{}::reduce<rs::gpu::Max>", among(across)),
            Thread::ExclusiveSum(across) => format!("{}::exclusive_sum", among(across)),
            Thread::DynamicShared(item) => format!("dynamic_shared<{}>", self.program.ty(item)),
            Thread::Shared(ty) => {
                self.program.shared_places += 1;
                format!("shared<{}, {}>", self.program.ty(ty), self.program.shared_places)
            }
            plain => snake_case(plain),
        }
    }
}
