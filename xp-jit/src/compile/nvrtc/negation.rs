//! A fault of ptxas 12.9 and 13.0. When it optimises, it keeps the 16-bit negation or magnitude of -32768
//! as 32768 in a 32-bit register, so that widening or comparing the result goes wrong. Code that does so is
//! rare, and is assembled without optimisation.

use std::collections::HashSet;

/// The option that avoids the fault.
pub(super) const REMEDY: &str = "--ptxas-options=-O0";

/// Whether this PTX takes the result of a 16-bit negation or magnitude for a signed number.
pub(super) fn is_at_risk(ptx: &str) -> bool {
    const SOURCES: [&str; 2] = ["neg.s16", "abs.s16"];
    // These give the right low bits whatever the high ones are.
    const HARMLESS: [&str; 7] = ["neg.", "abs.", "add.", "sub.", "mul.lo.", "mad.lo.", "st."];
    if !SOURCES.iter().any(|source| ptx.contains(source)) {
        return false;
    }
    let instructions: Vec<_> = ptx.lines().filter_map(instruction).collect();
    let mut suspects = HashSet::new();
    // A loop may carry a value back to an earlier line.
    loop {
        let known = suspects.len();
        for (opcode, operands) in &instructions {
            let reads_one = operands[1..].iter().any(|operand| suspects.contains(operand));
            let copies = ["mov.", "selp."].iter().any(|start| opcode.starts_with(start));
            if SOURCES.contains(opcode) || (reads_one && copies && opcode.ends_with("16")) {
                suspects.insert(operands[0]);
            } else if reads_one
                && opcode.ends_with(".s16")
                && !HARMLESS.iter().any(|start| opcode.starts_with(start))
            {
                return true;
            }
        }
        if suspects.len() == known {
            return false;
        }
    }
}

/// A line's opcode and operands, of which there is at least one.
fn instruction(line: &str) -> Option<(&str, Vec<&str>)> {
    let words = line.split(|c: char| c.is_whitespace() || ",;{}".contains(c));
    let mut words = words.filter(|word| !word.is_empty() && !word.starts_with('@'));
    let (opcode, operands) = (words.next()?, words.collect::<Vec<_>>());
    (!operands.is_empty()).then_some((opcode, operands))
}

#[cfg(test)]
mod tests {
    use super::is_at_risk;

    #[test]
    fn only_a_signed_use_is_a_risk() {
        for (uses, expected) in [
            ("cvt.s32.s16 %r1, %rs2;", true),
            ("setp.gt.s16 %p1, %rs3, %rs2;", true),
            ("again:\n cvt.s64.s16 %rd1, %rs4;\n @%p1 mov.u16 %rs4, %rs2;", true),
            ("cvt.s32.s16 %r1, %rs1;", false),
            ("st.global.u16 [%rd1], %rs2;", false),
            ("mov.b32 %r1, {%rs2, %rs3};", false),
        ] {
            for source in ["neg", "abs"] {
                let ptx = format!("\t{source}.s16 \t%rs2, %rs1;\n{uses}\n");
                assert_eq!(is_at_risk(&ptx), expected, "{ptx}");
            }
        }
    }
}
