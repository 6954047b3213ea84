//! Many small additions, which must all count.

use xp::{Array, Atomic, Complex32, Element, Result, ScanKernel, array, bf16, f16, s};

/// The greatest relative error of running sums of `step`, which come `apart` elements after each other.
fn worst_error(sums: &[f32], step: f32, apart: usize) -> f64 {
    let error = |(at, &sum): (usize, &f32)| {
        f64::from(sum) / ((at / apart + 1) as f64 * f64::from(step)) - 1.0
    };
    sums.iter().enumerate().map(error).map(f64::abs).fold(0.0, f64::max)
}

#[test]
fn a_running_sum_stays_near_the_exact_one() -> Result<()> {
    for step in [1e-6f32, 0.1, 0.7] {
        let sums = Array::full(1_000_000, step)?.cumsum(0)?.to_vec()?;
        assert!(worst_error(&sums, step, 1) < 1e-6, "{}", worst_error(&sums, step, 1));
        assert!(sums.is_sorted());
    }
    // These are whole rows, a few columns, and so many columns that a GPU's thread walks each.
    let rows = Array::full([16, 40_000], 0.1f32)?.cumsum(1)?.to_vec()?;
    assert!(rows.chunks(40_000).all(|row| worst_error(row, 0.1, 1) < 1e-6));
    let columns = Array::full([50_000, 5], 0.1f32)?.cumsum(0)?.to_vec()?;
    assert!(worst_error(&columns, 0.1, 5) < 1e-6);
    let many = Array::scalar(0.1f32)?.broadcast_to([300, 1 << 17])?.cumsum(0)?;
    assert!(worst_error(&many.slice(s![.., -1])?.to_vec()?, 0.1, 1) < 1e-6);
    Ok(())
}

/// A thread that walks a row groups its elements, which must stay in their order.
#[test]
fn groups_of_a_long_row_keep_their_order() -> Result<()> {
    let then = "Step{a.times * b.times, a.plus * b.times + b.plus}";
    let hash = ScanKernel::new("T x", "T y", "Step{3, x}", then, "y = a.plus", "hash")?
        .reduce_type("Step")
        .preamble("struct Step { T times, plus; };");
    for (kernel, lag) in [(hash.clone(), 0), (hash.exclusive("Step{1, 0}"), 1)] {
        for [length, columns] in [[300_000, 1], [32, 40], [5000, 3]] {
            let x = Array::<u32>::arange(length * columns)?.reshape([length, columns])?;
            let found = kernel.axis(0).call::<Array<u32>>(&x)?.to_vec()?;
            let mut expected = vec![0u32; columns];
            for at in 0..found.len() {
                expected.push(expected[at].wrapping_mul(3).wrapping_add(at as u32));
            }
            assert!(
                found == expected[(1 - lag) * columns..][..found.len()],
                "{length} by {columns}"
            );
        }
    }
    Ok(())
}

#[test]
fn many_small_additions_to_a_sixteen_bit_float_all_count() -> Result<()> {
    let mut gradient = Array::<bf16>::zeros(1)?;
    gradient.scatter_add(Array::<i32>::zeros(1000)?, bf16::ONE, 0)?;
    assert_eq!(gradient.item()?.to_f32(), 1000.0);

    // The indices are first more than the rows, and then fewer. The table is also given transposed.
    for rows in [3, 5000] {
        let indices =
            Array::from_vec([1, -1, 1, rows as i32 - 1, 1].repeat(400))?.reshape([40, 50])?;
        let mut table = Array::full([rows, 2], f16::of(2048.0))?;
        table.scatter_add(&indices, array![f16::of(0.5), f16::of(-0.25)]?, 0)?;
        table.view_mut().transpose().scatter_add(&indices, f16::of(0.125), 1)?;
        let mut expected = vec![2048.0; 2 * rows];
        expected[2..4].copy_from_slice(&[2798.0, 1898.0]);
        expected[2 * rows - 2..].copy_from_slice(&[2548.0, 1948.0]);
        assert!(table.cast::<f32>()?.to_vec()? == expected, "{rows}");

        let outcome =
            table.scatter_add(array![0, 0, 0, 5000]?, f16::ONE, 0).and_then(|()| table.to_vec());
        let message = format!("kernel `scatter_add`: index 5000 is out of range for length {rows}");
        assert!(outcome.unwrap_err().to_string().starts_with(&message));
    }
    Ok(())
}

#[test]
fn single_precision_counts_beyond_its_digits() -> Result<()> {
    let (zero, start) = (Array::scalar(0u8)?, 2f32.powi(24));
    let mut count = array![start, 7.0]?;
    count.scatter_add(zero.broadcast_to(1 << 20)?, 1.0, 0)?;
    assert_eq!(count.to_vec()?, [start + 2f32.powi(20), 7.0]);
    let mut count = array![Complex32::new(0.0, start)]?;
    count.scatter_add(zero.broadcast_to(1 << 20)?, Complex32::I, 0)?;
    assert_eq!(count.item()?.im, start + 2f32.powi(20));
    Ok(())
}

#[test]
fn atomic_additions_keep_subnormals() -> Result<()> {
    #[xp::fuse]
    fn gather(x: f32, total: &[Atomic<f32>]) {
        total[0].fetch_add(x);
    }
    let mut total = Array::zeros(1)?;
    gather(Array::from_vec([f32::from_bits(3), 0.0].repeat(100))?, &mut total)?;
    assert_eq!(total.item()?.to_bits(), 300);
    Ok(())
}
