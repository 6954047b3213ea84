/// The threads of a launch, and what they are given. No extent is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    /// The blocks along x, y and z.
    pub blocks: [u32; 3],
    /// The threads of each block along x, y and z.
    pub threads: [u32; 3],
    /// Dynamic shared memory, in bytes.
    pub shared: u32,
    /// Whether all blocks must run at once.
    pub cooperative: bool,
    /// The blocks of each cluster, if the launch states them.
    pub cluster: Option<[u32; 3]>,
    /// The kernel is one of xp's schedules, which call `xp::await_stream` first.
    pub scheduled: bool,
    /// A block may wait for lower ones. The host runs them one by one, since a failed one never answers.
    pub in_order: bool,
}

impl Grid {
    /// A grid along x, for one of xp's schedules.
    #[inline]
    pub fn of_schedule(blocks: u32, threads: u32) -> Self {
        let (blocks, threads) = ([blocks, 1, 1], [threads, 1, 1]);
        Self {
            blocks,
            threads,
            shared: 0,
            cooperative: false,
            cluster: None,
            scheduled: true,
            in_order: false,
        }
    }

    /// The number of blocks.
    #[inline]
    pub fn block_count(&self) -> u64 {
        self.blocks.iter().copied().map(u64::from).product()
    }

    /// The number of threads in one block.
    #[inline]
    pub fn thread_count(&self) -> u32 {
        self.threads.iter().product()
    }
}

/// The index of the thread or block with this rank; x moves fastest.
#[inline]
pub(crate) fn coordinates(rank: u64, extents: [u32; 3]) -> [u32; 3] {
    let [width, height, _] = extents.map(u64::from);
    if rank < width {
        return [rank as u32, 0, 0];
    }
    [rank % width, rank / width % height, rank / width / height].map(|index| index as u32)
}

/// An index as messages show it: `3`, or `(3, 1, 0)`.
pub(crate) fn place(index: [u32; 3]) -> String {
    match index {
        [x, 0, 0] => x.to_string(),
        [x, y, z] => format!("({x}, {y}, {z})"),
    }
}
