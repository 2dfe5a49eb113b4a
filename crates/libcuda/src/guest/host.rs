//! The process as the simulator's host: its environment, its streams and its threads.

use super::sink;
use crate::watch::stacks;
use cufault_sim::{Host, KernelProgress, Protection, SourceLine};
use cufault_trace::Finding;
use std::cell::Cell;
use std::io::Write;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A host function's own crash must still reach the program's handler.
const SYNCHRONOUS_SIGNALS: [i32; 5] =
    [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGTRAP];
/// As for a thread of the C library's, since host functions run on it.
const THREAD_STACK_BYTES: usize = 8 << 20;

unsafe extern "C" {
    static stdout: *mut libc::FILE;
}

pub(super) struct Process;

impl Host for Process {
    fn variable(&self, name: &str) -> Option<String> {
        std::env::var_os(name).map(|value| value.to_string_lossy().into_owned())
    }

    fn driver_started(&self) {
        super::claim_process();
    }

    /// Through C's stream, so that the text keeps its place among the program's own.
    fn write_stdout(&self, text: &[u8]) {
        super::progress::erase();
        // SAFETY: `stdout` is the C library's own stream, and the length is the slice's.
        unsafe {
            libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout);
            libc::fflush(stdout);
        }
    }

    fn write_stderr(&self, text: &str) {
        // A failure to write has nowhere to be reported.
        let _ = std::io::stderr().write_all(text.as_bytes());
    }

    fn report(&self, finding: Finding) {
        super::out_of_reach::reword(finding).into_iter().for_each(sink::deliver);
    }

    fn working_folder(&self) -> Option<PathBuf> {
        std::env::current_dir().ok()
    }

    fn call_stack(&self) -> Option<Arc<[usize]>> {
        stacks::capture().map(super::pages::as_return_addresses)
    }

    fn locate(&self, stack: &[usize]) -> Option<SourceLine> {
        stacks::programs_own_line(stack).map(|(file, line)| SourceLine { file, line })
    }

    fn protect(&self, pages: Range<u64>, protection: Protection) {
        super::pages::protect(pages, protection);
    }

    fn unprotect_all(&self) {
        super::pages::unprotect_all();
    }

    fn watch_device_addresses(&self) {
        super::pages::install_handler();
    }

    fn cores(&self) -> usize {
        std::thread::available_parallelism().map_or(1, usize::from)
    }

    fn show_progress(&self, progress: Option<KernelProgress>) {
        super::progress::show(progress);
    }

    fn current_thread(&self) -> u64 {
        static THREADS: AtomicU64 = AtomicU64::new(0);
        // It has no destructor, because a program's own destructors may still call CUDA.
        thread_local!(static NUMBER: Cell<u64> = const { Cell::new(0) });
        if NUMBER.get() == 0 {
            NUMBER.set(THREADS.fetch_add(1, Relaxed) + 1);
        }
        NUMBER.get()
    }

    fn thread_count(&self) -> usize {
        // A folder has a link from each folder in it, from itself and from its parent.
        std::fs::metadata("/proc/self/task").map_or(1, |it| it.nlink().saturating_sub(2) as usize)
    }

    /// The thread starts with signals blocked, so that it takes none meant for the program.
    fn spawn(&self, work: Box<dyn FnOnce() + Send>) -> std::io::Result<()> {
        let builder =
            std::thread::Builder::new().name("cufault".into()).stack_size(THREAD_STACK_BYTES);
        with_signals_blocked(|| builder.spawn(|| super::unobtrusively(work)).map(drop))
    }
}

fn with_signals_blocked<T>(work: impl FnOnce() -> T) -> T {
    let mut blocked = MaybeUninit::uninit();
    let mut before = MaybeUninit::uninit();
    // SAFETY: each set is filled in before it is read.
    unsafe {
        libc::sigfillset(blocked.as_mut_ptr());
        for signal in SYNCHRONOUS_SIGNALS {
            libc::sigdelset(blocked.as_mut_ptr(), signal);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, blocked.as_ptr(), before.as_mut_ptr());
    }
    let result = work();
    // SAFETY: the first call filled it in.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, before.as_ptr(), std::ptr::null_mut()) };
    result
}
