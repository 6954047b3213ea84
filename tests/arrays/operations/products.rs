//! The options of a product, on shapes that do and do not suit a library.

use xp::{Array, Element, Graph, Matmul, Result, array, bf16, f8e4m3, f8e5m2, f16, s};

use crate::operations::refused;

/// Whole numbers from -4 to 3, which every signed dtype holds.
fn whole<T: Element>(shape: &[usize], seed: usize) -> Result<Array<T>> {
    let values = (0..shape.iter().product())
        .map(|at: usize| T::of(((at + seed).pow(2) % 251 % 8) as f64 - 4.0));
    Array::from_slice(shape, &values.collect::<Vec<_>>())
}

fn exact<T: Element, O>(x: &xp::ArrayBase<T, O>) -> Vec<f64> {
    x.to_vec().unwrap().into_iter().map(Element::cast).collect()
}

/// The product of a stack of two matrices and one matrix, in each layout of the second and of the result.
fn check<A: Element, B: Element, Z: Element>([m, k, n]: [usize; 3], scale: f64) -> Result<()> {
    let (a, by_rows, by_columns) =
        (whole::<A>(&[2, m, k], 1)?, whole::<B>(&[k, n], 2)?, whole::<B>(&[2, n, k], 3)?);
    for b in [by_rows.view(), by_columns.view().matrix_transpose()?] {
        let (left, right) = (exact(&a), exact(&b));
        let element = |at: usize| {
            let (row, first) = (at / n, at / (m * n) * k * n % right.len() + at % n);
            scale * (0..k).map(|term| left[row * k + term] * right[first + term * n]).sum::<f64>()
        };
        let (expected, product): (Vec<_>, _) =
            ((0..2 * m * n).map(element).collect(), Matmul::new(&a, &b).scale(scale));
        let rounded = |sum: f64| Z::of(sum).cast::<f64>();
        assert_eq!(
            exact(&product.call::<Z>()?),
            expected.iter().map(|&sum| rounded(sum)).collect::<Vec<_>>()
        );
        let (mut turned, mut stepped) =
            (whole::<Z>(&[2, n, m], 4)?, whole::<Z>(&[2, m, 2 * n], 5)?);
        let mut out = if b.ndim() == 2 {
            stepped.slice_mut(s![.., .., ..;2])?
        } else {
            turned.view_mut().matrix_transpose()?
        };
        let sums: Vec<_> =
            exact(&out).iter().zip(&expected).map(|(old, sum)| rounded(old + sum)).collect();
        product.add_into(&mut out)?;
        assert_eq!(exact(&out), sums);
    }
    Ok(())
}

const EVEN: [usize; 3] = [32, 48, 16];
const ODD: [usize; 3] = [17, 21, 19];

#[test]
fn floats_are_scaled_and_added() -> Result<()> {
    check::<f32, f32, f32>(ODD, -0.5)?;
    check::<f32, f32, f32>([5, 40, 1], 2.0)?;
    check::<f16, f16, f32>(EVEN, 1e4)?;
    check::<bf16, bf16, bf16>(ODD, 3.0)
}

#[test]
fn bytes_give_wide_results() -> Result<()> {
    for sides in [EVEN, ODD] {
        check::<i8, i8, i32>(sides, 1.0)?;
        check::<f8e4m3, f8e5m2, f32>(sides, 0.25)?;
    }
    check::<f8e4m3, f8e4m3, bf16>(EVEN, 1.0)?;
    let extreme = Array::full([16, 1 << 12], i8::MIN)?;
    assert_eq!(Matmul::new(&extreme, &extreme.t()).call::<i32>()?.to_vec()?, [1 << 26; 256]);
    Ok(())
}

#[test]
fn tf32_is_used_only_where_it_is_allowed() -> Result<()> {
    let value = 1.0 + 2f32.powi(-15);
    let (a, b) = (Array::full([128, 128], value)?, Array::<f32>::eye(128)?);
    assert_eq!(Matmul::new(&a, &b).call::<f32>()?.get([5, 7])?, value);
    let has_tf32 = a.device().properties()?.compute_capability.is_some_and(|(major, _)| major >= 8);
    assert_eq!(
        Matmul::new(&a, &b).allow_tf32().call::<f32>()?.get([5, 7])?,
        if has_tf32 { 1.0 } else { value }
    );
    Ok(())
}

#[test]
fn a_graph_adds_at_each_replay() -> Result<()> {
    let (a, mut total) = (Array::<f8e4m3>::ones([16, 16])?, Array::<f32>::zeros([16, 16])?);
    let (graph, ()) = Graph::capture(|| Matmul::new(&a, &a.t()).add_into(&mut total))?;
    (0..3).try_for_each(|_| graph.replay())?;
    assert_eq!(total.to_vec()?, [48.0; 256]);
    Ok(())
}

#[test]
fn results_that_would_lose_an_operand_are_refused() -> Result<()> {
    let (a, bytes, mut out) = (array![[1.0f32]]?, array![[1u8]]?, Array::<f32>::ones([2, 1])?);
    let lost = |result, operand| {
        format!(
            "`Matmul`: a result of {result} does not hold all values of {operand}; ask for a wider one, or cast the operand"
        )
    };
    refused! { DType:
        Matmul::new(&a, &a).call::<f16>() => &*lost("float16", "float32"),
        Matmul::new(&bytes, &a).call::<i64>() => &*lost("int64", "float32"),
        Matmul::new(&bytes, &bytes).call::<i8>() => &*lost("int8", "uint8"),
        Matmul::new(&bytes, &bytes).scale(2.0).call::<i32>() => "`Matmul`: a result of int32 cannot have a scale; ask for floats",
    }
    refused! { Shape: Matmul::new(&a, &a).add_into(&mut out) => "`add_into`: the result has shape [1, 1], and the output [2, 1]", }
    Ok(())
}
