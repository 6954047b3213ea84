//! Reads what NVRTC's assembler says of each kernel when it is given `-v`.

/// What one kernel uses.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// The kernel's name in the binary.
    pub symbol: String,
    /// The registers of each thread.
    pub registers: usize,
    /// Static shared memory, for each block.
    pub shared_bytes: usize,
    /// Each thread's stack: spilled registers, and arrays that did not fit in any.
    pub local_bytes: usize,
    /// The bytes in the instructions that spill registers.
    pub spill_store_bytes: usize,
    /// The bytes in the instructions that load spilled registers again.
    pub spill_load_bytes: usize,
}

/// The kernels, and the lines of the log that are about something else.
pub(super) fn split(log: &str) -> (Vec<Usage>, String) {
    let (mut kernels, mut rest) = (Vec::<Usage>::new(), String::new());
    // A function that a kernel calls has properties too.
    let mut is_about_kernel = false;
    for line in log.lines() {
        let remark = line.strip_prefix("ptxas ").and_then(|line| {
            let line = line.trim_start();
            line.strip_prefix('.')
                .or_else(|| line.strip_prefix("info")?.split_once(':').map(|two| two.1))
        });
        let remark = remark.or(Some(line)
            .filter(|line| line.ends_with(" bytes spill loads") && !line.starts_with("ptxas")));
        let Some(remark) = remark.map(str::trim) else {
            rest.extend([line, "\n"]);
            continue;
        };
        if let Some(quoted) = remark.strip_prefix("Compiling entry function '") {
            let symbol = quoted.split('\'').next().unwrap_or_default().into();
            kernels.push(Usage { symbol, ..Usage::default() });
            is_about_kernel = true;
        } else if let Some(symbol) = remark.strip_prefix("Function properties for ") {
            is_about_kernel = kernels.last().is_some_and(|kernel| kernel.symbol == symbol);
        } else if let Some(kernel) = kernels.last_mut().filter(|_| is_about_kernel) {
            remark.split(", ").for_each(|figure| kernel.note(figure));
        }
    }
    (kernels, rest.trim().into())
}

impl Usage {
    /// Takes in one figure of the log, such as "Used 8 registers" or "16 bytes smem".
    fn note(&mut self, figure: &str) {
        let Some((number, of)) = figure.trim_start_matches("Used ").split_once(' ') else { return };
        let field = match of {
            "registers" => &mut self.registers,
            "bytes smem" => &mut self.shared_bytes,
            "bytes stack frame" | "bytes cumulative stack size" => &mut self.local_bytes,
            "bytes spill stores" => &mut self.spill_store_bytes,
            "bytes spill loads" => &mut self.spill_load_bytes,
            _ => return,
        };
        *field = number.parse().unwrap_or(0).max(*field);
    }
}

#[test]
fn figures_go_to_their_own_kernel() {
    let log = "a.cu(2): warning #177-D: unused\n\n\
        ptxas info    : 0 bytes gmem\n\
        ptxas info    : Compiling entry function 'a' for 'sm_90'\n\
        ptxas info    : Function properties for a\n\
        ptxas         .     16 bytes stack frame, 4 bytes spill stores, 8 bytes spill loads\n\
        ptxas info    : Used 32 registers, used 1 barriers, 24 bytes cumulative stack size, 1024 bytes smem\n\
        ptxas info    : Function properties for _Z6helperv\n    \
        99 bytes stack frame, 99 bytes spill stores, 99 bytes spill loads\n\
        ptxas warning : too few registers\n\
        ptxas info    : Compiling entry function 'b' for 'sm_90'\n\
        ptxas info    : Used 4 registers, 360 bytes cmem[0]\n";
    let a = Usage {
        symbol: "a".into(),
        registers: 32,
        shared_bytes: 1024,
        local_bytes: 24,
        spill_store_bytes: 4,
        spill_load_bytes: 8,
    };
    let b = Usage { symbol: "b".into(), registers: 4, ..Usage::default() };
    let rest = "a.cu(2): warning #177-D: unused\n\nptxas warning : too few registers";
    assert_eq!(split(log), (vec![a, b], rest.into()));
}
