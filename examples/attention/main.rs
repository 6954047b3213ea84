//! Causal flash attention, plain and with a closure that changes its scores.

mod kernel;

use kernel::{WIDTH, attend, attention, launch};
use xp::{Array, Result, Rng, View, ViewMut, bf16, coordinate, reduce};

/// Lowers a score by its distance, as ALiBi does, and hides the keys that are `window` or more tokens back.
#[xp::device]
fn nearby(score: f32, [head, query, key]: [usize; 3], window: usize) -> f32 {
    let back = query - key;
    if back < window { score - back as f32 / (16 * (head + 1)) as f32 } else { f32::NEG_INFINITY }
}

#[xp::kernel(fast_math)]
fn local_attention(
    q: View<bf16, 3>,
    k: View<bf16, 3>,
    v: View<bf16, 3>,
    window: usize,
    out: ViewMut<bf16, 3>,
) {
    attend([q, k, v], out, |score, place| nearby(score, place, window));
}

/// The weights of the keys, from all scores at once.
#[xp::fuse]
fn weights(product: f32, window: Option<usize>) -> f32 {
    let (head, query, key) =
        (coordinate(product, 0), coordinate(product, 1), coordinate(product, 2));
    let score = product / (WIDTH as f32).sqrt();
    let score = if key > query {
        f32::NEG_INFINITY
    } else {
        window.map_or(score, |window| nearby(score, [head, query, key], window))
    };
    let weight = (score - reduce::max(score, -1)).exp();
    weight / reduce::sum(weight, -1)
}

fn main() -> Result<()> {
    let (heads, tokens) = (2, 300);
    let draw = |seed| Rng::new(seed).normal(0.0f32, 1.0, [heads, tokens, WIDTH])?.cast::<bf16>();
    let (q, k, v, mut out) = (draw(1)?, draw(2)?, draw(3)?, Array::zeros([heads, tokens, WIDTH])?);
    let products = q.cast::<f32>()?.matmul(k.cast::<f32>()?.matrix_transpose()?)?;
    for window in [None, Some(100)] {
        match window {
            None => attention(launch(heads, tokens), &q, &k, &v, &mut out)?,
            Some(window) => local_attention(launch(heads, tokens), &q, &k, &v, window, &mut out)?,
        }
        let expected = weights(&products, window)?.matmul(v.cast::<f32>()?)?;
        let worst = (out.cast::<f32>()? - expected).abs()?.max(..)?.item()?;
        assert!(worst < 0.02, "an output is off by {worst}");
        println!(
            "on {}, with the window {window:?}: no output is off by more than {worst:.1e}",
            out.device()
        );
    }
    Ok(())
}
