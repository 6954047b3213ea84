//! Compiles many kernels at once.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashSet};
use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;

use parking_lot::Mutex;
use rayon::iter::{ParallelBridge, ParallelIterator};
use xp_cache::Key;
use xp_device::{OnDrop, Target};

use super::{Binary, Compilation, Unit, ahead};
use crate::{Device, Result, error};

/// An item may expect the stack of a main thread.
const STACK_BYTES: usize = 8 << 20;

/// Kernels to compile into the disk cache before they are used, on all cores.
///
/// An item is a function that is given the target, and calls the `compile` of any kind of kernel. The
/// cache can then serve this process, or be shipped to a machine that has no compiler.
#[derive(Default)]
#[must_use]
pub struct KernelList<'a>(Vec<Item<'a>>);

struct Item<'a> {
    compile: Box<Compile<'a>>,
    /// `None` if it is called once, and takes no size.
    sizes: Option<Vec<usize>>,
}

type Compile<'a> = dyn Fn(&str, usize) -> Result<()> + Sync + 'a;

/// What a thread that runs an item knows of the list.
#[derive(Clone)]
struct Job {
    /// The binaries that any thread has taken on.
    taken: Arc<Mutex<HashSet<Key>>>,
    both_modes: bool,
    /// Most sizes share a binary. Waiting for it would leave all threads idle but one.
    skips_taken: bool,
}

thread_local! {
    static JOB: RefCell<Option<Job>> = const { RefCell::new(None) };
}

impl<'a> KernelList<'a> {
    /// An empty list.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an item, such as `|target| kernel.compile(target, &specs)`.
    pub fn with<R>(mut self, compile: impl Fn(&str) -> Result<R> + Sync + 'a) -> Self {
        let compile = Box::new(move |target: &str, _| compile(target).map(drop));
        self.0.push(Item { compile, sizes: None });
        self
    }

    /// Adds an item whose shapes depend on a number, since a kernel has variants for short, long and
    /// aligned axes. It is called with all the small numbers in `sizes`, and above those with numbers
    /// of each alignment that are about 3% apart; never with 0.
    ///
    /// Only the first call to need a variant compiles it. To the others `compile` gives an empty binary.
    pub fn with_sizes<R>(
        mut self,
        sizes: RangeInclusive<usize>,
        compile: impl Fn(&str, usize) -> Result<R> + Sync + 'a,
    ) -> Self {
        let compile = Box::new(move |target: &str, size| compile(target, size).map(drop));
        self.0.push(Item { compile, sizes: Some(samples(sizes)) });
        self
    }

    /// Compiles the list for `target`: `cpu`, `sim`, or an architecture such as `sm_90`, which needs
    /// no GPU. It compiles for checked mode and without, so that the cache serves either
    /// value of `XP_CHECK`. Returns the number of binaries, including those that were there already.
    ///
    /// # Errors
    ///
    /// That of the first item that fails; or of the kind [`Io`](crate::ErrorKind::Io) if the cache
    /// does not hold every binary in the end.
    pub fn compile(&self, target: &str) -> Result<usize> {
        self.run(target.parse()?, true)
    }

    /// As [`compile`](Self::compile), for what this process will run on `device`: in its own checked
    /// mode only.
    pub fn warm(&self, device: Device) -> Result<usize> {
        self.run(device.target(), false)
    }

    fn run(&self, target: Target, both_modes: bool) -> Result<usize> {
        // The global pool runs the kernels of `cpu`, which should not wait for compilers.
        let pool = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build();
        let pool = pool.map_err(|why| {
            error!(Toolchain, "cannot start threads to compile: {why}").caused_by(why)
        })?;
        let (target, taken) = (target.to_string(), Arc::<Mutex<HashSet<Key>>>::default());
        let calls = self.0.iter().flat_map(|item| {
            item.sizes.as_deref().unwrap_or(&[0]).iter().map(move |&size| (item, size))
        });
        let failure = |(number, (item, size)): (usize, (&Item, usize))| {
            let job = Job { taken: taken.clone(), both_modes, skips_taken: item.sizes.is_some() };
            let mut outer = JOB.replace(Some(job));
            let _restore = OnDrop(|| JOB.set(outer.take()));
            Some((number, (item.compile)(&target, size).err()?))
        };
        let failures = calls.enumerate().par_bridge().filter_map(failure);
        if let Some((_, why)) = pool.install(|| failures.min_by_key(|failure| failure.0)) {
            return Err(why);
        }
        let taken = taken.lock();
        taken.iter().try_for_each(ahead::expect_kept).map(|()| taken.len())
    }
}

impl fmt::Debug for KernelList<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "KernelList({})", crate::counted(self.0.len(), "item"))
    }
}

/// The unit's binary, if this thread is running an item of a list.
pub(super) fn binary(target: Target, unit: &Unit) -> Option<Result<Binary>> {
    let Job { taken, both_modes, skips_taken } = JOB.with_borrow(Clone::clone)?;
    let keep = |unit: &Unit| {
        let compilation = Compilation::new(target, unit);
        if !taken.lock().insert(compilation.key) && skips_taken {
            return Ok(Binary { image: Vec::new(), exports: Vec::new() });
        }
        ahead::keep(&compilation)
    };
    let other = unit.in_other_mode().filter(|_| both_modes);
    Some(keep(unit).and_then(|binary| other.as_ref().map(keep).transpose().map(|_| binary)))
}

/// Planners compare sizes with thresholds, and look at their remainders by up to 16. So these are 32
/// steps in each octave and the range's ends, with a number of each alignment on either side.
fn samples(sizes: RangeInclusive<usize>) -> Vec<usize> {
    let next = |&size: &usize| size.checked_add(1 << size.ilog2().saturating_sub(5));
    let steps = std::iter::successors(Some(1), next).chain([*sizes.start(), *sizes.end()]);
    let around = |size: usize| {
        let aligned = size - size % 32;
        let offsets = [-16, -8, -4, -2, -1, 0, 1, 2, 4, 8, 16, 32].into_iter();
        offsets.filter_map(move |offset| aligned.checked_add_signed(offset)).chain([size])
    };
    let all = steps.flat_map(around).chain(1..=1024);
    all.filter(|size| *size > 0 && sizes.contains(size))
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect()
}

#[test]
fn samples_stay_in_the_range_and_reach_its_ends() {
    assert_eq!(samples(0..=5), [1, 2, 3, 4, 5]);
    assert_eq!(samples(1_000_003..=1_000_003), [1_000_003]);
    assert!(samples(RangeInclusive::new(9, 3)).is_empty());
    let all = samples(1..=usize::MAX);
    assert!(all.len() < 30_000 && all.last() == Some(&usize::MAX));
}
