use proptest::prelude::*;

use super::*;
use crate::damage::{self, MANY};
use crate::engine::signature::Signature;

fn of(code: &str) -> Traits {
    let signature = Signature::parse("T x, T mask, raw T t", "T y", &[]).unwrap();
    Observer::new(code, &signature.params, true).traits()
}

#[test]
fn ordinary_code_sees_only_values() {
    for code in [
        "y = x & mask; y &= 1; y = (x >> 2) & mask; y = f(x) & mask; y = t[0] & x && mask",
        "float s, c; sincos(x, &s, &c); y = s",
        "const T* row = &t[i]; atomicAdd(&(t[0]), x); y = *(int*)&t[1]",
        "void f(const T& a, complex<T> &b) { b = a; } auto g = [&](int k) { return x; };",
        "y = _raw_x.shape()[0] // &x threadIdx",
    ] {
        assert_eq!(of(code).observes, Observes::Values, "{code}");
    }
}

#[test]
fn any_way_to_an_elements_address_is_noticed() {
    for code in [
        "f(&y)",
        "y = (&x)[1]",
        "y = *(const int*)&x",
        "y = (size_t)&x",
        "y = *(const Pair<int, 2>*)&x",
        "y = *&(x)",
        "y = *(&(mask ? x : y) + 1)",
        "const T& r = x; y = (&r)[1]",
        "T next(const T &v) { return *(&v + 1); }",
        "T next(complex<T>& v) { return &v; }",
        "#define NEXT(v) (&v)[1]",
        "#define AT(v) &v",
        "#define AT &x",
        "y = reinterpret_cast<const float2&>(x).y",
        "y = *(&same(x) + 1)",
        "_raw_y[i] = x",
    ] {
        assert_eq!(of(code).observes, Observes::Addresses, "{code}");
    }
}

#[test]
fn threads_are_noticed() {
    for code in ["y = threadIdx.x", "y = __shfl_xor_sync(~0u, x, 1)", "__shared__ T s[4];"] {
        assert_eq!(of(code).observes, Observes::Threads, "{code}");
    }
}

#[test]
fn headers_come_only_where_they_are_named() {
    assert_eq!(of("int half = x / 2; y = half * 2").headers, [""; 0]);
    assert_eq!(of("#define DT half\n#define N 3").headers, ["cuda_fp16.h"]);
    assert_eq!(of("y = hsqrt(x)").headers, ["cuda_fp16.h"]);
    assert_eq!(of("const half h = x; y = half(1)").headers, ["cuda_fp16.h"]);
    assert_eq!(
        of("y = abs(complex<T>(x, float16(1)))").headers,
        ["xp/float16.cuh", "xp/complex.cuh"]
    );
}

#[test]
fn long_and_deep_code_is_read_once() {
    for code in [
        "(".repeat(MANY) + "x" + &" + 1) & mask".repeat(MANY),
        ") & t[0] ".repeat(MANY),
        "#define a ".repeat(MANY),
        (0..MANY).map(|k| format!("int __h{k};")).collect(),
    ] {
        let traits = of(&code);
        assert_eq!((traits.observes, traits.headers), (Observes::Values, vec![]), "{code:.40}");
    }
}

proptest! {
    #![proptest_config(damage::seeded())]

    #[test]
    fn no_damage_hides_what_comes_before_it(code in damage::text(damage::CODE)) {
        prop_assert_ne!(of(&format!("f(&y);{code}")).observes, Observes::Values);
        prop_assert_eq!(of(&format!("threadIdx;{code}")).observes, Observes::Threads);
        let code = format!("_ind.get();{code}");
        let place = Observer::new(&code, &[], true).place(&["i"], "_ind");
        prop_assert!(place.counted && place.indexer.has_coordinates());
    }
}
