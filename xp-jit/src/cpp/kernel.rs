//! Whole functions, the entry point of a `#[kernel]`, and what every kernel from the IR is compiled and launched with.

use std::fmt::Write;

use xp_device::{Log, Params};
use xp_ir::Function;

use super::names::quoted;
use super::{Program, Reports, Writer, identifier};
use crate::compile::SOURCE_NAME;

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

/// The symbol and the source of a kernel that runs `function` in each thread. Its one parameter holds the `rs::Context`,
/// and then the function's arguments.
pub(crate) fn kernel(
    function: &Function,
    reports: &Reports,
    arithmetic: Arithmetic,
) -> (String, String) {
    let mut program = Program::new(reports, arithmetic);
    let (name, params) = (program.function(function), function.body().params.iter().enumerate());
    let (members, arguments): (String, String) = params
        .map(|(k, &param)| {
            (format!("    {} _{k};\n", program.ty(function.type_of(param))), format!(", call._{k}"))
        })
        .unzip();
    let (symbol, mut source) =
        (format!("xp_{}_kernel", identifier(function.name())), program.preamble());
    let _ = write!(
        source,
        "#line {} \"{SOURCE_NAME}\"\n\nstruct _xp_call {{\n    rs::Context context;\n{members}}};\n\n\
         extern \"C\" __global__ void {symbol}(XP_BY_VALUE _xp_call call) {{\n    {name}(call.context{arguments});\n}}\n",
        source.lines().count() + 2
    );
    (symbol, source)
}
