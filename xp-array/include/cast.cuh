// Conversions as `Element::cast` makes them on the host.
namespace op {

template <class To, class From> XP_FN To saturated(From x) {
    constexpr bool has_sign = To(-1) < To(1);
    constexpr To most = To(~0ull >> (64 - 8 * sizeof(To) + has_sign)), least = To(~most);
    return x != x ? To(0) : x <= From(least) ? least : x >= From(most) ? most : To(x);
}

template <class To, class From> XP_FN To convert(From x) {
    if constexpr (xp::is_same<To, bool>::value) return x != From();
    else if constexpr (is_complex<From> && !is_complex<To>) return convert<To>(x.real());
    else if constexpr (is_half<From>) return convert<To>(float(x));
    else if constexpr (is_whole<To> && !is_whole<From>) return saturated<To>(x);
    // By way of float, a long integer would be rounded twice.
    else if constexpr (is_half<To> && is_whole<From> && sizeof(From) > 2) return To(double(x));
    else return To(x);
}

}  // namespace op
