//! What sample functions become, so that a change to a macro, a pass or the printer can be read as a
//! diff. `INSTA_UPDATE=always` stores the text anew.

mod fused;
mod gradients;
mod kernels;

use xp::{ArgSpec, DType};

/// Compares the texts with those that are stored under the name, each under its heading.
fn compare(name: &str, parts: &[(&str, String)]) {
    let text: String =
        parts.iter().map(|(heading, text)| format!("// {heading}\n{text}\n")).collect();
    let mut settings = insta::Settings::new();
    settings.set_snapshot_path("stored");
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| insta::assert_snapshot!(name, text));
}

/// The part of a fused kernel's source that comes from the function, without the engine's.
fn own_part(source: &str) -> &str {
    let start = source.find("#include <xp/rust/").unwrap();
    &source[start..source.find("struct _xp_call").unwrap()]
}

macro_rules! kernels {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            let (ir, source) = (kernels::$name::ir().unwrap(), kernels::$name::source().unwrap());
            compare(stringify!($name), &[("IR", ir.to_string()), ("C++", source)]);
        }
    )*};
}

kernels!(saxpy contracted strided transpose generic labels patterns tile_sum methods table zipped messages);

/// Each function is planned for arrays of the shapes that follow its name.
macro_rules! fused {
    ($($name:ident($($shape:expr),*))*) => {$(
        #[test]
        fn $name() {
            let plan = fused::$name::plan($(&ArgSpec::array(DType::F32, $shape).unwrap()),*);
            let sources = plan.unwrap().on("sm_90").unwrap().sources().unwrap();
            let ir = fused::$name::ir().unwrap();
            let flat = xp::ir::passes::flatten(&ir).unwrap();
            let mut parts = vec![("IR", ir.to_string()), ("Flat IR", flat.to_string())];
            parts.extend(sources.iter().map(|source| ("C++", own_part(source).to_owned())));
            compare(stringify!($name), &parts);
        }
    )*};
}

fused! {
    axpy([4, 3], [3])
    softmax([4, 3])
    standardize([4, 3])
    layer_norm([4, 3], [3])
    two_axes([4, 3])
    branch([4, 3], [3])
    structure([4, 3], [3])
    short_loop([4, 3], [3])
    long_loop([4, 3], [3])
    early_return([4, 3], [3])
    chosen_reference([4, 3], [3])
    varying_index([4, 3])
    large_array([4, 3])
    update([4, 3], [3])
    gather([4, 3], [4])
    scatter([4, 3], [4])
    checked([4, 3], [3])
    closure([4, 3])
    one_value([4, 3], [3])
    narrow_and_complex([4, 3])
}

/// The cotangent has the first of the shapes, as the result does.
macro_rules! gradients {
    ($($name:ident($first:expr $(, $shape:expr)*))*) => {$(
        #[test]
        fn $name() {
            let spec = |shape: &[usize]| ArgSpec::array(DType::F32, shape).unwrap();
            let plan = gradients::$name::grad_plan(&spec(&$first), $(&spec(&$shape),)* &spec(&$first));
            let sources = plan.unwrap().on("sm_90").unwrap().sources().unwrap();
            let parts: Vec<_> = sources.iter().map(|source| ("C++", own_part(source).to_owned())).collect();
            compare(stringify!($name), &parts);
        }
    )*};
}

gradients! {
    grad_softmax([4, 3])
    grad_branch([4, 3], [3])
    grad_adding_loop([4, 3], [3])
    grad_loop([4, 3])
    grad_gather([4, 3], [5])
}
