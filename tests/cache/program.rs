//! A program to be shipped, with a kernel of each kind. A child process runs one of its tasks.

use xp::{
    ArgSpec, Array, Axis, DType, Device, ElementwiseKernel, KernelList, Launch, RawKernel,
    ReductionKernel, Result, ScanKernel, gpu, reduce,
};

use crate::common::{self, kernel, reduction};

/// A word, and after a space its argument.
pub const TASK: &str = "TEST_TASK";

const RAW: &str = "template <int N> __global__ void put(xp::View<int, 1> y) { y(0) = N; }";

#[xp::kernel]
fn double(y: &mut [i32]) {
    let i = gpu::index();
    if i < y.len() {
        y[i] *= 2;
    }
}

#[xp::fuse]
fn below_the_top(x: i32) -> i32 {
    reduce::max(x, Axis(-1)) - x
}

struct Kernels {
    gather: ElementwiseKernel,
    sum: ReductionKernel,
    scan: ScanKernel,
    put: RawKernel,
}

/// It has a raw array, so it depends on checked mode.
fn gather() -> ElementwiseKernel {
    kernel("int32 x, raw int32 table", "int32 y", "y = table[x]")
}

fn ints(len: usize) -> Result<ArgSpec> {
    ArgSpec::array(DType::I32, [len])
}

impl Kernels {
    fn new() -> Result<Self> {
        Ok(Self {
            gather: gather(),
            sum: reduction(["T x", "T y", "x", "a + b", "y = a", "0"]),
            scan: ScanKernel::new("T x", "T y", "x", "a + b", "y = a", "scan")?,
            put: RawKernel::new(&format!("#include <xp/view.cuh>\n{RAW}"), "put<7>")?,
        })
    }

    fn list(&self, least: usize, most: usize) -> KernelList<'_> {
        KernelList::new()
            .with_sizes(least..=most, |to, n| self.gather.compile(to, &[ints(n)?, ints(2)?]))
            .with_sizes(least..=most, |to, n| self.sum.compile(to, &[ints(n)?]))
            .with_sizes(least..=most, |to, n| self.scan.compile(to, &[ints(n)?]))
            .with_sizes(least..=most, |to, n| below_the_top::plan(&ints(n)?)?.on(to)?.compile())
            .with(|to| self.put.module().compile(to))
            .with(double::compile)
    }

    fn run(&self, len: usize) -> Result<()> {
        let bits: Vec<_> = (0..len as i32).map(|i| i % 2).collect();
        let each = |of: fn(i32) -> i32| (0..len as i32).map(of).collect::<Vec<_>>();
        let x = common::array(&bits);
        let mut y: Array<i32> = self.gather.call((&x, common::array(&[5, 6])))?;
        assert_eq!(y.to_vec()?, each(|i| 5 + i % 2));
        assert_eq!(self.sum.call::<Array<i32>>(&x)?.item()?, len as i32 / 2);
        assert_eq!(self.scan.call::<Array<i32>>(&x)?.to_vec()?, each(|i| (i + 1) / 2));
        assert_eq!(below_the_top(&x)?.to_vec()?, each(|i| 1 - i % 2));
        common::launch(&self.put, common::one_thread(), &mut y)?;
        double(Launch::over(len), &mut y)?;
        assert_eq!(y.to_vec()?, each(|i| if i == 0 { 14 } else { 10 + i % 2 * 2 }));
        Ok(())
    }
}

/// The arrays' own kernels, which no list can name.
fn operations() -> Result<()> {
    for len in [100, 300_000] {
        let x = Array::<i32>::arange(len)?;
        let sorted = (&x * -1).sorted(0)?;
        assert_eq!(sorted.to_vec()?, (1 - len as i32..=0).collect::<Vec<_>>());
        let total = (len * (len - 1) / 2) as i64;
        assert_eq!((x.sum(..)?.item()?, x.cumsum(0)?.to_vec()?[len - 1]), (total, total));
    }
    Ok(())
}

pub fn run(task: &str) -> Result<String> {
    let words: Vec<_> = task.split(' ').collect();
    let size = |word: &str| word.parse::<usize>().unwrap();
    let (kernels, specs) = (Kernels::new()?, [ints(4)?, ints(2)?]);
    let one = KernelList::new().with(|target| gather().compile(target, &specs));
    let binaries = |count| format!("{count} binaries");
    let said = match words[..] {
        ["device"] => return Ok(Device::current()?.to_string()),
        ["managed"] => return Ok(xp::dlpack::decode_device((13, 0))?.to_string()),
        ["list", to, least, most] => binaries(kernels.list(size(least), size(most)).compile(to)?),
        ["list-gather", target] => binaries(one.compile(target)?),
        ["warm-gather"] => binaries(one.warm(Device::current()?)?),
        ["compile-gather", target] => gather().compile(target, &specs).map(|_| binaries(1))?,
        ["gather"] => {
            let (x, table) = (common::array(&[1, 0, 0, 1]), common::array(&[5, 6]));
            format!("{:?}", gather().call::<Array<i32>>((x, table))?.to_vec()?)
        }
        ["run", ref sizes @ ..] => {
            sizes.iter().try_for_each(|len| kernels.run(size(len)))?;
            Device::current()?.to_string()
        }
        ["operations"] => operations().and(Device::current())?.to_string(),
        _ => panic!("there is no task `{task}`"),
    };
    Ok(format!("{said}, {} compiled", xp::cache_stats().compiles))
}
