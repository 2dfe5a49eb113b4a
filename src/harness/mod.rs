//! Runs cases, each in a worker process of its own. The only user of cudarc.

mod case;
mod isolation;
mod launcher;
pub(crate) mod machine;
mod nvrtc;
pub(crate) mod os;
mod protocol;
mod run;
pub(crate) mod simulator;
pub(crate) mod worker;

pub(crate) use launcher::{Launcher, OUTCOME_VARIABLES};
pub(crate) use nvrtc::compile;
pub(crate) use protocol::Scope;
pub(crate) use run::Harness;
pub use run::{DeviceChoice, DriverChoice, RunOptions};

/// The error for a machine that cannot run cases: no usable driver, or one that it is unsafe to use.
#[derive(Debug)]
pub(crate) struct Unusable(pub String);

impl std::fmt::Display for Unusable {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Unusable {}
