//! Keeps an integer division by zero in a kernel from killing the process.
//!
//! A GPU gives an unspecified value and carries on; x86 raises SIGFPE. C++ cannot overload `/` for
//! built-in types, so a handler steps over the instruction instead. It leaves the dividend as the
//! quotient and 0 as the remainder, which is also right for `INT_MIN / -1`. Signals from any other
//! code go to whatever handled them before.

use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::{mem, ptr};

use super::block::IN_KERNEL;

static PREVIOUS: OnceLock<libc::sigaction> = OnceLock::new();

type Handler = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

pub(super) fn survive_division_by_zero() {
    // SAFETY: zeros are a valid `sigaction`, and the handler has the type that SA_SIGINFO asks for.
    PREVIOUS.get_or_init(|| unsafe {
        let (mut action, mut previous) = mem::zeroed::<(libc::sigaction, libc::sigaction)>();
        action.sa_sigaction = handle as Handler as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        libc::sigaction(libc::SIGFPE, &action, &mut previous);
        previous
    });
}

unsafe extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    const FPE_INTDIV: c_int = 1;
    // SAFETY: the system passes valid pointers. The instruction that faulted is readable, and
    // `division_length` reads no byte beyond it. The previous handler has the type its flags say.
    unsafe {
        if (*info).si_code == FPE_INTDIV && IN_KERNEL.get() {
            let registers = &mut (*context.cast::<libc::ucontext_t>()).uc_mcontext.gregs;
            let code =
                ptr::with_exposed_provenance::<u8>(registers[libc::REG_RIP as usize] as usize);
            if let Some((length, of_bytes)) = division_length(|at| *code.add(at)) {
                registers[libc::REG_RIP as usize] += length as i64;
                if of_bytes {
                    registers[libc::REG_RAX as usize] &= !0xff00;
                } else {
                    registers[libc::REG_RDX as usize] = 0;
                }
                return;
            }
        }
        let Some(previous) = PREVIOUS.get() else { return };
        match previous.sa_sigaction {
            libc::SIG_DFL | libc::SIG_IGN => {
                libc::sigaction(signal, previous, ptr::null_mut());
                libc::raise(signal);
            }
            handler if previous.sa_flags & libc::SA_SIGINFO != 0 => {
                mem::transmute::<usize, Handler>(handler)(signal, info, context);
            }
            handler => mem::transmute::<usize, unsafe extern "C" fn(c_int)>(handler)(signal),
        }
    }
}

/// The length of the `div` or `idiv` whose bytes `byte` gives, and whether it divides bytes.
fn division_length(byte: impl Fn(usize) -> u8) -> Option<(usize, bool)> {
    let is_prefix = |byte| matches!(byte, 0x26 | 0x2e | 0x36 | 0x3e | 0x40..=0x4f | 0x64..=0x67);
    let at = (0..14).find(|&at| !is_prefix(byte(at)))?;
    let opcode = Some(byte(at)).filter(|opcode| matches!(opcode, 0xf6 | 0xf7))?;
    let (mode, operand) = (byte(at + 1) >> 6, byte(at + 1) & 7);
    let indexed = mode != 3 && operand == 4;
    let base = if indexed { byte(at + 2) & 7 } else { operand };
    let displacement = match (mode, base) {
        (0, 5) | (2, _) => 4,
        (1, _) => 1,
        _ => 0,
    };
    Some((at + 2 + usize::from(indexed) + displacement, opcode == 0xf6))
}

#[test]
fn measures_every_addressing_form() {
    let forms: [&[u8]; 9] = [
        &[0xf7, 0xf9],                         // idiv ecx
        &[0x49, 0xf7, 0xf4],                   // div r12
        &[0x66, 0xf7, 0x36],                   // div word [rsi]
        &[0xf7, 0x7d, 0x08],                   // idiv [rbp + 8]
        &[0xf7, 0x3c, 0x8e],                   // idiv [rsi + 4 * rcx]
        &[0xf7, 0x7c, 0x24, 0x10],             // idiv [rsp + 16]
        &[0xf7, 0x3d, 0, 1, 0, 0],             // idiv [rip + 256]
        &[0xf7, 0x3c, 0x8d, 0, 1, 0, 0],       // idiv [4 * rcx + 256]
        &[0x48, 0xf7, 0xbc, 0x24, 0, 1, 0, 0], // idiv qword [rsp + 256]
    ];
    for code in forms {
        assert_eq!(division_length(|at| code[at]), Some((code.len(), false)), "{code:x?}");
    }
    assert_eq!(division_length(|at| [0x40, 0xf6, 0xf6][at]), Some((3, true)));
    assert_eq!(division_length(|_| 0x90), None);
}
