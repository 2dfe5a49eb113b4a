//! One case: from its plan, through a worker, to a result.

mod conclude;
mod progress;

use super::os::{Ending, Supervised};
use super::protocol::Request;
use super::{Launcher, nvrtc};
use crate::catalogue::Case;
use crate::catalogue::steps::{Data, Plan, Role};
use crate::record::{
    Call, CaseResult, Device, Driver, DriverKind, Finding, UnfinishedCall, Verdict,
};
use anyhow::{Context, Result};
use progress::Progress;
use std::borrow::Cow;
use std::ffi::OsStr;
use std::io::{BufRead, BufReader};
use std::time::{Duration, Instant};

const MAX_FINDINGS: usize = 50;
const UNSUPPORTED_PTX_VERSION: i32 = 222;

pub(super) struct Job<'a> {
    pub launcher: &'a Launcher,
    pub case: &'a Case,
    pub device: &'a Device,
    /// The device as the worker numbers it.
    pub ordinal: u32,
    /// How many devices the worker sees.
    pub devices: u32,
    /// What the run's record says answered.
    pub driver: &'a Driver,
    pub timeout: Duration,
}

/// What a case means for the rest of the run.
pub(super) enum Next {
    GoOn,
    /// The case was cut short, and has no result.
    Interrupted,
    LeaveDevice(String),
}

impl Job<'_> {
    pub fn run(&self, result: &mut CaseResult) -> Next {
        self.try_run(result).unwrap_or_else(|error| {
            result.conclude(Verdict::Skipped, format!("cufault itself could not work: {error:#}"));
            result.harness_failed = true;
            Next::GoOn
        })
    }

    fn try_run(&self, result: &mut CaseResult) -> Result<Next> {
        let is_real = self.driver.kind == DriverKind::Real;
        if let Some(expected) = result.expected.as_mut().filter(|_| is_real) {
            expected.finding = None;
        }
        let blank = result.clone();
        let mut plan = self.case.plan(self.ordinal, self.devices)?;
        let next = self.attempt(&plan, result)?;
        let too_new = failed_setup(result).is_some_and(|call| call.code == UNSUPPORTED_PTX_VERSION);
        if !(is_real && too_new && matches!(next, Next::GoOn)) {
            return Ok(next);
        }
        match self.use_cubins(&mut plan) {
            Ok(false) => Ok(next),
            Ok(true) => self.attempt_with_cubins(&plan, blank, result),
            Err(error) => {
                add_to_reason(result, &format!("Machine code was tried in its place: {error:#}"));
                Ok(next)
            }
        }
    }

    /// Puts machine code in place of the PTX of each `.cu` file. Returns whether there was any.
    fn use_cubins(&self, plan: &mut Plan) -> Result<bool> {
        let mut replaced = false;
        for (name, data) in &mut plan.data {
            let mut kernels = self.case.fault.kernels().into_iter().flat_map(|it| it.all());
            let Some(kernel) = kernels.find(|kernel| kernel.image() == *name) else { continue };
            let Some(recipe) = &kernel.recipe else { continue };
            let capability = self.device.compute_capability.as_ref();
            let capability = capability.context("the device's compute capability is unknown")?;
            *data = Data::Cubin(nvrtc::compile_cubin(recipe, &kernel.source.text, capability)?);
            replaced = true;
        }
        Ok(replaced)
    }

    /// Replaces `result` with a second attempt, which begins as `blank`.
    fn attempt_with_cubins(
        &self,
        plan: &Plan,
        blank: CaseResult,
        result: &mut CaseResult,
    ) -> Result<Next> {
        *result = blank;
        let next = self.attempt(plan, result)?;
        if failed_setup(result).is_some_and(|call| call.call.ends_with("LoadData")) {
            let (major, minor) = nvrtc::version();
            let driver = self.driver.version.as_deref().unwrap_or("unknown");
            let advice = format!(
                "The driver takes neither PTX nor machine code from NVRTC {major}.{minor}; use an \
                 NVRTC no newer than the driver's CUDA, {driver}"
            );
            add_to_reason(result, &advice);
        }
        Ok(next)
    }

    fn attempt(&self, plan: &Plan, result: &mut CaseResult) -> Result<Next> {
        let log = (self.driver.kind == DriverKind::Simulated)
            .then(|| self.launcher.scratch_file())
            .transpose()?;
        let variables =
            plan.environment.iter().map(|(name, value)| (name.as_str(), OsStr::new(value)));
        let variables =
            variables.chain(log.iter().map(|log| ("CUFAULT_SIM_LOG", log.path().as_os_str())));
        let mut progress = Progress::default();
        let started = Instant::now();
        let request = Request::Run(Cow::Borrowed(plan));
        let on_event = |event| progress.take(event, plan, result);
        let Supervised { ending, stdout, stderr } =
            self.launcher.run(&request, variables, self.timeout, on_event)?;
        result.duration_us = started.elapsed().as_micros() as u64;
        result.stdout = stdout;
        result.stderr = stderr;
        result.findings = log.map(|log| read_findings(log.as_file())).unwrap_or_default();
        result.unfinished_call =
            plan.steps.get(progress.step).filter(|_| progress.in_call).map(|step| {
                let call = step.action.function().unwrap_or_default().into();
                UnfinishedCall { call, role: step.role, start_us: progress.start_us }
            });
        result.summarise();
        let next = match ending {
            Ending::Interrupted => Next::Interrupted,
            Ending::Exited(0) if progress.done => self.conclude(&progress, plan, result),
            _ => conclude::cut_short(ending, &progress, result),
        };
        conclude::overrule_if_simulator_failed(result);
        Ok(next)
    }
}

/// A worker stops at the first call of the set-up that fails.
fn failed_setup(result: &CaseResult) -> Option<&Call> {
    result.calls.last().filter(|call| call.role == Role::Setup && call.failed())
}

fn add_to_reason(result: &mut CaseResult, sentence: &str) {
    result.reason = result.reason.take().map(|reason| format!("{reason}. {sentence}"));
}

/// The first findings, and after those the first of each kind and check, since one of them may
/// decide the verdict.
fn read_findings(log: &std::fs::File) -> Vec<Finding> {
    let lines = BufReader::new(log).split(b'\n').map_while(Result::ok);
    let mut kept: Vec<Finding> = Vec::new();
    for finding in lines.filter_map(|line| serde_json::from_slice::<Finding>(&line).ok()) {
        let is_like = |other: &Finding| other.kind == finding.kind && other.check == finding.check;
        if kept.len() < MAX_FINDINGS || !kept.iter().any(is_like) {
            kept.push(finding);
        }
    }
    kept
}
