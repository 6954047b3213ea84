use proptest::collection::vec;
use proptest::prelude::*;

use super::*;
use crate::layout::contiguous_strides;

const LIGHT: MapNeeds = MapNeeds {
    observes: Observes::Values,
    heavy: false,
    scatters: false,
    has_bins: false,
    margins: &[],
    block_size: None,
};

/// Float inputs with these offsets and strides, and a contiguous output.
fn nest(shape: &[usize], inputs: &[(usize, &[isize])]) -> Nest {
    let operand =
        |role, offset, strides| Operand { role, size: 4, address: 4096 + 4 * offset, strides };
    let inputs =
        inputs.iter().map(|&(offset, strides)| operand(Role::Read, offset, strides.into()));
    let output = operand(Role::Write, 0, contiguous_strides(shape));
    Nest { shape: shape.into(), operands: inputs.chain([output]).collect() }
}

fn walks(nest: Nest) -> Vec<Walk> {
    plan("sm_90".parse().unwrap(), nest, LIGHT).unwrap().walks.to_vec()
}

#[test]
fn each_operand_gets_the_best_walk_that_its_layout_allows() {
    use Walk::*;
    let square = |inputs| walks(nest(&[1024, 1024], inputs));
    assert_eq!(square(&[(0, &[1024, 1]), (0, &[0, 1]), (0, &[1, 0])]), [Dense, Rows, Splat, Dense]);
    assert_eq!(square(&[(1, &[1024, 1]), (0, &[1026, 1])]), [Strided, Strided, Dense]);
    assert_eq!(square(&[(0, &[1, 1024]), (0, &[1024, 1])]), [Staged, Strided, Strided]);
    assert_eq!(walks(nest(&[1 << 20, 3], &[(0, &[3, 1]), (0, &[0, 1])])), [Dense, Strided, Dense]);
}

#[test]
fn a_layout_that_all_operands_share_is_flattened() {
    let mut reversed_columns = nest(&[1024, 512], &[(1023, &[-1, 1024])]);
    reversed_columns.operands[1] =
        Operand { role: Role::Write, ..reversed_columns.operands[0].clone() };
    assert_eq!(walks(reversed_columns), [Walk::Dense; 2]);
}

#[test]
fn indices_widen_for_many_elements_or_far_ones() {
    let wide = |nest| plan("sm_90".parse().unwrap(), nest, LIGHT).unwrap().wide;
    assert!(!wide(nest(&[(1 << 31) - 1], &[])));
    assert!(wide(nest(&[1 << 31], &[])));
    assert!(wide(nest(&[3], &[(0, &[1 << 30])])));
}

/// For each step of the nest, in order, the address of every operand.
fn visits(nest: &Nest) -> Vec<Vec<usize>> {
    let visit = |mut flat: usize| {
        let mut addresses: Vec<_> = nest.operands.iter().map(|operand| operand.address).collect();
        for (axis, extent) in nest.shape.iter().enumerate().rev() {
            for (address, operand) in addresses.iter_mut().zip(&nest.operands) {
                let step = operand.strides[axis] * operand.size as isize;
                *address = address.wrapping_add_signed((flat % extent) as isize * step);
            }
            flat /= extent;
        }
        addresses
    };
    (0..nest.len()).map(visit).collect()
}

fn any_nest() -> impl Strategy<Value = Nest> {
    let stride = || prop_oneof![Just(0), Just(1), Just(2), Just(4), Just(6), -40isize..40];
    let extent = prop_oneof![4 => 1usize..4, 1 => Just(32)];
    vec(extent, 0..4).prop_flat_map(move |shape| {
        let role = prop_oneof![Just(Role::Read), Just(Role::Write), Just(Role::Count)];
        vec((role, vec(stride(), shape.len())), 0..4).prop_map(move |operands| {
            let operands = operands.into_iter().map(|(role, strides)| Operand {
                role,
                size: 4,
                address: 1 << 20,
                strides: strides.into(),
            });
            Nest { shape: shape.as_slice().into(), operands: operands.collect() }
        })
    })
}

proptest! {
    #![proptest_config(crate::proptests::seeded())]

    #[test]
    fn planning_keeps_elements_together(nest in any_nest(), on_cpu: bool) {
        let target = if on_cpu { Target::Cpu } else { "sm_90".parse().unwrap() };
        let (mut before, mut after) = (visits(&nest), visits(&plan(target, nest, LIGHT).unwrap().nest));
        before.sort();
        after.sort();
        prop_assert_eq!(before, after);
    }

    #[test]
    fn the_plain_schedule_keeps_their_order_too(nest in any_nest()) {
        let needs = MapNeeds { observes: Observes::Threads, ..LIGHT };
        prop_assert_eq!(visits(&nest), visits(&plan(Target::Cpu, nest.clone(), needs).unwrap().nest));
    }
}
