//! k-means, by Lloyd's rounds from a k-means++ start.

use xp::{Array, Axis, Choice, Result, Rng, concatenate, ops, reduce};

const MOST_ROUNDS: usize = 300;

/// No array of all the differences is made.
#[xp::fuse]
fn squared_distance(sample: f32, centre: f32) -> f32 {
    reduce::sum((sample - centre) * (sample - centre), Axis(-1))
}

/// A row for each sample, with a column for each centre.
fn distances(samples: &Array<f32>, centres: &Array<f32>) -> Result<Array<f32>> {
    squared_distance(samples.view().insert_axis(1)?, centres)
}

/// Each centre is drawn with a chance that grows with its distance from those before it.
fn first_centres(samples: &Array<f32>, count: usize) -> Result<Array<f32>> {
    let mut rng = Rng::new(1);
    let mut centres = vec![rng.choice(samples, 1)?];
    let mut nearest = Array::full(samples.shape()[0], f32::INFINITY)?;
    for known in 1..count {
        nearest = ops::minimum(nearest, distances(samples, &centres[known - 1])?.squeeze(1)?)?;
        // If every sample is a centre already, any will do.
        let weights = &nearest + f32::MIN_POSITIVE;
        centres.push(rng.choice(samples, Choice::from(1).weighted(&weights))?);
    }
    concatenate(centres, 0)
}

/// The cluster of each sample, and the number of rounds until none changed.
pub fn k_means(samples: &Array<f32>, count: usize) -> Result<(Array<i64>, usize)> {
    let mut centres = first_centres(samples, count)?;
    let mut labels = distances(samples, &centres)?.argmin(1)?;
    for round in 1..MOST_ROUNDS {
        // The mean of a cluster without samples is NaN, and its centre stays.
        let means = samples.segment_mean(&labels, count)?;
        centres = ops::where_(means.is_nan()?, centres, means)?;
        let before = std::mem::replace(&mut labels, distances(samples, &centres)?.argmin(1)?);
        if labels.eq(before)?.all(0)?.item()? {
            return Ok((labels, round));
        }
    }
    Ok((labels, MOST_ROUNDS))
}
