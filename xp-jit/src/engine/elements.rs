//! The loop of a body that sees each element of the call's shape, with `i` and `_ind`: that of an
//! elementwise kernel or of a scan.

use smallvec::SmallVec;

use super::body::{Body, Call, Place};
use super::fields::{Loop, Packer, as_shown};
use super::loops::{Nest, Observes, Operand};
use crate::Result;
use crate::layout::contiguous_strides;

pub(super) struct ElementLoop<'a> {
    body: &'a Body,
    place: Place,
    call: &'a Call<'a>,
    /// The loop as the body sees it, if it looks.
    shown: Option<Nest>,
    pub observes: Observes,
    /// Whether the body writes to arrays that it indexes itself.
    pub scatters: bool,
}

impl<'a> ElementLoop<'a> {
    /// Returns the loop, and its nest for the planner. `in_place` asks for elements that are references into
    /// memory.
    #[inline]
    pub(super) fn new(
        body: &'a Body,
        place: Place,
        call: &'a Call<'a>,
        mut in_place: bool,
    ) -> (Self, Nest) {
        let (Body { signature, traits, .. }, shape) = (body, call.shape);
        let mut scatters = traits.scatters;
        let mut nest = Nest { shape: shape.clone(), operands: SmallVec::new() };
        for (at, (param, value)) in signature.params.iter().zip(call.values).enumerate() {
            match value.view() {
                Some(_) if param.raw => scatters |= param.written,
                Some(view) => {
                    // An input that is written may be broadcast, so that threads share an element.
                    in_place |= param.written && at < signature.input_count;
                    in_place |= view.dtype.is_struct();
                    nest.operands.push(view.operand(param, view.layout.strides_over(shape)));
                }
                None => {}
            }
        }
        let shown = (place.indexer.has_coordinates() || body.wants_wholes())
            .then(|| as_shown(nest.clone(), body.reduce_dims));
        if place.counted {
            nest.operands.push(Operand::count(contiguous_strides(shape)));
        }
        let observes =
            traits.observes.max(if in_place { Observes::Addresses } else { Observes::Values });
        (Self { body, place, call, shown, observes, scatters }, nest)
    }

    /// Appends the arguments, `i` and `_ind`. With `carry_on`, a failed check does not end its thread.
    #[inline]
    pub(super) fn pack(&self, packer: &mut Packer, carry_on: bool) -> Result<()> {
        packer.values(self.body, self.call, self.shown.as_slice(), carry_on)?;
        if self.place.counted {
            packer.counter(Loop::Elements);
        }
        let indexer = (self.body, Loop::Elements, self.place.indexer);
        packer.indexer(indexer, self.call.shape, self.shown.as_ref())
    }
}
