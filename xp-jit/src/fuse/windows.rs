//! The C++ with which a stage takes neighbours. It uses include/xp/rust/neighbours.cuh.

use std::fmt::Write;

use xp_ir::Value;
use xp_ir::dependence::Reach;

use super::neighbours::{Neighbours, Step};
use super::stages::{Access, Operands, Source, Stages, indented};
use crate::cpp::Program;

fn index_type(is_narrow: bool) -> &'static str {
    if is_narrow { "i32" } else { "i64" }
}

impl Stages<'_> {
    /// The members that end `_xp_given`, each a word: the extents of the axes, and then for each window the address of its
    /// array and the strides that the code does not know.
    pub(super) fn window_members(self, program: &mut Program) -> Vec<String> {
        let Neighbours { margins, windows, .. } = &self.work.neighbours;
        let mut members: Vec<_> =
            (0..margins.len()).map(|slot| format!("i64 _extent{slot}")).collect();
        for (at, window) in windows.iter().enumerate() {
            let ty = self.element_type(program, window.source);
            members.extend(ty.map(|ty| format!("const {ty}* _window{at}")));
            let unknown = window.strides.iter().enumerate().filter(|(_, stride)| stride.is_none());
            members.extend(unknown.map(|(slot, _)| format!("i64 _stride{at}_{slot}")));
        }
        members
    }

    /// The C++ of a source's element at `_place`, if the code stands in a function of that and the source has a window.
    pub(super) fn through_window(self, operands: &mut Operands, source: Source) -> Option<String> {
        let Neighbours { windows, .. } = &self.work.neighbours;
        let at = windows
            .iter()
            .position(|window| window.source == source)
            .filter(|_| self.is_shifted)?;
        // The source's own element tells the engine how the array lies, even if nothing uses it.
        self.operand(operands, source, Access::Read);
        let index = index_type(windows[at].is_narrow);
        let mut offset =
            format!("{index}({})", self.operand(operands, Source::Offset(at), Access::Read));
        for (slot, stride) in
            windows[at].strides.iter().enumerate().filter(|(_, stride)| **stride != Some(0))
        {
            self.operand(operands, Source::Stepped(slot), Access::Read);
            let factor =
                stride.map_or(format!(" * {index}(_given._stride{at}_{slot})"), |_| String::new());
            let _ = write!(offset, " + _place.along[{slot}]{factor}");
        }
        Some(match source {
            Source::Position(_) => format!("usize({offset})"),
            _ => format!("_given._window{at}[{offset}]"),
        })
    }

    fn steps(&self, neighbour: Value) -> &[Step] {
        let all = &self.work.neighbours.steps;
        &all[all.binary_search_by_key(&neighbour, |one| one.0).expect("the pass lists it")].1
    }

    /// The C++ of a neighbour, given that of the two parts of its boundary.
    pub(super) fn neighbour(self, value: Value, boundary: &[String]) -> String {
        let step = |&Step { slot, offset, is_far }: &Step| match slot {
            Some(slot) => format!("rs::neighbours::Step<{slot}, {offset}, {is_far}>"),
            None => "rs::neighbours::Off".into(),
        };
        let steps: Vec<_> = self.steps(value).iter().map(step).collect();
        let of = self.dataflow.along(value).of.number();
        format!(
            "rs::neighbours::of<{}>(_value{of}, _place, {})",
            steps.join(", "),
            boundary.join(", ")
        )
    }

    /// Declares the element's place, and a function of a place for each value whose neighbours the wanted values take.
    pub(super) fn shifted_functions(
        self,
        program: &mut Program,
        operands: &mut Operands,
        wanted: &[Value],
    ) -> String {
        let (dataflow, Neighbours { margins, is_narrow, .. }) =
            (self.dataflow, &self.work.neighbours);
        let mut shifted = Vec::new();
        for value in dataflow
            .needed(wanted.iter().copied(), Reach::Kernel)
            .filter(|&one| dataflow.is_neighbour(one))
        {
            shifted.push(dataflow.along(value).of);
            for slot in self.steps(value).iter().filter_map(|step| step.slot) {
                self.operand(operands, Source::Stepped(slot), Access::Read);
            }
        }
        if shifted.is_empty() {
            return String::new();
        }
        shifted.sort();
        shifted.dedup();
        program.include("rust/neighbours");
        let mut functions = String::new();
        for value in shifted {
            let (statements, values) =
                Self { is_shifted: true, ..self }.slice(program, operands, &[value], Vec::new());
            let _ = write!(
                functions,
                "    const auto _value{} = [&](const auto _place) XP_INLINE {{\n{}        return {};\n    }};\n",
                value.number(),
                indented(&statements),
                values[0]
            );
        }
        // A stage over rows has no coordinates along the reduced axes, and needs none.
        let (index, mut along, mut extents) = (index_type(*is_narrow), Vec::new(), Vec::new());
        for slot in 0..margins.len() {
            let has_coordinate = operands.0.contains(&(Source::Stepped(slot), Access::Read));
            along.push(if has_coordinate { format!("{index}(_along{slot})") } else { "0".into() });
            extents.push(format!("{index}(_given._extent{slot})"));
        }
        format!(
            "    const rs::neighbours::Place<{index}, {}> _place{{{{{}}}, {{{}}}, _is_inside}};\n{functions}",
            margins.len().max(1),
            along.join(", "),
            extents.join(", ")
        )
    }
}
