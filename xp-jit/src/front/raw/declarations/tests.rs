use proptest::prelude::*;

use super::*;
use crate::damage::{self, MANY};

#[test]
fn finds_kernels_and_variables() {
    let found = Declarations::of(
        r#"
            #define HIDDEN __global__ void hidden() {
            __constant__ float weights[2][2] = {{1, 2}, {3, 4}}, bias;
            __device__ const int fixed = 1;
            __device__ __align__(16) Pair<int, 2> pair{};
            struct S { __device__ int member(); } ;
            __device__ bool operator<(S a, S b) { return true; }
            __device__ int helper(int a) { return a; }
            extern "C" { __global__ void __launch_bounds__(64) first(float* __restrict__ y, int n = 3) {} }
            namespace a { namespace {
                template <class T, int N = 2> __global__ void second(xp::View<T, N> v, T t[]) { if (1) {} }
                __device__ unsigned* next;
            } }
            template __global__ void a::second<int>(xp::View<int, 2>, int*);
            __global__ void only_declared(int*);
            extern __device__ int elsewhere;
            #define KERNEL extern "C" __global__
            #define THREADS 96
            #define TABLE __constant__
            TABLE int table[4];
            __device__ int counted(5);
            KERNEL void __launch_bounds__(THREADS, 2) third(void) {}
            KERNEL void fourth(const float*, unsigned int, float (*rows)[2]) {}
            "#,
    );
    assert_eq!(found.variables, ["weights", "bias", "pair", "a::next", "table", "counted"]);
    assert_eq!(found.constants, ["fixed"]);
    let describe =
        |DeclaredKernel { name, is_template, params, max_threads, .. }: &DeclaredKernel| {
            let params: Vec<_> = params.iter().map(|name| name.as_deref().unwrap_or("_")).collect();
            format!("{name}({}) {is_template} {max_threads:?}", params.join(" "))
        };
    assert_eq!(
        found.kernels.iter().map(describe).collect::<Vec<_>>(),
        [
            "first(y n) false Some(64)",
            "a::second(v t) true None",
            "third() false Some(96)",
            "fourth(_ _ rows) false None",
        ]
    );
}

#[test]
fn finds_the_variables_that_are_not_exported() {
    for (code, name) in [
        ("int plain = 2 * 3;", "plain"),
        ("struct Pair { int a; } both;", "both"),
        ("const float* next;", "next"),
        ("template <class T> __device__ T each;", "each"),
        ("__device__ int f() { if (1) { static int calls[2] = {}; } }", "calls"),
        ("struct S { static inline int made = 0; };", "made"),
        ("#define DECLARE(name) __device__ int name##_total", "DECLARE(..)"),
    ] {
        let found = Declarations::of(code);
        assert_eq!(
            (found.unexported.as_deref(), found.may_have_state),
            (Some(name), true),
            "{code}"
        );
    }
    let stateless = r#"
        #define HELPER(T) static __device__ __forceinline__ T
        #define TWICE(T) __device__ T twice(T x) { T y = x; return y + y; }
        namespace cg = cooperative_groups; using namespace cg; typedef float real; extern int other;
        struct Ahead; struct __align__(8) Pair { int a; }; enum class Mode : int { on }; enum { N };
        template <class T, int N = 2> struct Box : Base<T> { static constexpr int size = 2 * N; };
        template <> struct Box<int, 1> { static __device__ int f(int); };
        template struct Box<float>; class Final final : public Pair {};
        constexpr int area = 2 * 3; const char* const name = "k"; static const int table[2 * 2] = {};
        static_assert(true, ""); TWICE(int); int declared(int); int operator+(Pair, Pair);
        __device__ int f() { static __shared__ int s[4]; static const float w[] = {1 * 2}; }
        __global__ void k() { static int own; };"#;
    assert_eq!(Declarations::of(stateless).unexported, None);
}

proptest! {
    #![proptest_config(crate::proptests::seeded())]

    #[test]
    fn any_tokens_give_names_that_end_in_words(code in "(__global__ |__device__ |operator |namespace |extern |k |[(){}<>\\[\\];,=#\n]){0,20}") {
        let found = Declarations::of(&code);
        let params = found.kernels.iter().flat_map(|kernel| kernel.params.iter().flatten());
        prop_assert!(params.chain(&found.variables).all(|name| name.split("::").last().is_some_and(lex::is_identifier)));
    }
}

const LAST: &str = "\n__global__ void last(int* y) {}";

#[test]
fn long_and_deep_code_is_read_once() {
    for (code, kernels) in [
        (format!("int a{};", "{}, a".repeat(MANY)), 1),
        (format!("int a = {};", "f(){} + ".repeat(MANY)), 1),
        (["namespace n {", ";", "}"].map(|piece| piece.repeat(MANY)).concat(), 1),
        ((0..MANY).map(|k| format!("__global__ k{k}(){{}}")).collect(), MANY + 1),
    ] {
        let found = Declarations::of(&format!("{code}{LAST}"));
        assert_eq!(found.kernels.len(), kernels, "{code:.40}");
        assert_eq!(found.kernel("last").unwrap().params, [Some("y".into())]);
    }
}

#[test]
fn a_long_macro_in_much_use_leaves_room_for_the_short_ones() {
    let (body, uses) = ("+ 1".repeat(MANY), "LONG ".repeat(MANY));
    let code =
        format!("#define LONG {body}\n#define K __global__\nint a = {uses}; K void k() {{}}");
    assert!(Declarations::of(&code).kernel("k").is_some());
}

#[test]
fn names_take_no_more_room_than_a_source_may() {
    let code =
        format!("namespace {} {{ __device__ int {}; }}", "n".repeat(MANY), "a,".repeat(MANY));
    let bytes: usize = Declarations::of(&code).variables.iter().map(String::len).sum();
    assert!((1..=limits::TEXT.most).contains(&bytes), "{bytes}");
}

#[test]
fn a_namespace_is_known_by_its_words_alone() {
    let code = "namespace [[deprecated]] a { namespace b::inline c { __device__ int v; } }";
    assert_eq!(Declarations::of(code).variables, ["a::b::c::v"]);
}

proptest! {
    #![proptest_config(damage::seeded())]

    /// Each name gets a line of the source, as the argument of a macro.
    #[test]
    fn the_names_in_damaged_code_are_words_and_colons(code in damage::text(damage::CODE)) {
        let Declarations { kernels, variables, constants, .. } = Declarations::of(&code);
        for name in kernels.iter().map(|kernel| &kernel.name).chain(&variables).chain(&constants) {
            let tokens = lex::tokens(name);
            prop_assert!(tokens.iter().all(|one| one.kind == Kind::Word || one.text == "::"), "{}", name);
            prop_assert_eq!(&tokens.iter().map(|token| token.text).collect::<String>(), name);
        }
    }
}
