//! What NumPy's answers cannot show of the array operations, on the current device.

#[macro_use]
mod mistakes;
mod operands;
mod parts;
mod random;
mod sparse;

use xp::Array;

fn counting(shape: &[usize]) -> Array<i32> {
    Array::arange(shape.iter().product()).unwrap().reshape(shape).unwrap()
}
