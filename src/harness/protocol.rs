//! What a parent and its worker say to each other: one request, then events, each a line of JSON.

use super::machine::Machine;
use crate::catalogue::steps::Plan;
use crate::record::{Callbacks, Check};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

#[derive(Serialize, Deserialize)]
pub(super) enum Request<'a> {
    /// Describe the libraries and the devices, and make no context.
    Survey(Scope),
    Run(Cow<'a, Plan>),
}

/// The libraries that a survey loads. Finding and loading each takes time.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Scope {
    Driver,
    /// Those whose versions a record holds, unless the driver does not start.
    Run,
    /// NVRTC too, whatever became of the driver.
    All,
}

/// A call is announced before it is made, so that a crash or a hang still names it.
#[derive(Serialize, Deserialize)]
pub(super) enum Event {
    /// All that the survey knows so far.
    Machine(Box<Machine>),
    /// The survey is about to do this.
    Trying(String),
    /// A library that the plan uses is the simulator.
    Simulated,
    /// A library or a function that the plan needs is absent.
    Missing(String),
    Begin {
        step: usize,
        at_us: u64,
    },
    End {
        code: i32,
        duration_us: u64,
        polls: Option<u64>,
    },
    GateOpened {
        at_us: u64,
        timed_out: bool,
    },
    Checked(Check),
    Callbacks(Callbacks),
    /// The worker itself could not go on.
    Broken(String),
    Done,
}
