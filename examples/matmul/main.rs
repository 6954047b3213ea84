//! A matrix product in tiles, through shared memory, for any type of float.

mod kernel;

use xp::Array;

fn main() -> xp::Result<()> {
    let sizes = [150, 200, 70];
    let [rows, inner, columns] = sizes.map(|size| size as usize);
    // Small integers, so that the product is exact.
    let values = |len: usize| (0..len).map(|at| (at * 7 % 11) as f32 - 5.0).collect::<Vec<_>>();
    let (left, right) = (values(rows * inner), values(inner * columns));

    let a = Array::from_slice([rows, inner], &left)?;
    let b = Array::from_slice([inner, columns], &right)?;
    let mut c = Array::zeros([rows, columns])?;
    kernel::matmul(kernel::launch(sizes), sizes, &a, &b, &mut c)?;

    for (at, found) in c.to_vec()?.into_iter().enumerate() {
        let term = |k| left[at / columns * inner + k] * right[k * columns + at % columns];
        assert_eq!(found, (0..inner).map(term).sum::<f32>());
    }
    println!("on {}:\n{c}", c.device());
    Ok(())
}
