//! Keeps a division by zero in a kernel from killing the process.
//!
//! A GPU gives an unspecified integer and carries on; x86 raises SIGFPE. C++ cannot overload `/` for
//! built-in types, so a handler steps over the instruction instead. It leaves the dividend as the
//! quotient and 0 as the remainder, which is also right for `INT_MIN / -1`.
//!
//! The program may do what it likes with the signal. So the handler is there only while launches run, and
//! passes signals from any other code on to the program's own.

use std::arch::asm;
use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicPtr, Ordering};
use std::{mem, ptr};

use parking_lot::Mutex;

use super::block::IN_KERNEL;
use crate::OnDrop;

/// The program's own action. The handler may be reading an earlier one, so none is ever freed.
static PROGRAMS: AtomicPtr<libc::sigaction> = AtomicPtr::new(ptr::null_mut());

/// How many launches are running, and each action that the program has ever had.
static STATE: Mutex<(usize, Vec<&libc::sigaction>)> = Mutex::new((0, Vec::new()));

/// MXCSR with all traps of floats off, rounding to the nearest, and subnormals kept.
const DEFAULT_FLOAT_MODE: u32 = 0x1f80;

type Handler = unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);

/// Sets the action for SIGFPE, and returns the one before unless that was xp's.
fn swap_action(new: &libc::sigaction) -> Option<libc::sigaction> {
    // SAFETY: zeros are a valid `sigaction`, and the new one is xp's or came from the system.
    unsafe {
        let mut old = mem::zeroed::<libc::sigaction>();
        libc::sigaction(libc::SIGFPE, new, &mut old);
        (old.sa_sigaction != handle as Handler as usize).then_some(old)
    }
}

/// Runs `launch` with the handler in place.
pub(super) fn during_launch<R>(launch: impl FnOnce() -> R) -> R {
    // SAFETY: zeros are a valid `sigaction`.
    let mut own = unsafe { mem::zeroed::<libc::sigaction>() };
    own.sa_sigaction = handle as Handler as usize;
    own.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
    {
        let (launches, actions) = &mut *STATE.lock();
        *launches += 1;
        if let Some(old) = swap_action(&own) {
            let key = |action: &libc::sigaction| (action.sa_sigaction, action.sa_flags);
            let known = actions.iter().copied().find(|known| key(known) == key(&old));
            let kept = known.unwrap_or_else(|| Box::leak(Box::new(old)));
            actions.extend(known.is_none().then_some(kept));
            PROGRAMS.store(ptr::from_ref(kept).cast_mut(), Ordering::Release);
        }
    }
    let _restore = OnDrop(|| {
        let launches = &mut STATE.lock().0;
        *launches -= 1;
        // If the program has chosen another action meanwhile, that one stays.
        if let Some(newer) = programs_action().filter(|_| *launches == 0).and_then(swap_action) {
            swap_action(&newer);
        }
    });
    launch()
}

fn programs_action() -> Option<&'static libc::sigaction> {
    // SAFETY: it is null, or points to an action that is never changed or freed.
    unsafe { PROGRAMS.load(Ordering::Acquire).as_ref() }
}

/// Runs `work` with SIGFPE unblocked, since a blocked one kills, and with floats as a GPU has them. The
/// program may have turned on their traps, or another rounding.
pub(super) fn on_this_thread<R>(work: impl FnOnce() -> R) -> R {
    let mut float_mode = 0u32;
    // SAFETY: the sets are initialised before they are read. The mode is the one that Rust assumes.
    let mask = unsafe {
        let (mut only, mut mask) = mem::zeroed::<(libc::sigset_t, libc::sigset_t)>();
        libc::sigaddset(&mut only, libc::SIGFPE);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &only, &mut mask);
        asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &mut float_mode, in(reg) &DEFAULT_FLOAT_MODE);
        (libc::sigismember(&mask, libc::SIGFPE) == 1).then_some(mask)
    };
    // SAFETY: this gives the thread back what it had.
    let _restore = OnDrop(|| unsafe {
        asm!("ldmxcsr [{}]", in(reg) &float_mode);
        if let Some(mask) = &mask {
            libc::pthread_sigmask(libc::SIG_SETMASK, mask, ptr::null_mut());
        }
    });
    work()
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
        let Some(previous) = programs_action() else { return };
        match previous.sa_sigaction {
            // A signal that some process has sent can be ignored. One from an instruction cannot.
            libc::SIG_IGN if (*info).si_code <= 0 => {}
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
