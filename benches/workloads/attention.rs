//! The example's causal attention, for 32 heads of 4,096 tokens. benches/peers/peers.py times PyTorch's.

#[path = "../../examples/attention/kernel.rs"]
mod kernel;

use kernel::{WIDTH, attention, launch};
use xp::{Array, Result, Rng, bf16, coordinate, reduce, s};

use crate::timing::{Bench, report};

const ID: &str = "attention/causal";
const SHAPE: [usize; 3] = [32, 4096, WIDTH];

#[xp::fuse]
fn weights(product: f32) -> f32 {
    let score = if coordinate(product, 1) > coordinate(product, 0) {
        f32::NEG_INFINITY
    } else {
        product / (WIDTH as f32).sqrt()
    };
    let weight = (score - reduce::max(score, 1)).exp();
    weight / reduce::sum(weight, 1)
}

pub fn row(bench: &Bench) -> Result<()> {
    if !bench.wants(ID) {
        return Ok(());
    }
    let draw = |seed| Rng::new(seed).normal(0.0f32, 1.0, SHAPE)?.cast::<bf16>();
    let (q, k, v, mut out) = (draw(1)?, draw(2)?, draw(3)?, Array::zeros(SHAPE)?);
    let seconds =
        xp::benchmark(|| attention(launch(SHAPE[0], SHAPE[1]), &q, &k, &v, &mut out))?.median;
    for head in [0, 31] {
        let own = |all: &Array<bf16>| all.slice(s![head])?.cast::<f32>();
        let expected = weights(own(&q)?.matmul(own(&k)?.t())?)?.matmul(own(&v)?)?;
        let worst = (own(&out)? - expected).abs()?.max(..)?.item()?;
        assert!(worst < 0.02, "{ID}: an output is off by {worst}");
    }
    report(ID, "xp", vec![seconds], None);
    Ok(())
}
