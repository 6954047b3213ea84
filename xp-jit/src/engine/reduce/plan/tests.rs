use proptest::collection::vec;
use proptest::prelude::*;

use super::*;
use crate::engine::loops::{Operand, Role, Walk};
use crate::layout::{Strides, contiguous_strides};

const LIGHT: FoldNeeds = FoldNeeds {
    observes: Observes::Values,
    heavy: false,
    compound: false,
    scatters: false,
    may_repeat: false,
};

/// Float inputs with these offsets and strides, and an output in C order.
fn planned(
    target: Target,
    shape: &[usize],
    reduced: u64,
    inputs: &[(usize, Strides)],
) -> ReducePlan {
    let is_reduced = |axis: usize| reduced >> axis & 1 == 1;
    let left: Vec<_> = (0..shape.len()).map(|k| if is_reduced(k) { 1 } else { shape[k] }).collect();
    let mut strides = contiguous_strides(&left);
    (0..shape.len()).filter(|&axis| is_reduced(axis)).for_each(|axis| strides[axis] = 0);
    let operand = |role, (offset, strides): (usize, _)| Operand {
        role,
        size: 4,
        address: (1 << 40) + 4 * offset,
        strides,
    };
    let operands = inputs.iter().map(|input| operand(Role::Read, input.clone()));
    let operands = operands.chain([operand(Role::Write, (0, strides))]).collect();
    let outputs = inputs.len()..inputs.len() + 1;
    plan(target, Nest { shape: shape.into(), operands }, reduced, outputs, LIGHT).unwrap()
}

fn on_gpu(shape: &[usize], reduced: u64) -> ReducePlan {
    planned("sm_90".parse().unwrap(), shape, reduced, &[(0, contiguous_strides(shape))])
}

#[test]
fn an_output_gets_a_thread_part_of_a_warp_a_block_or_many() {
    let threads = |shape: [usize; 2]| {
        let ReducePlan { division: Division::Seats(seating), grid, .. } = on_gpu(&shape, 0b10)
        else {
            panic!("a GPU has seats")
        };
        (seating.extents[1], grid.blocks[1])
    };
    assert_eq!(threads([1 << 24, 3]), (1, 1));
    assert_eq!(threads([1 << 20, 64]), (8, 1));
    assert_eq!(threads([1 << 13, 1 << 13]), (256, 1));
    assert_eq!(threads([8, 1 << 23]), (256, 128));
}

#[test]
fn vectors_lie_along_the_contiguous_axis() {
    for (reduced, across) in [(0b01, true), (0b10, false)] {
        let ReducePlan { schedule, folding, walks, .. } = on_gpu(&[1024, 1024], reduced);
        assert!(matches!(schedule, Schedule::Teams { width: 4, .. }));
        assert_eq!((folding.across, walks[0]), (across, Walk::Rows));
    }
}

#[test]
fn indices_widen_for_many_elements_or_many_outputs() {
    assert!(!on_gpu(&[(1 << 31) - 1], 1).wide);
    assert!(on_gpu(&[1 << 16, 1 << 15], 0b01).wide);
    assert!(on_gpu(&[1 << 31, 0], 0b10).wide);
}

/// Shapes of up to 2^40 elements, with inputs in any order of axes.
fn any_plan() -> impl Strategy<Value = ReducePlan> {
    let extent = (0u32..14, 0usize..3).prop_map(|(bits, more)| (1 << bits) + more / 2);
    vec(extent, 0..4).prop_flat_map(|shape| {
        let order = Just((0..shape.len()).collect::<Vec<_>>()).prop_shuffle();
        let input = (order, prop_oneof![Just(0), 0usize..4]);
        (vec(input, 1..3), 0u64..1 << shape.len(), any::<bool>()).prop_map(
            move |(inputs, reduced, cpu)| {
                let strides = |order: Vec<usize>| {
                    let stored =
                        contiguous_strides(&order.iter().map(|&k| shape[k]).collect::<Vec<_>>());
                    (0..shape.len())
                        .map(|k| stored[order.iter().position(|&at| at == k).unwrap()])
                        .collect()
                };
                let inputs: Vec<_> =
                    inputs.into_iter().map(|(order, offset)| (offset, strides(order))).collect();
                planned(
                    if cpu { Target::Cpu } else { "sm_90".parse().unwrap() },
                    &shape,
                    reduced,
                    &inputs,
                )
            },
        )
    })
}

proptest! {
    #![proptest_config(crate::proptests::seeded())]

    /// What the schedules take for granted.
    #[test]
    fn plans_are_within_their_schedules_limits(plan in any_plan()) {
        let ReducePlan { schedule, folding, walks, division, grid, .. } = plan;
        let [groups, shares, _] = grid.blocks.map(|count| count as usize);
        prop_assert!(shares == 1 || (groups <= Scratch::COUNTERS && shares <= folding.length()));
        let (Schedule::Teams { width, runs, depth, ragged, team }, Division::Seats(Seating { extents })) = (schedule, division) else {
            return Ok(());
        };
        let ([width, runs, depth], [rows, lanes, columns]) = ([width, runs, depth].map(usize::from), extents);
        let abreast = if folding.across { width } else { 1 };
        prop_assert!(rows * lanes * columns <= grid.threads[0] as usize && grid.threads[0] as usize <= THREADS);
        prop_assert_eq!(groups, folding.outputs().div_ceil(rows * columns * runs * abreast));
        prop_assert!(runs == 1 || (!ragged && shares == 1 && folding.length() <= lanes * depth * width / abreast));
        prop_assert!(team == Team::Blocks || shares == 1);
        prop_assert!(team != Team::Thread || extents == [1, 1, THREADS]);
        let last = folding.nest.rank() - 1;
        prop_assert!(!ragged || folding.reduced() == (last..last + 1));
        prop_assert!(ragged || folding.nest.shape[last] % width == 0);
        for (operand, _) in folding.nest.operands.iter().zip(walks).filter(|one| one.1 == Walk::Rows && !ragged) {
            prop_assert!(operand.address % (4 * width) == 0 && operand.strides[last] == 1);
            prop_assert!(operand.strides[..last].iter().all(|stride| stride % width as isize == 0));
        }
    }
}
