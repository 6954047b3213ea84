//! Checks of a call's arguments that every front end makes.

use crate::{Arg, Device, Result, bail};

/// The device of all the arrays, or the current one if there are none. `describe` names the
/// argument at a position.
#[inline]
pub(crate) fn common_device(args: &[Arg], describe: impl Fn(usize) -> String) -> Result<Device> {
    let mut devices =
        args.iter().enumerate().filter_map(|(at, arg)| Some((at, arg.0.array()?.device())));
    let Some((first, device)) = devices.next() else { return Device::current() };
    match devices.find(|&(_, other)| other != device) {
        Some((at, other)) => bail!(
            Device,
            "{} is on {device} and {} is on {other}; arrays never move by themselves",
            describe(first),
            describe(at)
        ),
        None => Ok(device),
    }
}
