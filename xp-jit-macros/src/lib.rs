//! xp's attributes and derives. Programs use them through the `xp-kernels` crate.
//!
//! A function passes through two steps:
//!
//! | module | turns | into |
//! |---|---|---|
//! | `parse` | its syntax | a `tree` with `holes` for whatever only rustc knows, and a copy of the body with probes for its types |
//! | `expand` | those | the items that fill the holes at run time, from which xp-jit builds the IR; and a launcher |

mod bounds;
mod expand;
mod holes;
mod names;
mod options;
mod parse;
mod tree;

use proc_macro::TokenStream;

/// Makes a function a GPU kernel. Calling it then launches it: it takes a `Launch` first, and
/// arrays for its slices and views, and returns `xp::Result<()>`.
///
/// The body means what it means in a release build of Rust. The manual's page on Rust kernels lists
/// what it may contain.
///
/// | option | effect |
/// |---|---|
/// | `contract` | lets `a * b + c` round only once, in the kernel and all that it calls |
/// | `fast_math` | also allows approximate division and functions, and flushes subnormals |
/// | `crate = path` | names xp, where it is not `::xp` |
///
/// For a kernel `f`, `f::ir()` gives its IR, `f::source()` the CUDA source, `f::compile("sm_90")` compiles it into the
/// cache without a GPU, and `f::attributes()` says what it uses on the current device.
#[proc_macro_attribute]
pub fn kernel(options: TokenStream, item: TokenStream) -> TokenStream {
    expand::kernel(options.into(), item.into()).into()
}

/// Makes a function of single elements a function of whole arrays, which runs in as few kernels as
/// it can. The manual's page on fused functions has the rules.
///
/// | the function has | a call passes, or gets |
/// |---|---|
/// | `x: T` | a `T`, or an array or a view of them, which is broadcast |
/// | `x: &mut T` | `&mut array` or a mutable view, which is updated in place |
/// | a slice or a `View` | a whole array, as for a [`macro@kernel`] |
/// | `-> T`, `-> (T, U)` | `xp::Result` of a new array, or of a tuple of them |
///
/// It takes the options of [`macro@kernel`]. A function `f` also has these forms:
///
/// | form | does |
/// |---|---|
/// | `f::call_into(.., outputs)` | writes the results to given arrays |
/// | `f::plan(..)` | tells which kernels a call would run |
/// | `f::widened`, `f::widened_into`, `f::widened_plan` | the same three, with arrays of 16-bit floats for `f32` |
/// | `f::dynamic(..)` | calls a generic function on arrays whose dtype is known only at run time |
/// | `f::ir()` | gives the function's IR |
///
/// The option `grad(x, w)` adds the forms that give the gradients of those parameters, and `rule = function` replaces the
/// function's own gradient. The manual's page on gradients has the rules.
///
/// | form | does |
/// |---|---|
/// | `f::grad(.., cotangent)` | gives an array for each named parameter, in the shape of its argument |
/// | `f::grad_into`, `f::grad_add_into` | write the gradients to given arrays, or add them to those |
/// | `f::grad_plan` | tells which kernels `f::grad` would run |
/// | `f::value_and_grad` and its three forms | give the function's results too |
/// | `f::widened_grad` and so on | all eight, with arrays of 16-bit floats for `f32` |
#[proc_macro_attribute]
pub fn fuse(options: TokenStream, item: TokenStream) -> TokenStream {
    expand::fuse(options.into(), item.into()).into()
}

/// Lets kernels call a function, the functions of an `impl` block, or those of a trait. Such a trait needs the attribute on
/// each of its `impl`s too. The `impl`s of the standard library's operators can have it as they are. All remain
/// ordinary Rust functions. It takes the option `crate = path`, and on a function also `rule = function`, which
/// gives its gradient in the place of its body's.
///
/// An `unsafe fn` can have its code in C++ instead: `cpp = ".."` for all devices, or `cuda = ".."` for NVIDIA's GPUs alone, with
/// `preamble = ".."` for what has to come before it.
#[proc_macro_attribute]
pub fn device(options: TokenStream, item: TokenStream) -> TokenStream {
    expand::device(options.into(), item.into()).into()
}

/// Lets device code use a struct or an enum, and kernels take it as a parameter. Its fields may be of any type
/// that device code has, views included. `#[xp(crate = path)]` names xp, where it is not `::xp`.
#[proc_macro_derive(Value, attributes(xp))]
pub fn derive_value(item: TokenStream) -> TokenStream {
    expand::derive(item.into(), false).into()
}

/// As [`Value`], and lets arrays and shared memory hold the struct too. It must be `#[repr(C)]` and
/// `Copy`, and be made of numbers, arrays and other such structs.
#[proc_macro_derive(Storable, attributes(xp))]
pub fn derive_storable(item: TokenStream) -> TokenStream {
    expand::derive(item.into(), true).into()
}
