//! The threads that run blocks beside the one that waits for them.

use crate::host::Host;
use rayon_core::{ThreadPool, ThreadPoolBuilder};

#[derive(Default)]
pub struct Crew {
    jobs: Option<usize>,
    is_wanted: bool,
    is_started: bool,
    /// How many there are, or are about to be.
    pub size: usize,
    pool: Option<ThreadPool>,
}

impl Crew {
    /// `jobs` counts the waiting thread too. By default there is one for each core.
    pub fn new(jobs: Option<usize>) -> Self {
        Self { jobs, ..Self::default() }
    }

    /// Threads cannot be started under the simulator's lock, so the first to ask goes without.
    pub(super) fn pool(&mut self) -> Option<&ThreadPool> {
        self.is_wanted = true;
        self.pool.as_ref()
    }

    /// How many threads the caller is to `start`, once a launch has asked for them.
    pub fn take_demand(&mut self, host: &dyn Host) -> Option<usize> {
        if !self.is_wanted || std::mem::replace(&mut self.is_started, true) {
            return None;
        }
        self.size = self.jobs.unwrap_or_else(|| host.cores()) - 1;
        (self.size > 0).then_some(self.size)
    }

    /// With no threads to be had, one thread runs all blocks.
    pub fn start(size: usize, host: &dyn Host) -> Self {
        let builder = ThreadPoolBuilder::new().num_threads(size);
        let pool =
            builder.spawn_handler(|thread| host.spawn(Box::new(|| thread.run()))).build().ok();
        let size = if pool.is_some() { size } else { 0 };
        Self { size, pool, is_started: true, ..Self::default() }
    }
}
