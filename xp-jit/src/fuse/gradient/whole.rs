//! The gradients of whole arrays. Kernels add to them atomically, in C order.
//!
//! A sum of 16-bit floats would soon stop growing. So such a gradient is added up in an array of `f32`, and is then rounded
//! once. An output that is not contiguous takes the same way.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use xp_ir::{Binary, Builder, Constant, Data, Type};

use crate::cpp::{Arithmetic, begin_params};
use crate::engine::value::View;
use crate::fuse::{Definition, FusedCall, Fusion, Given, Param, ill_formed};
use crate::stack::with_large_stack;
use crate::{DType, Device, Layout, Result, Strided, bail};

/// The gradient of one whole array, in one call.
pub(super) struct Whole<'a> {
    /// Its position among the call's results.
    pub position: usize,
    shape: &'a [usize],
    dtype: DType,
    output: Option<&'a Strided>,
    /// The type of the elements in which it is added up, and their dtype.
    sum: (Type, DType),
}

/// A small fused function around the gradient's own.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Transfer {
    /// `() -> T`
    Clear,
    /// `(sum: T) -> T`
    Write,
    /// `(sum: T, target: &mut T)`
    Add,
}

#[derive(Default)]
pub(super) struct Transfers(Mutex<HashMap<(Transfer, Type), Arc<Definition>>>);

/// The zero of a type that holds nothing but numbers.
fn zero(ty: &Type) -> Constant {
    Constant::from_bits(ty.clone(), 0).unwrap_or_else(|| {
        // SAFETY: there is a constant for each part of the aggregate, of that part's type.
        unsafe {
            Constant::new(ty.clone(), Data::Parts(ty.parts().map(|part| zero(&part)).collect()))
        }
    })
}

impl Transfer {
    fn function(self, ty: &Type) -> xp_ir::Result<xp_ir::Function> {
        let mut builder = Builder::new("gradient_transfer");
        let value = if self == Self::Clear {
            builder.constant(zero(ty))
        } else {
            builder.param("sum", ty.clone())
        };
        if self != Self::Add {
            return builder.finish(&[value]);
        }
        let target = builder.param("target", ty.clone().reference());
        let before = builder.load(target)?;
        let after = builder.binary(Binary::Add, before, value)?;
        builder.store(target, after).and_then(|()| builder.finish(&[]))
    }
}

impl Transfers {
    fn get(&self, transfer: Transfer, ty: &Type) -> Result<Arc<Definition>> {
        let key = (transfer, ty.clone());
        if let Some(known) = self.0.lock().get(&key) {
            return Ok(known.clone());
        }
        let function = transfer.function(ty).map_err(ill_formed)?;
        let new = with_large_stack(|| Definition::new(&function, Arithmetic::Exact))?;
        Ok(self.0.lock().entry(key).or_insert(new.into()).clone())
    }
}

impl<'a> Whole<'a> {
    pub(super) fn new(
        param: &Param,
        position: usize,
        shape: &'a [usize],
        dtype: DType,
        output: Option<&'a Strided>,
    ) -> Result<Self> {
        let (Type::Slice(item) | Type::View { item, .. }) = &param.ty else {
            unreachable!("only whole arrays are gathered from")
        };
        let sum = item.widened();
        if !sum.is_float() && output.is_some_and(|output| !output.layout().is_contiguous()) {
            bail!(
                Argument,
                "`{}` is a whole array whose items have parts, so the array for its gradient must be contiguous",
                param.name
            );
        }
        let sum_dtype = DType::of_ir(&sum).unwrap_or(dtype);
        Ok(Self { position, shape, dtype, output, sum: (sum, sum_dtype) })
    }

    /// Whether the kernels add to the very array that the caller gets.
    fn is_direct(&self) -> bool {
        self.dtype == self.sum.1 && self.output.is_none_or(|output| output.layout().is_contiguous())
    }

    /// The length of the slice of floats as which the kernels see the sums.
    pub(super) fn float_count(&self) -> usize {
        let float = if self.sum.0.contains(&|ty| *ty == Type::F64) { Type::F64 } else { Type::F32 };
        self.shape.iter().product::<usize>() * (self.sum.0.size() / float.size())
    }

    /// The array that the kernels are to add to.
    pub(super) fn begin(
        &self,
        transfers: &Transfers,
        device: Device,
        adds: bool,
    ) -> Result<Strided> {
        let Some(output) = self.output.filter(|_| self.is_direct()) else {
            return Strided::zeros(device, self.sum.1, self.shape);
        };
        if !adds {
            self.transfer(transfers, Transfer::Clear, device, &[])?;
        }
        Ok(output.clone())
    }

    /// Hands the sums over, and gives the gradient if it is a new array.
    pub(super) fn finish(
        &self,
        transfers: &Transfers,
        sums: Strided,
        adds: bool,
    ) -> Result<Option<Strided>> {
        if self.is_direct() {
            return Ok(self.output.is_none().then_some(sums).inspect(Strided::renew));
        }
        let from = Given::Array(View::of(&sums, false), Some(&sums));
        match self.output.filter(|_| adds) {
            Some(to) => self.transfer(
                transfers,
                Transfer::Add,
                to.device(),
                &[from, Given::Array(View::of(to, true), Some(to))],
            ),
            None => self.transfer(transfers, Transfer::Write, sums.device(), &[from]),
        }
    }

    fn transfer(
        &self,
        transfers: &Transfers,
        transfer: Transfer,
        device: Device,
        given: &[Given],
    ) -> Result<Option<Strided>> {
        let definition = transfers.get(transfer, &self.sum.0)?;
        let (results, outputs) = match transfer {
            Transfer::Add => (&[][..], &[][..]),
            _ => (&[self.dtype][..], self.output.as_slice()),
        };
        let mut params = begin_params();
        params.keep_sites(&definition.sites);
        // SAFETY: the function takes only arrays. They hold its type, or 16-bit floats for `f32`, and only this call can
        // reach the output.
        let fresh = unsafe {
            FusedCall { device, given, results, outputs }.run(&definition, &mut params, &[])
        }?;
        Ok(fresh.into_iter().next())
    }

    /// Adds what a call that makes a new array does after the gradient's own kernels.
    pub(super) fn plan(
        &self,
        transfers: &Transfers,
        device: Device,
        fusion: &mut Fusion,
    ) -> Result<()> {
        if !self.is_direct() {
            let layout = Layout::contiguous(self.shape)?;
            let given = [Given::Array(View::new(self.sum.1, &layout, 0, false), None)];
            let call = FusedCall { device, given: &given, results: &[self.dtype], outputs: &[] };
            fusion.append(
                call.plan(&transfers.get(Transfer::Write, &self.sum.0)?)?,
                layout.len() * self.sum.1.size(),
            );
        }
        Ok(())
    }
}
