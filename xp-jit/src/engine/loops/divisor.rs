//! Division by a value that is fixed for one launch, as a multiplication and a shift.

/// The multiplier and shift with which `(high half of n * multiplier + n) >> shift` is
/// `n / extent`, in words of `bits` bits, for every `n` that leaves the top bit clear.
pub(crate) fn divisor(extent: usize, bits: u32) -> [usize; 2] {
    let shift = extent.next_power_of_two().ilog2();
    let excess = (1 << shift) - extent;
    // The narrow form spares the common case a 128-bit division.
    let quotient = match bits {
        _ if excess == 0 => 0,
        32 => ((excess as u64) << 32) / extent as u64,
        _ => (((excess as u128) << 64) / extent as u128) as u64,
    };
    [quotient as usize + 1, shift as usize]
}

#[cfg(test)]
proptest::proptest! {
    #![proptest_config(crate::proptests::seeded())]

    #[test]
    fn divides_exactly(wide: bool, extent: u64, n: u64, shrink in 1u32..64) {
        let bits = if wide { 64 } else { 32 };
        let top = u64::MAX >> (65 - bits);
        let extent = ((extent & top) >> (shrink % bits)).max(1);
        let [multiplier, shift] = divisor(extent as usize, bits);
        proptest::prop_assert!((multiplier as u128) < 1 << bits);
        let multiple = (n & top) / extent * extent;
        for n in [0, n & top, top, multiple, multiple.saturating_sub(1)] {
            let high = ((n as u128 * multiplier as u128) >> bits) as u64;
            proptest::prop_assert_eq!((high + n) >> shift, n / extent);
        }
    }
}
