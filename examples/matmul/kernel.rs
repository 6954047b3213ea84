use xp::{Float, Launch, gpu};

pub const TILE: usize = 32;

/// A thread for each element of the product.
pub fn launch([rows, _, columns]: [u32; 3]) -> Launch {
    Launch::over([columns as usize, rows as usize]).block([TILE, TILE])
}

/// `c = a b`, all in C order. A block brings in one tile of each factor at a time. Positions have 32
/// bits, since a GPU needs several instructions to multiply `usize`s.
#[xp::kernel(contract)]
pub fn matmul<T: Float>([rows, inner, columns]: [u32; 3], a: &[T], b: &[T], c: &mut [T]) {
    let a_tile = gpu::shared::<[[T; TILE]; TILE]>();
    let b_tile = gpu::shared::<[[T; TILE]; TILE]>();
    let ([x, y, _], [column, row, _]) = (gpu::thread_index(), gpu::position());
    let (row, column, zero) = (row as u32, column as u32, T::of(0.0));
    let (mut sum, mut start) = (zero, 0);
    while start < inner {
        let (across, down) = (start + x as u32, start + y as u32);
        let from_a =
            if row < rows && across < inner { a[(row * inner + across) as usize] } else { zero };
        let from_b = if down < inner && column < columns {
            b[(down * columns + column) as usize]
        } else {
            zero
        };
        (a_tile[y][x], b_tile[y][x]) = (from_a, from_b);
        gpu::barrier();
        for k in 0..TILE {
            sum += a_tile[y][k] * b_tile[k][x];
        }
        gpu::barrier();
        start += TILE as u32;
    }
    if row < rows && column < columns {
        c[(row * columns + column) as usize] = sum;
    }
}
