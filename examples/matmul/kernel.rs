use xp::{Float, Launch, gpu};

pub const TILE: usize = 32;

/// A thread for each element of the product.
pub fn launch([rows, _, columns]: [u32; 3]) -> Launch {
    Launch::over([columns as usize, rows as usize]).block([TILE, TILE])
}

/// `c = a b`, all in C order. A block brings in one tile of each factor at a time. Positions have 32
/// bits, since a GPU needs several instructions to multiply `usize`s. The loop has no bounds check left: the
/// remainders keep a thread within the tiles, and each load's condition is its check.
#[xp::kernel(contract)]
pub fn matmul<T: Float>([rows, inner, columns]: [u32; 3], a: &[T], b: &[T], c: &mut [T]) {
    let a_tile = gpu::shared::<[[T; TILE]; TILE]>();
    let b_tile = gpu::shared::<[[T; TILE]; TILE]>();
    let ([x, y, _], [column, row, _]) = (gpu::thread_index(), gpu::position());
    let (x, y, row, column, zero) = (x % TILE, y % TILE, row as u32, column as u32, T::of(0.0));
    // Up to the end of this thread's row and of its column. Beyond the edges it has nothing to read.
    let a = &a[..if row < rows { (row + 1) * inner } else { 0 } as usize];
    let b = &b[..if column < columns { inner * columns } else { 0 } as usize];
    let (mut in_a, mut in_b, mut sum) = (row * inner + x as u32, y as u32 * columns + column, zero);
    for _ in 0..inner.div_ceil(TILE as u32) {
        let from_a = if (in_a as usize) < a.len() { a[in_a as usize] } else { zero };
        let from_b = if (in_b as usize) < b.len() { b[in_b as usize] } else { zero };
        (a_tile[y][x], b_tile[y][x]) = (from_a, from_b);
        gpu::barrier();
        for k in 0..TILE {
            sum += a_tile[y][k] * b_tile[k][x];
        }
        gpu::barrier();
        (in_a, in_b) = (in_a + TILE as u32, in_b + TILE as u32 * columns);
    }
    if row < rows && column < columns {
        c[(row * columns + column) as usize] = sum;
    }
}
