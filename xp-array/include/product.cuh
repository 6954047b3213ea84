// The accumulator of a product of floats or complex numbers of the type S. It has an exponent of its own.
#include <xp/scaled.cuh>

namespace op {

template <class S> XP_FN auto factor(S x) {
    if constexpr (is_complex<S>) return xp::ScaledComplex<typename S::value_type>(x.real(), x.imag());
    else return xp::Scaled<S>(x);
}

template <class S, bool = is_complex<S>> struct ProductOf { typedef xp::Scaled<S> type; };
template <class S> struct ProductOf<S, true> { typedef xp::ScaledComplex<typename S::value_type> type; };
template <class S> using Product = typename ProductOf<S>::type;

template <class S> XP_FN S product(Product<S> total) {
    if constexpr (is_complex<S>) return S(total.real(), total.imag());
    else return total.value();
}

}  // namespace op
