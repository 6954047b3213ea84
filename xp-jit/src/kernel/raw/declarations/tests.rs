use proptest::prelude::*;

use super::*;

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
    let describe = |Kernel { name, is_template, params, max_threads, .. }: &Kernel| {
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

proptest! {
    #![proptest_config(crate::plan::seeded())]

    #[test]
    fn any_tokens_give_names_that_end_in_words(code in "(__global__ |__device__ |operator |namespace |extern |k |[(){}<>\\[\\];,=#\n]){0,20}") {
        let found = Declarations::of(&code);
        let params = found.kernels.iter().flat_map(|kernel| kernel.params.iter().flatten());
        prop_assert!(params.chain(&found.variables).all(|name| name.split("::").last().is_some_and(lex::is_identifier)));
    }
}
