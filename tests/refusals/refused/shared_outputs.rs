fn main() -> xp::Result<()> {
    let fill = xp::ElementwiseKernel::new("T x", "T y", "y = x", "fill")?;
    let mut x = xp::Array::<i32>::zeros(2)?;
    let views = vec![x.view_mut()];
    fill.call_into(7, &views)
}
