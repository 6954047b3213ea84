//! Causal flash attention on tensor cores. A block takes 128 queries of one head, and goes through the keys 64 at a time.

use std::f32::consts::LOG2_E;

use xp::gpu::mma::{self, SharedMatrix};
use xp::{Launch, View, ViewMut, bf16, gpu};

/// The values of one token in one head.
pub const WIDTH: usize = 128;
const QUERIES: usize = 128;
const KEYS: usize = 64;
const WARPS: usize = 4;
/// The tiles of 16 queries that each warp has.
const BANDS: usize = QUERIES / WARPS / 16;

type Matrix<const ROWS: usize> = SharedMatrix<bf16, ROWS, WIDTH>;
type Shared = (Matrix<QUERIES>, Matrix<KEYS>, Matrix<KEYS>);

/// The launch for arrays of the shape `[heads, tokens, WIDTH]`.
pub fn launch(heads: usize, tokens: usize) -> Launch {
    Launch::grid([heads, tokens.div_ceil(QUERIES)])
        .block(32 * WARPS)
        .shared_bytes(size_of::<Shared>())
}

/// `adapt` is given each score, and its head, query and key. It may change the score, or hide the key with minus infinity.
#[xp::device]
pub fn attend(
    [q, k, v]: [View<bf16, 3>; 3],
    mut out: ViewMut<bf16, 3>,
    adapt: impl Fn(f32, [usize; 3]) -> f32,
) {
    let ([head, block, _], warp, [_, tokens, width]) =
        (gpu::block_index(), gpu::thread_index()[0] / 32, out.shape());
    assert!(
        warp < WARPS && width == WIDTH && [q.shape(), k.shape(), v.shape()] == [out.shape(); 3]
    );
    // The last queries have the most keys, so their blocks go first.
    let first = (gpu::grid_size()[1] - 1 - block) * QUERIES;
    let (end, top, scale) =
        (tokens.min(first + QUERIES), 16 * BANDS * warp, (WIDTH as f32).sqrt().recip());
    let (queries, keys, values) = &mut gpu::dynamic_shared::<Shared>()[0];
    let (k, v) = (k.row(head), v.row(head));
    queries.copy_async(q.row(head), [first, 0]);
    keys.copy_async(k, [0, 0]);

    // A weight is `exp2(score * LOG2_E - shift)`. Each row's shift follows its greatest score, so that no weight is above 1.
    let mut totals = [[mma::filled(0.0f32); WIDTH / 16]; BANDS];
    let (mut shifts, mut sums) = ([[f32::MIN; 2]; BANDS], [[0.0f32; 2]; BANDS]);
    for start in (0..end.div_ceil(KEYS)).map(|step| step * KEYS) {
        // The values arrive while the scores are computed, and the next keys while the values are used.
        mma::wait_for_copies(0);
        values.copy_async(v, [start, 0]);
        let mut scores = [[mma::filled(0.0f32); KEYS / 16]; BANDS];
        for depth in 0..WIDTH / 16 {
            let lefts: [_; BANDS] =
                std::array::from_fn(|band| queries.left([top + 16 * band, 16 * depth]));
            for part in 0..KEYS / 16 {
                let right = keys.transposed_right([16 * part, 16 * depth]);
                for (tiles, left) in scores.iter_mut().zip(lefts) {
                    mma::add_product(&mut tiles[part], left, right);
                }
            }
        }
        mma::wait_for_copies(0);
        if start + KEYS < end {
            keys.copy_async(k, [start + KEYS, 0]);
        }

        let mut adapt_all = |is_at_edge: bool| {
            for (band, tiles) in scores.iter_mut().enumerate() {
                for (part, tile) in tiles.iter_mut().enumerate() {
                    *tile = tile.map(|score, [row, column]| {
                        let (query, key) =
                            (first + top + 16 * band + row, start + 16 * part + column);
                        let is_hidden = is_at_edge && (key > query || query >= tokens);
                        if is_hidden {
                            f32::NEG_INFINITY
                        } else {
                            adapt(score * scale, [head, query, key])
                        }
                    });
                }
            }
        };
        if start + KEYS > first || first + QUERIES > tokens {
            adapt_all(true)
        } else {
            adapt_all(false)
        }

        for band in 0..BANDS {
            for row in 0..2 {
                let own = scores[band]
                    .iter()
                    .fold(f32::MIN, |most, tile| tile.values[row].into_iter().fold(most, f32::max));
                let shift = shifts[band][row].max(mma::across_row(own, f32::max) * LOG2_E);
                let decay = (shifts[band][row] - shift).exp2();
                shifts[band][row] = shift;
                sums[band][row] *= decay;
                for tile in &mut totals[band] {
                    tile.values[row] = tile.values[row].map(|total| total * decay);
                }
                for tile in &mut scores[band] {
                    tile.values[row] =
                        tile.values[row].map(|score| (score * LOG2_E - shift).exp2());
                    sums[band][row] += tile.values[row].iter().sum::<f32>();
                }
            }
        }

        for part in 0..KEYS / 16 {
            let lefts = scores.map(|tiles| mma::rounded::<bf16>(tiles[part]));
            for column in 0..WIDTH / 16 {
                let right = values.right([16 * part, 16 * column]);
                for (tiles, left) in totals.iter_mut().zip(lefts) {
                    mma::add_product(&mut tiles[column], left, right);
                }
            }
        }
    }

    let mut out = out.row_mut(head);
    for band in 0..BANDS {
        let factors = sums[band].map(|own| mma::across_row(own, |a, b| a + b).recip());
        for (column, &tile) in totals[band].iter().enumerate() {
            let tile = tile.map(|total, [row, _]| total * factors[row / 8]);
            mma::store(tile, &mut out, [first + top + 16 * band, 16 * column]);
        }
    }
}

#[xp::kernel(fast_math)]
pub fn attention(q: View<bf16, 3>, k: View<bf16, 3>, v: View<bf16, 3>, out: ViewMut<bf16, 3>) {
    attend([q, k, v], out, |score, _| score);
}
