//! The shapes of what comes out of an array that is too large to be split, and so stays in memory.

use xp::{Array, Axis, fuse, reduce};

fn arguments() -> (Array<f32>, Array<f32>) {
    (
        Array::from_slice([2, 1], &[1.0, 2.0]).unwrap(),
        Array::from_slice([3], &[10.0, 20.0, 30.0]).unwrap(),
    )
}

#[test]
fn the_fields_of_items_stay_apart() {
    #[fuse]
    fn second(x: f32, y: f32, at: usize) -> f32 {
        let mut pairs = [(0.0, 0.0); 20];
        pairs[at].0 = x;
        pairs[at].1 = y;
        reduce::sum(pairs[at].1, Axis(..))
    }
    let (x, y) = arguments();
    assert_eq!(second(&x, &y, 3usize).unwrap().to_vec().unwrap(), [60.0]);
}

#[test]
fn an_array_that_is_reset_forgets_its_shapes() {
    #[fuse]
    fn reused(x: f32, y: f32, at: usize) -> (f32, f32) {
        let mut bins = [0.0; 20];
        bins[at] += x;
        let first = bins[at];
        bins = [0.0; 20];
        bins[at] += y;
        (first, bins[at])
    }
    let (x, y) = arguments();
    let (first, second) = reused(&x, &y, 3usize).unwrap();
    assert_eq!((first.shape(), second.shape()), (x.shape(), y.shape()));
    assert_eq!(second.to_vec().unwrap(), y.to_vec().unwrap());
}

#[test]
fn fields_that_are_stored_together_are_refused_if_their_shapes_differ() {
    #[fuse]
    fn second(x: f32, y: f32, at: usize) -> f32 {
        let mut pairs = [(x, y); 20];
        pairs[at].1 += y;
        reduce::sum(pairs[at].1, Axis(..))
    }
    let (x, y) = arguments();
    let message = second(&x, &y, 3usize).unwrap_err().to_string();
    assert!(message.contains("may have shape [3] or [2, 3], since the array at"), "{message}");
}
