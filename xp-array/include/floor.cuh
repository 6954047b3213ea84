// Division that rounds down, and its remainder, which has the divisor's sign.
namespace op {

template <class T> struct Division { T quotient, rest; };

template <class T> XP_FN auto floored(T a, T b) {
    if constexpr (is_whole<T>) {
        if (b == 0) return Division<T>{0, 0};
        // The least integer over -1 would overflow.
        if (T(-1) < T(1) && b == T(-1)) return Division<T>{T(0 - Ring<T>(a)), 0};
        const T rest = a % b;
        const bool back = rest != 0 && (rest < T(1)) != (b < T(1));
        return Division<T>{T(a / b - back), T(back ? rest + b : rest)};
    } else {
        // fmod is exact, whereas floor(a / b) is one too many where the quotient rounds up.
        typedef Wide<T> W;
        const W x = a, y = b, rest = fmod(x, y);
        const bool back = rest != 0 && (rest < 0) != (y < 0);
        const W quotient = rint((x - rest) / y) - W(back);
        return Division<W>{y == 0 ? x / y : quotient == 0 ? copysign(W(0), x / y) : quotient,
                           back ? rest + y : rest == 0 ? copysign(W(0), y) : rest};
    }
}

}  // namespace op
