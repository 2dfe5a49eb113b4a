//! A run: choosing the driver and the devices, and taking every case through a worker.

use super::case::{self, Job};
use super::isolation::Isolation;
use super::machine::Machine;
use super::protocol::Scope;
use super::simulator::Simulator;
use super::{Launcher, Unusable, os};
use crate::catalogue::{Case, Need, REVISION};
use crate::record::{CaseResult, Device, Driver, DriverKind, FORMAT, Record, Verdict};
use crate::text::count;
use anyhow::{Context, Result, bail};
use std::collections::BTreeMap;
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{OnceLock, mpsc};
use std::time::{Duration, SystemTime};

/// A worker that is starting holds both ends of its line, of two pipes and of the one that reports
/// a failed start, and its log.
const FILES_PER_JOB: usize = 10;

/// Which libraries answer the calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum DriverChoice {
    /// The simulator where there is no sign of an NVIDIA driver, and otherwise that driver.
    #[default]
    Auto,
    /// Whatever the loader finds. It never falls back.
    Real,
    /// The embedded simulator.
    Sim,
}

/// Which devices the cases run on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DeviceChoice {
    /// The device with this ordinal.
    One(u32),
    /// Each visible device in turn.
    All,
}

/// How to run cases. Start from `RunOptions::default()`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RunOptions {
    /// Which libraries answer the calls.
    pub driver: DriverChoice,
    /// Device 0 by default.
    pub device: DeviceChoice,
    /// How often each case runs.
    pub repeat: u32,
    /// Cases at a time. By default, one on a real GPU and the cores plus two on the simulator.
    /// There are fewer where the limit on open files calls for it.
    pub jobs: Option<NonZero<usize>>,
    /// For each case; 30 seconds by default.
    pub timeout: Duration,
    /// Run under MPS, and run the fault that freezes a display.
    pub force: bool,
    /// The `cufault` binary, which each case runs in. By default it is the running program, which
    /// must then begin with [`serve_if_worker`](crate::serve_if_worker).
    pub program: Option<PathBuf>,
    /// The node's name in the record. By default it is the host name.
    pub host: Option<String>,
}

impl Default for RunOptions {
    fn default() -> Self {
        Self {
            driver: DriverChoice::Auto,
            device: DeviceChoice::One(0),
            repeat: 1,
            jobs: None,
            timeout: Duration::from_secs(30),
            force: false,
            program: None,
            host: None,
        }
    }
}

impl RunOptions {
    pub(crate) fn host_name(&self) -> String {
        self.host.clone().unwrap_or_else(os::host_name)
    }

    /// A timeout that the user has chosen holds for the survey too.
    fn survey_timeout(&self) -> Option<Duration> {
        Some(self.timeout).filter(|timeout| *timeout != Self::default().timeout)
    }

    fn jobs_on(&self, driver: DriverKind) -> Result<usize> {
        let usual = match driver {
            DriverKind::Real => None,
            // Some cases mostly wait, as for a host function, and would leave a core idle.
            DriverKind::Simulated => {
                std::thread::available_parallelism().ok().map(|cores| cores.saturating_add(2))
            }
        };
        let wanted = self.jobs.or(usual).map_or(1, NonZero::get);
        match os::spare_files().map_or(wanted, |spare| wanted.min(spare / FILES_PER_JOB)) {
            0 => {
                bail!(Unusable("too few files may be open to run a case; raise `ulimit -n`".into()))
            }
            jobs => Ok(jobs),
        }
    }
}

/// A driver and devices that are ready for cases.
pub(crate) struct Harness {
    launcher: Launcher,
    options: RunOptions,
    pub driver: Driver,
    /// Every visible device.
    visible: Vec<Device>,
    /// The ones that cases run on.
    pub chosen: Vec<Device>,
    /// Cases at a time.
    pub jobs: usize,
    isolation: Isolation,
}

