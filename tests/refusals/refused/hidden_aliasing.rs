#![forbid(unsafe_code)]

use xp::__private::{Arguments, Packer, launch};
use xp::{Arg, Array, Input, Inputs, Launch, Reads};

#[xp::kernel]
fn clear(y: &mut [f32]) {
    y[0] = 0.0;
}

#[xp::fuse]
fn reset(y: &mut f32) {
    *y = 0.0;
}

// Each of these would let a kernel write an array that is only borrowed for reading.
fn main() {
    let a = Array::<f32>::ones(1).unwrap();
    let _ = Arg::array(Reads::<f32>::strided(&a), true);
    let _ = <Array<f32> as Input>::arg(&a);
    <Array<f32> as Inputs>::each(&a, &mut |_| {});
    let mut packer = Packer::default();
    packer.slice::<f32>("y", &a, true);
    let _ = launch::<clear>(Launch::over(1), &mut packer);
    let _ = Arguments::new().call::<reset>();
}
