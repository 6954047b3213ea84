//! Factorisations of one large matrix and of many small ones, and the other forms of a product. Each result is multiplied back.

use xp::{Array, ArrayBase, Element, Matmul, Result, Rng, bf16, f8e4m3};

use crate::timing::Bench;

fn assert_near<O>(
    id: &str,
    found: Array<f32>,
    expected: &ArrayBase<f32, O>,
    share: f32,
) -> Result<()> {
    let miss = (found - expected).norm(..)?.item()? / expected.norm(..)?.item()?;
    assert!(miss < share, "{id}: the result is off by {miss}");
    Ok(())
}

pub fn rows(bench: &Bench) -> Result<()> {
    let (m, side) = bench.sizes();
    for (name, count, side) in
        [("", 1, side / 4), ("-stack", m / 64, 16), ("-medium", m / 1024, 64)]
    {
        let ids =
            ["cholesky", "qr", "svd", "eigh"].map(|operation| format!("factor/{operation}{name}"));
        if !ids.iter().any(|id| bench.wants(id)) {
            continue;
        }
        let a = Rng::new(1).uniform(0f32, 1.0, [count, side, side])?;
        let definite =
            a.matmul(a.view().matrix_transpose()?)? + Array::<f32>::eye(side)? * side as f32;
        let transposed = |x: &Array<f32>| x.view().matrix_transpose()?.to_owned();
        let ([cholesky, qr, svd, eigh], bytes) = (ids, 4 * a.len());
        if bench.wants(&cholesky) {
            let lower = definite.cholesky()?;
            assert_near(&cholesky, lower.matmul(transposed(&lower)?)?, &definite, 1e-5)?;
            bench.time(&cholesky, 2 * bytes, || definite.cholesky())?;
        }
        if bench.wants(&qr) {
            assert_near(&qr, a.qr().and_then(|(q, r)| q.matmul(r))?, &a, 1e-5)?;
            bench.time(&qr, 3 * bytes, || a.qr())?;
        }
        if bench.wants(&svd) {
            let (u, s, vh) = a.svd()?;
            assert_near(&svd, (u * s.insert_axis(1)?).matmul(vh)?, &a, 1e-4)?;
            bench.time(&svd, 3 * bytes, || a.svd())?;
        }
        if bench.wants(&eigh) {
            let (values, vectors) = definite.eigh()?;
            assert_near(
                &eigh,
                (&vectors * values.insert_axis(1)?).matmul(transposed(&vectors)?)?,
                &definite,
                1e-4,
            )?;
            bench.time(&eigh, 2 * bytes, || definite.eigh())?;
        }
    }
    product::<f32, f32>(bench, "product/tf32", side / 2)?;
    product::<bf16, f32>(bench, "product/bf16-to-f32", side / 2)?;
    product::<i8, i32>(bench, "product/i8-to-i32", side / 2)?;
    product::<f8e4m3, bf16>(bench, "product/fp8-to-bf16", side / 2)
}

/// The right operand lies by columns, as a layer's weights do.
fn product<T: Element, Z: Element>(bench: &Bench, id: &str, side: usize) -> Result<()> {
    if !bench.wants(id) {
        return Ok(());
    }
    let random = |seed| Rng::new(seed).normal(0f32, 8.0, [side, side])?.cast::<T>();
    let (a, b) = (random(1)?, random(2)?.transpose());
    let product = Matmul::new(&a, &b).allow_tf32();
    assert_near(
        id,
        product.call::<Z>()?.cast()?,
        &a.cast::<f32>()?.matmul(b.cast::<f32>()?)?,
        3e-3,
    )?;
    bench.time(id, (2 * size_of::<T>() + size_of::<Z>()) * a.len(), || product.call::<Z>())
}
