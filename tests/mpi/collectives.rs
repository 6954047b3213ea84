//! All-reduces and broadcasts.

use xp::mpi::{Comm, Op};
use xp::{Array, Complex, Element, Result, bf16, f16, s};

use crate::messages::LONG;
use crate::{Particle, counting};

/// Each rank has one of `values`, often enough for MPI to use vectors. `wanted` has the sum, the
/// product, the least and the greatest. They are compared as text, in which a NaN equals itself.
#[track_caller]
fn reduces<T: Element>(world: &Comm, values: [T; 3], wanted: [T; 4]) -> Result<()> {
    const LEN: usize = 131;
    let own: Vec<_> = (0..LEN).map(|at| values[(world.rank() + at) % 3]).collect();
    let text = |values: &[T]| format!("{values:?}");
    for (op, wanted) in [Op::Sum, Op::Prod, Op::Min, Op::Max].into_iter().zip(wanted) {
        let mut x = Array::from_slice(LEN, &own)?;
        assert_eq!(text(&world.all_reduce(&x, op)?.to_vec()?), text(&[wanted; LEN]), "{op:?}");
        assert_eq!(text(&x.to_vec()?), text(&own));
        world.all_reduce_in_place(&mut x, op)?;
        assert_eq!(text(&x.to_vec()?), text(&[wanted; LEN]), "{op:?} in place");
    }
    Ok(())
}

pub fn every_dtype_is_reduced(world: &Comm) -> Result<()> {
    macro_rules! integers {
        ($($ty:ty),*) => {$(
            let (least, most) = (<$ty>::MIN, <$ty>::MAX);
            reduces(world, [most, 2, 3], [least + 4, most.wrapping_mul(6), 2, most])?;
            reduces(world, [least, 1, 1], [least + 2, least, least, 1])?;
        )*};
    }
    integers!(i8, i16, i32, i64, u8, u16, u32, u64);

    reduces(world, [true, false, true], [true, false, false, true])?;
    reduces(world, [true; 3], [true; 4])?;
    reduces(world, [false; 3], [false; 4])?;

    fn floats<T: Element>(world: &Comm) -> Result<()> {
        reduces(world, [1.5, -2.0, 4.0].map(T::of), [3.5, -12.0, -2.0, 4.0].map(T::of))?;
        reduces(world, [1.0, f64::NAN, 2.0].map(T::of), [T::of(f64::NAN); 4])
    }
    floats::<f16>(world)?;
    floats::<bf16>(world)?;
    floats::<f32>(world)?;
    floats::<f64>(world)?;
    // Rounding after each addition would lose both ones.
    reduces(world, [2048.0, 1.0, 1.0].map(f16::of), [2050.0, 2048.0, 1.0, 2048.0].map(f16::of))?;
    reduces(world, [256.0, 1.0, 1.0].map(bf16::of), [258.0, 256.0, 1.0, 256.0].map(bf16::of))?;

    let z = Complex::<f64>::new;
    let values = [z(1.0, 2.0), z(1.0, -1.0), z(2.0, -3.0)];
    let wanted = [z(4.0, -2.0), z(9.0, -7.0), values[1], values[2]];
    reduces(world, values, wanted)?;
    reduces(world, values.map(Element::cast::<Complex<f32>>), wanted.map(Element::cast))
}

pub fn any_array_is_reduced_and_broadcast(world: &Comm) -> Result<()> {
    let (rank, size) = (world.rank(), world.size() as i32);
    let last = world.size() - 1;
    let total = |at: i32| size * at + size * (size - 1) / 2;
    for shape in [&[][..], &[0], &[3, 0], &[2, 3], &[LONG]] {
        let mut x = counting(rank, shape)?;
        let (sum, len) = (world.all_reduce(&x, Op::Sum)?, x.len() as i32);
        assert_eq!((sum.shape(), sum.device()), (shape, x.device()));
        assert!(sum.to_vec()?.into_iter().eq((0..len).map(total)));
        world.broadcast(&mut x, last)?;
        assert!(x.to_vec()?.into_iter().eq(size - 1..size - 1 + len));
    }

    let mut matrix = counting(rank, &[4, 3])?;
    let column = world.all_reduce(&matrix.slice(s![.., 0])?, Op::Min)?;
    assert_eq!(column.to_vec()?, [0, 3, 6, 9]);
    world.all_reduce_in_place(&mut matrix.slice_mut(s![.., 1])?, Op::Sum)?;
    world.broadcast(&mut matrix.slice_mut(s![.., 2])?, 0)?;
    let wanted = [0, 3, 6, 9].map(|at| [at + rank as i32, total(at + 1), at + 2]);
    assert_eq!(matrix.to_vec()?, wanted.as_flattened());

    let particle = |id| Particle { position: [0.5, -1.0], id };
    let mut particles = Array::from_slice(2, &[particle(rank as u32); 2])?;
    world.broadcast(&mut particles, 1)?;
    assert_eq!(particles.to_vec()?, [particle(1); 2]);
    world.barrier()
}
