//! The worker: a fresh process that takes one request from its parent and makes the CUDA calls.
//!
//! It does not know whether the libraries that it loads are NVIDIA's or the simulator.

mod execute;
pub(super) mod libraries;
mod survey;
mod table;
pub(crate) mod wheels;

use super::os;
use super::protocol::{Event, Request};
use std::fs::File;
use std::io::{BufWriter, Read, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// The only argument that a worker is started with.
pub(super) const ARGUMENT: &str = "--cufault-worker";
const USUAL_REQUEST_BYTES: usize = 16 << 10;

/// The line to the parent. It is apart from stdout and stderr, which belong to the kernels.
struct Parent(Mutex<BufWriter<File>>);

impl Parent {
    fn line(&self) -> MutexGuard<'_, BufWriter<File>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn tell(&self, event: &Event) {
        self.hold(event);
        self.flush();
    }

    /// Keeps an event to go with the next, which saves a system call.
    fn hold(&self, event: &Event) {
        let mut line = self.line();
        // If the parent has gone, the kernel is about to end this process too.
        let _ = serde_json::to_writer(&mut *line, event);
        let _ = line.write_all(b"\n");
    }

    fn flush(&self) {
        let _ = self.line().flush();
    }
}

/// If [`run`](crate::run) started this process for a case, runs it and exits. Otherwise returns.
///
/// Call it first in `main`, unless [`RunOptions::program`](crate::RunOptions) names `cufault`.
pub fn serve_if_worker() {
    if is_worker() {
        let parent = os::become_worker().map(|line| Parent(Mutex::new(BufWriter::new(line))));
        std::process::exit(parent.map_or(1, |parent| serve(&parent)));
    }
}

pub(super) fn is_worker() -> bool {
    std::env::args_os().nth(1).is_some_and(|argument| argument == ARGUMENT)
}

/// Returns the exit code.
fn serve(parent: &Parent) -> i32 {
    let served = read_request(parent).and_then(|request| match request {
        Request::Survey(scope) => {
            survey::survey(scope, parent);
            Ok(())
        }
        Request::Run(plan) => execute::execute(&plan, parent),
    });
    match served {
        Ok(()) => {
            parent.tell(&Event::Done);
            0
        }
        Err(error) => {
            parent.tell(&Event::Broken(format!("{error:#}")));
            1
        }
    }
}

fn read_request(parent: &Parent) -> anyhow::Result<Request<'static>> {
    let mut bytes = Vec::with_capacity(USUAL_REQUEST_BYTES);
    parent.line().get_ref().read_to_end(&mut bytes)?;
    Ok(serde_json::from_slice(&bytes)?)
}
