//! Whole functions, the entry point of a `#[kernel]`, and what every kernel from the IR is compiled and launched with.

use std::collections::HashSet;
use std::fmt::Write;

use xp_device::{Log, Params};
use xp_ir::{Function, Op, Thread};

use super::names::quoted;
use super::{Program, Reports, Writer, identifier};
use crate::Result;
use crate::compile::{Context, SOURCE_NAME};

/// How freely a function's floats may be computed. In each case a variable has one value, wherever it is used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Arithmetic {
    /// Each operation is rounded by itself, as in Rust.
    #[default]
    Exact,
    /// `a * b + c` may be rounded only once, if nothing else uses the product.
    Contract,
    /// Division and functions are approximated too, and subnormals are flushed to zero.
    FastMath,
}

impl Arithmetic {
    /// The function with the sums contracted that may be, or `None` if none may.
    pub(crate) fn contracted(self, function: &Function) -> Option<Function> {
        (self != Self::Exact).then(|| xp_ir::passes::contract(function))
    }

    /// NVRTC's options. The compiler itself may never contract.
    pub(crate) fn options(self) -> Vec<String> {
        let approximates = (self == Self::FastMath).then_some("--use_fast_math");
        approximates
            .into_iter()
            .chain(["--fmad=false", "--disable-warnings"])
            .map(String::from)
            .collect()
    }
}

/// The start of a kernel's parameter, with room for the `rs::Context`.
#[inline]
pub(crate) fn begin_params() -> Params {
    let mut params = Params::default();
    params.push_record();
    params.push_words([0; 2]);
    params
}

/// Fills in the rest of the `rs::Context`, given the first site and the bytes of dynamic shared memory.
#[inline]
pub(crate) fn set_context(params: &mut Params, numbers: [u32; 2], log: Option<&Log>) {
    params.replace(1, [bytemuck::cast(numbers), log.map_or(0, Log::address)]);
}

impl Program<'_> {
    /// Declares a function that has one result, and gives its C++ name.
    pub(super) fn function(&mut self, function: &Function) -> String {
        if let Some(known) = self.functions.get(&std::ptr::from_ref(function)) {
            return known.clone();
        }
        let (name, body) = (self.names.fresh(function.name()), function.body());
        let result = function.type_of(body.yields[0]);
        let result = if result.is_unit() { "void".into() } else { self.ty(result) };
        let mut writer = Writer::new(self, function, body, "_context");
        let params: String =
            body.params.iter().map(|&param| format!(", {}", writer.declaration(param))).collect();
        let (statements, position) = (writer.body(), function.position());
        let how =
            if function.is_never_inlined() { "static __device__ __noinline__" } else { "XP_FN" };
        let _ = write!(
            self.declarations,
            "\nnamespace fn {{\n#line {} {}\n{how} {result} {name}(const rs::Context& _context{params}) {{\n{statements}}}\n}}\n",
            position.line,
            quoted(&position.file)
        );
        self.functions.insert(function, format!("fn::{name}"));
        format!("fn::{name}")
    }
}

/// Whether `test` holds for an operation of a function, or of one that it calls.
fn has_operation(function: &Function, test: impl Fn(&Op) -> bool) -> bool {
    let (mut has, mut seen, mut next) = (false, HashSet::new(), vec![function]);
    while let Some(function) = next.pop() {
        function.body().walk(&mut |instruction| match &instruction.op {
            Op::Call(callee) if seen.insert(std::sync::Arc::as_ptr(callee)) => next.push(callee),
            op => has |= test(op),
        });
    }
    has
}

/// Whether a function's threads only ask where they are, and so can run one after another in a plain loop.
pub(crate) fn threads_never_meet(function: &Function) -> bool {
    use Thread::*;
    !has_operation(function, |op| match op {
        Op::Thread(thread) => {
            !matches!(thread, Index | ThreadIndex | BlockIndex | BlockSize | GridSize | Fence)
        }
        Op::Cpp(cpp) => !cpp.is_pure && !cpp.needs_gpu,
        _ => false,
    })
}

/// The symbol, the source and the context of a kernel that runs `function` in each thread. Its one parameter holds the `rs::Context`,
/// and then the function's arguments. If it `is_looped`, an `rs::Looping` follows (include/xp/rust/looped.cuh).
///
/// For a reference it holds the value, and for each parameter that has a bit in `in_arrays`, the address of the value.
pub(crate) fn kernel(
    function: &Function,
    reports: &Reports,
    arithmetic: Arithmetic,
    is_looped: bool,
    in_arrays: u64,
) -> Result<(String, String, Context)> {
    let mut program = Program::new(reports, arithmetic);
    // PTX works on registers, such as the tiles of tensor cores. The compiler would not unroll their long loops by itself.
    program.unrolls = has_operation(function, |op| matches!(op, Op::Cpp(_)));
    let (name, params) = (program.function(function), function.body().params.iter().enumerate());
    let [mut members, mut loads, mut arguments] = [const { String::new() }; 3];
    for (k, &param) in params {
        let (ty, is_in_array) = (function.type_of(param), k < 64 && in_arrays >> k & 1 == 1);
        let _ = writeln!(
            members,
            "    {}{} _{k};",
            program.ty(ty.referent().unwrap_or(ty)),
            if is_in_array { "*" } else { "" }
        );
        arguments += &if is_in_array {
            let _ = write!(loads, "const auto _{k} = *call._{k};\n    ");
            format!(", _{k}")
        } else if ty.referent().is_some() {
            format!(", rs::stored(&call._{k})")
        } else {
            format!(", call._{k}")
        };
    }
    let (mut source, mut call) = (String::new(), format!("{name}(call.context{arguments});"));
    if is_looped {
        program.include("rust/looped");
        source += "#define XP_LOOPED\n";
        members += "    rs::Looping asked;\n";
        call = format!(
            "rs::loop_over(call.context, call.asked, [&](const rs::Context& own) XP_INLINE {{ {name}(own{arguments}); }});"
        );
    }
    source += &program.preamble();
    let symbol = format!("xp_{}_kernel", identifier(function.name()));
    let _ = write!(
        source,
        "#line {} \"{SOURCE_NAME}\"\n\nstruct _xp_call {{\n    rs::Context context;\n{members}}};\n\n\
         extern \"C\" __global__ void {symbol}(XP_BY_VALUE _xp_call call) {{\n    {loads}{call}\n}}\n",
        source.lines().count() + 2
    );
    let options = [arithmetic.options(), vec!["--generate-line-info".into()]].concat();
    let context = program.context(&mut source, &[], &options)?;
    Ok((symbol, source, context))
}
