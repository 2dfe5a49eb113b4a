//! Hides from each worker the GPUs that its case does not use. Starting CUDA costs time for each
//! GPU that a process can see.

use super::Launcher;
use super::machine::Machine;
use super::protocol::Scope;
use crate::catalogue::{Case, Need};
use crate::record::Device;
use std::sync::OnceLock;
use std::time::Duration;

/// The GPUs as one worker has them.
pub(super) struct View {
    pub launcher: Launcher,
    /// The case's device, as the worker numbers it.
    pub ordinal: u32,
    pub devices: u32,
}

pub(super) struct Isolation {
    devices: Vec<Device>,
    /// For each device, the name under which the driver shows it alone, once that has been tried.
    names: Vec<OnceLock<Option<String>>>,
    survey_timeout: Option<Duration>,
}

impl Isolation {
    pub fn new(devices: &[Device], survey_timeout: Option<Duration>) -> Self {
        let names = devices.iter().map(|_| OnceLock::new()).collect();
        Self { devices: devices.to_vec(), names, survey_timeout }
    }

    /// Where a GPU cannot be picked by its UUID, the worker sees them all, as the parent does.
    pub fn view(&self, launcher: &Launcher, index: u32, case: &Case) -> View {
        let all = self.devices.len() as u32;
        let mut wanted = vec![index];
        if matches!(case.need(), Some(Need::TwoDevices | Need::PeerAccess)) {
            wanted.push((index + 1) % all);
        }
        let names = wanted.iter().map(|index| self.name(launcher, *index as usize));
        let hides_any = wanted.len() < self.devices.len();
        match hides_any.then(|| names.collect::<Option<Vec<_>>>()).flatten() {
            Some(names) => {
                let launcher = launcher.seeing(&names.join(","));
                View { launcher, ordinal: 0, devices: names.len() as u32 }
            }
            None => View { launcher: launcher.clone(), ordinal: index, devices: all },
        }
    }

    /// The devices that the driver would not show alone.
    pub fn failures(&self) -> Vec<u32> {
        let all = self.devices.iter().zip(&self.names);
        all.filter(|(_, name)| name.get() == Some(&None)).map(|(device, _)| device.index).collect()
    }

    fn name(&self, launcher: &Launcher, index: usize) -> Option<&str> {
        self.names[index].get_or_init(|| self.find_name(launcher, &self.devices[index])).as_deref()
    }

    /// Each name is tried, so that no result is ever put down to the wrong GPU.
    fn find_name(&self, launcher: &Launcher, device: &Device) -> Option<String> {
        let (_, digits) = device.uuid.as_ref()?.split_once('-')?;
        if self.devices.iter().filter(|other| other.uuid == device.uuid).count() > 1 {
            return None;
        }
        // The driver gives a MIG instance's UUID as bare bytes, like a whole GPU's.
        let kinds = if device.name.contains("MIG") { ["MIG", "GPU"] } else { ["GPU", "MIG"] };
        kinds.into_iter().map(|kind| format!("{kind}-{digits}")).find(|name| {
            let seen = Machine::survey(Scope::Driver, &launcher.seeing(name), self.survey_timeout);
            seen.is_ok_and(|seen| matches!(&seen.devices[..], [only] if only.uuid == device.uuid))
        })
    }
}