impl Harness {
    /// Fails with [`Unusable`] where the machine, and not the options, is at fault.
    pub fn open(options: &RunOptions) -> Result<Self> {
        Self::open_on(options, None)
    }

    /// `surveyed` is the machine as the loader finds it, where that is known already.
    pub fn open_on(options: &RunOptions, surveyed: Option<(Launcher, Machine)>) -> Result<Self> {
        let (launcher, machine) =
            find_driver(options, surveyed).map_err(|error| Unusable(format!("{error:#}")))?;
        let driver = machine.driver.clone().context("the survey named no driver")?;
        let chosen = match options.device {
            DeviceChoice::All => machine.devices.clone(),
            DeviceChoice::One(index) => match machine.devices.get(index as usize) {
                Some(device) => vec![device.clone()],
                None => {
                    let visible = count(machine.devices.len(), "visible device");
                    bail!("there is no device {index}: this machine has {visible}, counted from 0")
                }
            },
        };
        if let Some(sign) = chosen.iter().find_map(|device| machine.mps_sign(device))
            && !options.force
        {
            bail!(Unusable(format!(
                "{sign}. Under MPS a fault ends every job on the GPU, so the run is refused. \
                 If the GPU is yours alone, pass --force"
            )));
        }
        if driver.kind == DriverKind::Simulated {
            // Each case needs one for the simulator's findings.
            launcher.scratch_file().map_err(|error| Unusable(format!("{error:#}")))?;
        }
        Ok(Self {
            launcher,
            options: options.clone(),
            jobs: options.jobs_on(driver.kind)?,
            driver,
            isolation: Isolation::new(&machine.devices, options.survey_timeout()),
            visible: machine.devices,
            chosen,
        })
    }

    /// The devices whose workers saw every GPU, since the driver would not show them alone.
    pub fn unisolated(&self) -> Vec<u32> {
        self.isolation.failures()
    }

    /// For the runs from now on. A real driver has no seed.
    pub fn set_seed(&mut self, seed: Option<u64>) {
        self.launcher.seed = seed;
    }

    /// How many results a run of `cases` gives.
    pub fn result_count(&self, cases: &[Case]) -> usize {
        cases.len() * self.chosen.len() * self.options.repeat as usize
    }

    /// Runs the cases, and hands over each result in order. An interrupt ends the run early.
    pub fn run(&self, cases: &[Case], mut on_result: impl FnMut(&CaseResult)) -> Record {
        let started = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        let total = self.result_count(cases);
        let abandoned: Vec<OnceLock<String>> =
            self.chosen.iter().map(|_| OnceLock::new()).collect();
        let next = AtomicUsize::new(0);
        let (sender, receiver) = mpsc::channel();
        let work = |sender: mpsc::Sender<_>| {
            let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            for index in indices.take_while(|index| *index < total && os::interrupt().is_none()) {
                if let Some(result) = self.run_numbered(index, cases, &abandoned) {
                    let _ = sender.send((index, result));
                }
            }
        };
        let mut results = Vec::new();
        let mut early = BTreeMap::new();
        std::thread::scope(|scope| {
            let start = |_: &usize| {
                let sender = sender.clone();
                std::thread::Builder::new().spawn_scoped(scope, move || work(sender)).is_ok()
            };
            // Where no thread can be had, this one does the work.
            if (0..self.jobs.min(total)).take_while(start).count() == 0 {
                work(sender.clone());
            }
            drop(sender);
            for (index, result) in receiver {
                early.insert(index, result);
                while let Some(result) = early.remove(&results.len()) {
                    on_result(&result);
                    results.push(result);
                }
            }
        });
        // An interrupt leaves gaps, and what finished behind them is kept too.
        results.extend(early.into_values().inspect(on_result));
        let problems: Vec<_> = abandoned.into_iter().filter_map(OnceLock::into_inner).collect();
        Record {
            format: FORMAT,
            cufault: env!("CARGO_PKG_VERSION").into(),
            catalogue: REVISION,
            started,
            incomplete: results.len() < total || !problems.is_empty(),
            problems,
            driver: self.driver.clone(),
            host: self.options.host_name(),
            devices: self.visible.clone(),
            removed_environment: self.launcher.removed.clone(),
            faults: cases
                .iter()
                .map(|case| (case.fault.id.clone(), (&*case.fault).into()))
                .collect(),
            results,
        }
    }

