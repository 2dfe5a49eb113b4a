//! What a machine has, as a worker found it, and what stands in the way of a run.

use super::Launcher;
use super::os::{Ending, driver_file, mps_is_running};
use super::protocol::{Event, Request, Scope};
use crate::catalogue::Api;
use crate::record::{Device, Driver, DriverKind};
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// Starting many GPUs, or loading cuBLAS from a slow disk, can take far longer than a case.
const SURVEY_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Machine {
    /// The driver's first, then the runtime's, cuBLAS and NVRTC.
    pub libraries: Vec<Library>,
    /// `None` until the driver's library has loaded.
    pub driver: Option<Driver>,
    /// What `cuInit` returned.
    pub init: Option<i32>,
    pub devices: Vec<Device>,
    /// Why the survey did not reach its end.
    pub failure: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Library {
    pub name: String,
    /// Where it was loaded from.
    pub path: Option<String>,
    pub version: Option<String>,
    /// Why a file that is there would not load.
    pub error: Option<String>,
}

impl Machine {
    /// Asks a worker, so that a driver that crashes or hangs cannot take this process with it.
    pub fn survey(
        scope: Scope,
        launcher: &Launcher,
        timeout: Option<Duration>,
    ) -> anyhow::Result<Self> {
        let mut machine = Self::default();
        let mut trying = "starting".to_owned();
        let mut done = false;
        let timeout = timeout.map_or(SURVEY_TIMEOUT, |timeout| timeout.max(Duration::from_secs(5)));
        let mut broken = None;
        let worker = launcher.run(&Request::Survey(scope), [], timeout, |event| match event {
            Event::Machine(known) => machine = *known,
            Event::Trying(what) => trying = what,
            Event::Broken(why) => broken = Some(why),
            Event::Done => done = true,
            _ => {}
        })?;
        if !done {
            machine.failure = broken.or_else(|| match worker.ending {
                Ending::Exited(_) => Some(format!(
                    "the worker {} in {trying}: {}",
                    worker.ending,
                    worker.stderr.trim()
                )),
                _ => Some(format!("the worker {} in {trying}", worker.ending)),
            });
        }
        Ok(machine)
    }

    /// Whether anything says that this machine is meant to have NVIDIA's driver.
    pub fn shows_a_driver(&self) -> bool {
        let absent = self.libraries.first().is_some_and(|l| l.path.is_none() && l.error.is_none());
        !absent || driver_file().is_some()
    }

    pub fn is_real(&self) -> bool {
        self.driver.as_ref().is_some_and(|driver| driver.kind == DriverKind::Real)
    }

    /// Why no case can run here, and what to do about it.
    pub fn obstacle(&self) -> Option<String> {
        let library = self.libraries.first();
        let path = library.and_then(|library| library.path.as_deref());
        let failure =
            self.failure.as_ref().map(|why| format!("the CUDA driver is unusable: {why}"));
        match (path, self.init, library.and_then(|library| library.error.as_ref())) {
            (_, _, Some(error)) => Some(format!("NVIDIA's driver library does not load: {error}")),
            (_, Some(0), _) if !self.devices.is_empty() => None,
            (Some(path), Some(code), _) if code != 0 => Some(init_advice(path, code)),
            _ if failure.is_some() => failure,
            (Some(_), ..) => Some("the CUDA driver started, but lists no device".into()),
            (None, ..) => Some(match driver_file() {
                Some(file) => format!(
                    "{file} exists, but the loader cannot find libcuda.so.1. Install the driver's \
                     libraries; in a container, pass the GPUs in with their `compute` capability. \
                     With no GPU, the file is left over from a libcuda that was run as root"
                ),
                None => "no NVIDIA driver is installed: the loader cannot find libcuda.so.1".into(),
            }),
        }
    }

    /// The sign, if there is one, that a fault on `device` would reach other people's jobs.
    pub fn mps_sign(&self, device: &Device) -> Option<String> {
        match device.mps {
            Some(true) => Some(format!("device {} is shared through MPS", device.index)),
            Some(false) => None,
            // An older driver does not answer, which leaves the weaker signs.
            None => weak_mps_sign(),
        }
    }
}

/// A sign of MPS that needs no driver.
pub(crate) fn weak_mps_sign() -> Option<String> {
    if std::env::var_os("CUDA_MPS_PIPE_DIRECTORY").is_some() {
        return Some("CUDA_MPS_PIPE_DIRECTORY is set, so MPS may be in use".into());
    }
    mps_is_running().then(|| "an MPS daemon is running".into())
}

fn init_advice(path: &str, code: i32) -> String {
    let hidden = std::env::var("CUDA_VISIBLE_DEVICES").ok();
    let advice = match (code, hidden) {
        (34, _) => "34 means that this is the toolkit's stub, which is only for linking. Take its \
                    folder off LD_LIBRARY_PATH, so that the real driver is found"
            .into(),
        (100 | 101, Some(list)) => format!(
            "CUDA_VISIBLE_DEVICES is \"{list}\", which may hide every GPU. Unset it, or check it \
             against `nvidia-smi -L`"
        ),
        (100, None) => "Check that `nvidia-smi` lists a GPU from this shell or container".into(),
        (803 | 804, _) => "The library and the kernel module are of different versions. Reboot \
                           after a driver upgrade, and take any cuda-compat folder off the library path"
            .into(),
        (802, _) => "On an NVSwitch system, start nvidia-fabricmanager".into(),
        _ => "Check `nvidia-smi` and the kernel log; reloading nvidia_uvm or rebooting may help".into(),
    };
    let message = Api::Cuda.message(code).unwrap_or("unknown to cufault");
    format!("cuInit in {path} returned error {code} ({message}). {advice}")
}
