//! Each function here is run by rustc on the host and by xp on the current device, for all pairs of
//! edge values. The bits must agree, apart from those of NaNs, unless a tolerance is given. Where
//! NVRTC is installed, each is compiled for a GPU too, and so is a sample where hiprtc is.

mod edges;

use edges::Edges;
use libtest_mimic::Trial;
use xp::{Array, Complex64, Element, Launch};

/// Makes a module of each function, and `trials()` of them all. `~ t` allows an error of `t` times the
/// result's magnitude, or times 1 if that is larger.
macro_rules! functions {
    ($(
        fn $name:ident($a:ident: $A:ty, $b:ident: $B:ty) -> [$R:ty; $len:literal] $(~ $tolerance:expr =>)? $body:block
    )*) => {
        $(mod $name {
            #[allow(unused_imports)]
            use super::*;

            #[xp::device]
            fn function($a: $A, $b: $B) -> [$R; $len] $body

            #[xp::kernel]
            fn apply(a: &[$A], b: &[$B], results: &mut [$R]) {
                let i = xp::gpu::index();
                if i < a.len() * b.len() {
                    results[i * $len..][..$len].copy_from_slice(&function(a[i / b.len()], b[i % b.len()]));
                }
            }

            pub fn trials() -> Vec<libtest_mimic::Trial> {
                let tolerance = [0.0 $(, $tolerance)?].into_iter().fold(0.0, f64::max);
                let run = move || crate::differential::compare(function, |on, a, b, to| apply(on, a, b, to), tolerance);
                crate::differential::both(module_path!(), run, apply::compile)
            }
        })*

        pub fn trials() -> Vec<libtest_mimic::Trial> {
            [$($name::trials()),*].into_iter().flatten().collect()
        }
    };
}

/// The same, and each once more as a fused function, whose statements are cut apart.
macro_rules! fused_too {
    ($(
        fn $name:ident($a:ident: $A:ty, $b:ident: $B:ty) -> [$R:ty; $len:literal] $(~ $tolerance:expr =>)? $body:block
    )*) => {
        mod plain {
            use super::*;

            functions!($(fn $name($a: $A, $b: $B) -> [$R; $len] $(~ $tolerance =>)? $body)*);
        }

        $(mod $name {
            #[allow(unused_imports)]
            use super::*;

            fn function($a: $A, $b: $B) -> [$R; $len] $body

            #[xp::fuse]
            fn steps($a: $A, $b: $B) -> [$R; $len] $body

            #[xp::fuse]
            fn apply(a: $A, b: $B, which: u8) -> $R {
                steps(a, b)[which as usize]
            }

            pub fn trials() -> Vec<libtest_mimic::Trial> {
                let tolerance = [0.0 $(, $tolerance)?].into_iter().fold(0.0, f64::max);
                let launch: crate::differential::Launcher<$A, $B, $R> = |_, a, b, to| {
                    let to = to.view_mut().reshape([a.len(), b.len(), $len])?;
                    let [a_shape, b_shape] = [[a.len(), 1, 1], [1, b.len(), 1]];
                    apply::call_into(a.view().reshape(a_shape)?, b.view().reshape(b_shape)?, xp::Array::arange($len)?, to)
                };
                let compile = |target: &str| {
                    let [a, b] = [<$A as xp::Storable>::DTYPE, <$B as xp::Storable>::DTYPE].map(xp::ArgSpec::scalar);
                    Ok(apply::plan(&a, &b, 0)?.on(target)?.compile()?.remove(0))
                };
                crate::differential::both(concat!(module_path!(), "::fused"), move || crate::differential::compare(function, launch, tolerance), compile)
            }
        })*

        pub fn trials() -> Vec<libtest_mimic::Trial> {
            [$($name::trials()),*].into_iter().flatten().chain(plain::trials()).collect()
        }
    };
}

mod closures;
mod data;
mod enums;
mod floats;
mod flow;
mod integers;
mod iterators;
mod special;
mod traits;

pub fn tests() -> Vec<Trial> {
    let all = [
        closures::trials(),
        data::trials(),
        enums::trials(),
        floats::trials(),
        flow::trials(),
        integers::trials(),
        iterators::trials(),
        special::trials(),
        traits::trials(),
    ];
    all.into_iter().flatten().collect()
}

fn both(
    path: &str,
    run: impl FnOnce() + Send + 'static,
    compile: fn(&str) -> xp::Result<Vec<u8>>,
) -> Vec<Trial> {
    static LACKS_NVRTC: std::sync::LazyLock<bool> =
        std::sync::LazyLock::new(crate::common::lacks_nvrtc);
    let name = path.trim_start_matches("answers::");
    let agrees = Trial::test(name, || {
        run();
        Ok(())
    });
    let compiles = Trial::test(format!("{name}::nvrtc"), move || {
        assert!(compile("sm_90")?.starts_with(b"\x7fELF"));
        Ok(())
    });
    let for_amd = crate::hiprtc::sampled(name, 16, move |arch| {
        crate::compiled::Gpus::Amd(arch).expect(&compile(arch)?);
        Ok(())
    });
    [agrees, compiles.with_ignored_flag(*LACKS_NVRTC)].into_iter().chain(for_amd).collect()
}

type Launcher<A, B, R> = fn(Launch, &Array<A>, &Array<B>, &mut Array<R>) -> xp::Result<()>;

fn compare<A: Edges, B: Edges, R: Element, const N: usize>(
    function: fn(A, B) -> [R; N],
    launch: Launcher<A, B, R>,
    tolerance: f64,
) {
    let (firsts, seconds) = (A::edges(), B::edges());
    let pairs = firsts.len() * seconds.len();
    let mut results = Array::zeros(pairs * N).unwrap();
    launch(
        Launch::over(pairs),
        &crate::common::array(&firsts),
        &crate::common::array(&seconds),
        &mut results,
    )
    .unwrap();
    let (results, mut wrong) = (results.to_vec().unwrap(), Vec::new());
    for (at, found) in results.chunks(N).enumerate() {
        let (a, b) = (firsts[at / seconds.len()], seconds[at % seconds.len()]);
        for (k, (&found, expected)) in found.iter().zip(function(a, b)).enumerate() {
            if !agree(found, expected, tolerance) {
                wrong.push((
                    k,
                    format!("result {k} of ({a:?}, {b:?}) is {found:?}, not {expected:?}"),
                ));
            }
        }
    }
    wrong.sort_by_key(|one| one.0);
    let count = wrong.len();
    wrong.dedup_by_key(|one| one.0);
    assert!(
        count == 0,
        "{count} are wrong:\n{}",
        wrong.into_iter().map(|one| one.1 + "\n").collect::<String>()
    );
}

/// The text of a float tells all bit patterns apart but those of NaN.
fn agree<R: Element>(found: R, expected: R, tolerance: f64) -> bool {
    let [z, w] = [found, expected].map(Element::cast::<Complex64>);
    format!("{found:?}") == format!("{expected:?}")
        || (tolerance > 0.0 && w.is_finite() && (z - w).norm() <= tolerance * w.norm().max(1.0))
}
