use xp::sparse::{CsrMatrix, Iterative};
use xp::{Array, ArrayView, Complex32, Complex64, DType, DynArray, Element, Result, bf16, f16};

use super::{Outcome, one};
use crate::common::data::Convert;
use crate::numpy::case::Case;

pub fn call(case: &Case) -> Option<Outcome> {
    let op = case.op().strip_prefix("csr_")?;
    if let "cg" | "gmres" = op {
        let (a, b) = (CsrMatrix::from_dense(case.array::<f64>(0)).unwrap(), case.array::<f64>(1));
        let solver = Iterative::new(&a).rtol(1e-13);
        return Some(one(
            if op == "cg" { solver.cg(b) } else { solver.gmres(b) }.map(|solution| solution.x)
        ));
    }
    Some(typed!(all, case.dtype(0), T => match op {
        "from_triplets" => parts(matrix::<T>(case)?),
        "transpose" => parts(matrix::<T>(case)?.transpose()?),
        "from_dense" => parts(CsrMatrix::from_dense(case.array::<T>(0))?),
        "gram" => matrix::<T>(case).and_then(|a| parts(a.matmul(&a.transpose()?)?)),
        "dot" => one(matrix::<T>(case)?.dot(case.array::<T>(3))),
        _ => panic!("a sparse matrix has no operation `{op}`"),
    }))
}

fn matrix<T: Convert>(case: &Case) -> Result<CsrMatrix<T>> {
    let (shape, indices) = (case.shape().try_into().unwrap(), |at| case.array::<i32>(at));
    CsrMatrix::from_triplets(shape, case.array::<T>(0), indices(1), indices(2))
}

fn parts<T: Element>(matrix: CsrMatrix<T>) -> Outcome {
    fn copy<T: Element>(part: ArrayView<T>) -> Result<DynArray> {
        Ok(Array::from_vec(part.to_vec()?)?.into_dyn())
    }
    let dense = matrix.to_dense()?.into_dyn();
    Ok(vec![copy(matrix.data())?, copy(matrix.indices())?, copy(matrix.indptr())?, dense])
}
