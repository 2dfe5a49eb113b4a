//! What the environment says of the devices and of how calls behave.

use super::devices::uuid;
use crate::host::Host;
use crate::status::{INVALID_VALUE, NO_DEVICE, Outcome, refuse};
use cufault_trace::Checks;
use std::ops::RangeInclusive;
use std::str::FromStr;

const DEFAULT_DEVICES: usize = 2;
const DEVICES: RangeInclusive<usize> = 0..=64;
const DEFAULT_WATCHDOG_SECONDS: f64 = 5.0;
const WATCHDOG_SECONDS: RangeInclusive<f64> = 1e-3..=1e6;
const JOBS: RangeInclusive<usize> = 1..=1024;
const DEVICE_BYTES: RangeInclusive<u64> = 2 << 20..=1 << 40;

#[derive(Clone, Copy)]
pub(super) struct Settings {
    pub launch_blocking: bool,
    pub loads_eagerly: bool,
    pub watchdog_ns: u64,
    pub checks: Checks,
    pub seed: u64,
    pub jobs: Option<usize>,
    pub device_bytes: Option<u64>,
}

impl Settings {
    pub fn read(host: &dyn Host) -> Outcome<Self> {
        let wanted = "a number of seconds from 0.001 to 1000000";
        let seconds = number(host, "CUFAULT_SIM_WATCHDOG", WATCHDOG_SECONDS, wanted)?;
        let loading = variable(host, "CUDA_MODULE_LOADING");
        let checks = match variable(host, "CUFAULT_SIM_CHECK").filter(|list| !list.is_empty()) {
            Some(list) => list
                .parse()
                .or_else(|why| refuse(INVALID_VALUE, format!("in CUFAULT_SIM_CHECK, {why}")))?,
            None => Checks::default(),
        };
        let jobs = number(host, "CUFAULT_SIM_JOBS", JOBS, "a number from 1 to 1024")?;
        let sizes = "a number of bytes from 2 MiB to 1 TiB";
        Ok(Self {
            checks,
            seed: number(host, "CUFAULT_SIM_SEED", 0..=u64::MAX, "a whole number")?.unwrap_or(0),
            jobs,
            device_bytes: number(host, "CUFAULT_SIM_MEMORY", DEVICE_BYTES, sizes)?,
            launch_blocking: variable(host, "CUDA_LAUNCH_BLOCKING").is_some_and(|it| it == "1"),
            loads_eagerly: loading.is_some_and(|it| it.eq_ignore_ascii_case("eager")),
            watchdog_ns: (seconds.unwrap_or(DEFAULT_WATCHDOG_SECONDS) * 1e9) as u64,
        })
    }
}

fn variable(host: &dyn Host, name: &str) -> Option<String> {
    host.variable(name).map(|value| value.trim().to_owned())
}

fn number<T: FromStr + PartialOrd>(
    host: &dyn Host,
    name: &str,
    range: RangeInclusive<T>,
    wanted: &str,
) -> Outcome<Option<T>> {
    let Some(text) = variable(host, name).filter(|text| !text.is_empty()) else { return Ok(None) };
    match text.parse().ok().filter(|value| range.contains(value)) {
        Some(value) => Ok(Some(value)),
        None => refuse(INVALID_VALUE, format!("{name} is `{text}`, and must be {wanted}")),
    }
}

/// Their numbers before `CUDA_VISIBLE_DEVICES` is applied.
pub(super) fn visible_devices(host: &dyn Host) -> Outcome<Vec<usize>> {
    let count = number(host, "CUFAULT_SIM_DEVICES", DEVICES, "a number up to 64")?;
    let count = count.unwrap_or(DEFAULT_DEVICES);
    if count == 0 {
        return refuse(NO_DEVICE, "CUFAULT_SIM_DEVICES is 0");
    }
    let Some(list) = variable(host, "CUDA_VISIBLE_DEVICES") else {
        return Ok((0..count).collect());
    };
    let mut visible = Vec::new();
    // The list ends at its first entry that names no further device.
    for entry in list.split(',') {
        match named_device(entry.trim(), count) {
            Some(device) if !visible.contains(&device) => visible.push(device),
            _ => break,
        }
    }
    if visible.is_empty() {
        return refuse(NO_DEVICE, format!("CUDA_VISIBLE_DEVICES=`{list}` hides every device"));
    }
    Ok(visible)
}

/// The device that an entry of `CUDA_VISIBLE_DEVICES` names: by its number, or by as much of its
/// UUID as no other device shares.
fn named_device(entry: &str, count: usize) -> Option<usize> {
    let Some(prefix) = entry.strip_prefix("GPU-") else {
        return entry.parse().ok().filter(|number| *number < count);
    };
    let digits = prefix.replace('-', "").to_ascii_lowercase();
    let fits = |physical: &usize| {
        format!("{:032x}", u128::from_be_bytes(uuid(*physical))).starts_with(&digits)
    };
    let mut fitting = (0..count).filter(fits);
    fitting.next().filter(|_| fitting.next().is_none())
}
