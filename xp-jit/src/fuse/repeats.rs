//! What the last stage over a row can save: a division for each element, and a costly value that an earlier stage has had.

use xp_ir::dependence::{Origin, Reach};
use xp_ir::{Instruction, Math, Op, Type, Value};

use super::dataflow::Dataflow;
use super::pass::{Sink, Stage, Work};
use super::stages::{Operands, Stages};
use crate::cpp::Program;

/// The last value of a costly function that a stage with reductions computes for each element, and the last stage too.
pub(super) fn carried(dataflow: &Dataflow, work: &Work) -> Option<Value> {
    use Math::*;
    let [earlier @ .., last @ Stage { folds: 0, .. }] = &work.stages[..] else { return None };
    let computed = |stages: &[Stage]| {
        dataflow
            .dependence
            .closure(stages.iter().flat_map(|stage| stage.wanted(dataflow)), Reach::Element)
    };
    let (before, again) = (computed(earlier), computed(std::slice::from_ref(last)));
    let is_costly = |op: &Op| {
        matches!(
            op,
            Op::Math(
                Exp | Exp2
                    | ExpM1
                    | Ln
                    | Ln1p
                    | Log2
                    | Log10
                    | Powf
                    | Sin
                    | Cos
                    | Tan
                    | Tanh
                    | Erf
                    | Erfc
                    | ErfInv
                    | LnGamma
                    | Sigmoid
            )
        )
    };
    let costly = dataflow.function.body().instructions.iter().filter(|one| is_costly(&one.op));
    let mut shared = costly
        .map(|one| one.results[0])
        .filter(|value| before[value.number()] && again[value.number()]);
    // Within the loop of a short reduction it would have several values for one element.
    shared.rfind(|&value| {
        matches!(dataflow.function.type_of(value), Type::F32 | Type::F64)
            && work.short.reductions == 0
    })
}

impl Stages<'_> {
    /// The C++ type of the carried value.
    pub(super) fn carried_type(self, program: &mut Program) -> Option<String> {
        let ty = program.ty(self.dataflow.function.type_of(self.carried?));
        program.include("rust/carry");
        Some(ty)
    }

    /// The values that are the same for all the elements of a row: those that come from scalars and from this kernel's totals.
    fn steady_values(self) -> Vec<bool> {
        let Dataflow { dependence, reductions, function, .. } = self.dataflow;
        let mut steady = vec![false; function.value_count()];
        for value in dependence.values() {
            steady[value.number()] = match &dependence[value].origin {
                Origin::Param(position) => self.storage.params[*position].is_none(),
                Origin::Along(along) => match reductions.binary_search(&value) {
                    Ok(number) => {
                        self.work.folds() >> number & 1 == 1 && self.dataflow.is_fold(number)
                    }
                    Err(_) => matches!(along.op, Op::Count { .. }),
                },
                _ => dependence[value].from.iter().all(|from| steady[from.number()]),
            };
        }
        steady
    }

    /// The body of the quick form of the last stage over a row, if that divides by a steady value. Such a form may compute
    /// with wrong quotients and then be run again, so it must be mere arithmetic.
    pub(super) fn quick_form(
        self,
        program: &mut Program,
        elements: &mut Operands,
    ) -> Option<String> {
        let ([_, .., stage], Dataflow { dependence, function, .. }) =
            (&self.work.stages[..], self.dataflow)
        else {
            return None;
        };
        let wanted: Vec<_> = stage.wanted(self.dataflow).collect();
        let mut is_arithmetic = stage.folds == 0
            && stage.sinks.iter().all(|sink| matches!(sink, Sink::Result(_)))
            && self.work.neighbours.steps.is_empty()
            && self.work.short.reductions == 0
            && !self.dataflow.may_fail(wanted.iter().copied());
        dependence.slice(function, &wanted).walk(&mut |Instruction { op, .. }| {
            is_arithmetic &= op.is_computed() || op.looks_along_axes() || *op == Op::If;
        });
        is_arithmetic.then(|| program.note_steady(self.steady_values()))?;
        let body = self.stage(program, stage, elements);
        program
            .take_steady()
            .then(|| format!("    bool _is_sure = true;\n{body}    return _is_sure;\n"))
    }
}
