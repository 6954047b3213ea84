use xp::{Float, Launch, gpu};

pub const TILE: usize = 32;

/// A thread for each element of the product.
pub fn launch([rows, _, columns]: [usize; 3]) -> Launch {
    Launch::over([columns, rows]).block([TILE, TILE])
}

/// `c = a b`, all in C order. A block brings in one tile of each factor at a time.
#[xp::kernel(contract)]
pub fn matmul<T: Float>([rows, inner, columns]: [usize; 3], a: &[T], b: &[T], c: &mut [T]) {
    let a_tile = gpu::shared::<[[T; TILE]; TILE]>();
    let b_tile = gpu::shared::<[[T; TILE]; TILE]>();
    let ([x, y, _], [column, row, _]) = (gpu::thread_index(), gpu::position());
    let zero = T::of(0.0);
    let mut sum = zero;
    for start in (0..inner).step_by(TILE) {
        a_tile[y][x] =
            if row < rows && start + x < inner { a[row * inner + start + x] } else { zero };
        b_tile[y][x] = if start + y < inner && column < columns {
            b[(start + y) * columns + column]
        } else {
            zero
        };
        gpu::barrier();
        for k in 0..TILE {
            sum += a_tile[y][k] * b_tile[k][x];
        }
        gpu::barrier();
    }
    if row < rows && column < columns {
        c[row * columns + column] = sum;
    }
}
