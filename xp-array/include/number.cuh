// The kinds of dtype, and the types that each computes in. The other headers build on this one. None
// names the narrow floats or the complex types, since that would include their headers in every kernel.
namespace op {

template <class T> constexpr bool is_half = xp::is_class<T>::value && sizeof(T) <= 2;
template <class T> constexpr bool is_complex = xp::is_class<T>::value && sizeof(T) > 2;
template <class T> constexpr bool is_whole =
    !xp::is_class<T>::value && !xp::is_same<T, float>::value && !xp::is_same<T, double>::value;

template <bool If, class Then, class Else> using Pick = typename xp::conditional<If, Then, Else>::type;

// What the math functions have an overload for.
template <class T> using Wide = Pick<is_half<T>, float, Pick<is_whole<T>, double, T>>;

// Where sums and products wrap. Signed types must not overflow, and short ones are promoted to them.
template <class T> using Ring = Pick<is_whole<T>, Pick<sizeof(T) == 8, unsigned long long, unsigned>, Wide<T>>;

}  // namespace op