    /// Results are numbered by device, then case, then repeat. `None` if interrupted.
    fn run_numbered(
        &self,
        index: usize,
        cases: &[Case],
        abandoned: &[OnceLock<String>],
    ) -> Option<CaseResult> {
        let repeats = self.options.repeat as usize;
        let repeat = (index % repeats) as u32;
        let slot = index / repeats / cases.len();
        let case = &cases[index / repeats % cases.len()];
        let device = &self.chosen[slot];
        let mut result = CaseResult::new(case.fault.id(), case.mode.name(), device.index, repeat);
        result.expected = case.expected(device.pageable_access == Some(true));
        result.since = case.since();
        if let Some(need) = self.unmet_need(case, device) {
            result.conclude(Verdict::Skipped, need);
            result.skip_explained = true;
        } else if abandoned[slot].get().is_some() {
            result.conclude(Verdict::Skipped, "the device was left alone after an earlier case");
        } else {
            let view = self.isolation.view(&self.launcher, device.index, case);
            let job = Job {
                launcher: &view.launcher,
                case,
                device,
                ordinal: view.ordinal,
                devices: view.devices,
                driver: &self.driver,
                timeout: self.options.timeout,
            };
            match job.run(&mut result) {
                case::Next::GoOn => {}
                case::Next::Interrupted => return None,
                case::Next::LeaveDevice(why) => {
                    let _ = abandoned[slot]
                        .set(format!("device {} was left alone: {why}", device.index));
                }
            }
        }
        Some(result)
    }

    fn unmet_need(&self, case: &Case, device: &Device) -> Option<&'static str> {
        let real = self.driver.kind == DriverKind::Real;
        match case.need()? {
            Need::Watchdog if device.watchdog != Some(true) => Some("the device has no watchdog"),
            Need::Watchdog if real && !self.options.force => {
                Some("it freezes the display for some seconds, so it waits for --force")
            }
            Need::TwoDevices | Need::PeerAccess if self.visible.len() < 2 => {
                Some("it needs two devices")
            }
            Need::TwoDevices | Need::PeerAccess
                if real && self.options.device != DeviceChoice::All =>
            {
                Some("it uses a second GPU, so it waits for --device all")
            }
            _ => None,
        }
    }
}

/// A driver that is there and broken is an error, never a reason to simulate.
fn find_driver(
    options: &RunOptions,
    surveyed: Option<(Launcher, Machine)>,
) -> Result<(Launcher, Machine)> {
    let survey = |simulator| {
        let launcher = Launcher::new(options.program.clone(), simulator)?;
        Machine::survey(Scope::Run, &launcher, options.survey_timeout())
            .map(|machine| (launcher, machine))
    };
    if options.driver != DriverChoice::Sim {
        let (launcher, machine) = surveyed.map_or_else(|| survey(None), Ok)?;
        match machine.obstacle() {
            None => return Ok((launcher, machine)),
            Some(_) if options.driver == DriverChoice::Auto && !machine.shows_a_driver() => {}
            Some(obstacle) => bail!("{obstacle}. To use the simulator, pass --driver sim"),
        }
    }
    let (launcher, machine) = survey(Some(Simulator::install()?))?;
    if machine.is_real() {
        bail!("the simulator was asked for, but the loader took another library; check LD_PRELOAD");
    }
    match machine.obstacle() {
        Some(obstacle) => bail!("the simulator did not start: {obstacle}"),
        None => Ok((launcher, machine)),
    }
}
