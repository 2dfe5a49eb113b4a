//! Describes the libraries and the devices. It makes no context, so it disturbs no GPU.

use super::Parent;
use super::libraries::{self, Absent, Loaded};
use super::table::Function;
use crate::catalogue::functions::Library;
use crate::harness::machine::{self, Machine};
use crate::harness::protocol::{Event, Scope};
use crate::harness::{nvrtc, os};
use crate::record::{Device, Driver, DriverKind};
use cudarc::driver::sys::CUdevice_attribute::{self, *};
use std::ffi::CStr;

/// Reports after each part, so that a later library that crashes costs only its own version.
pub(super) fn survey(scope: Scope, parent: &Parent) {
    let mut survey = Survey { parent, machine: Machine::default() };
    survey.driver();
    let has_started = survey.machine.init == Some(0);
    if scope == Scope::All || (scope == Scope::Run && has_started) {
        survey.runtime();
        survey.cublas();
    }
    if scope == Scope::All {
        survey.nvrtc();
    }
}

struct Survey<'a> {
    parent: &'a Parent,
    machine: Machine,
}

/// Room for any answer that the survey asks for.
type Answer = [u64; 32];

/// Stands in a list of arguments for the address of the answer.
const ANSWER: u64 = u64::MAX;

impl Survey<'_> {
    fn report(&self) {
        self.parent.tell(&Event::Machine(Box::new(self.machine.clone())));
    }

    /// Loads a library, and notes where it came from by the address of one of its functions.
    fn load(
        &mut self,
        name: &str,
        symbol: &str,
        load: impl FnOnce() -> Result<Loaded, Absent>,
    ) -> Option<Loaded> {
        self.parent.tell(&Event::Trying(format!("loading lib{name}")));
        let loaded = load();
        let mut entry =
            machine::Library { name: format!("lib{name}"), path: None, version: None, error: None };
        match &loaded {
            Ok(library) => match library.symbol(symbol) {
                Some(address) => {
                    entry.path = Some(os::file_of(address).unwrap_or_else(|| entry.name.clone()))
                }
                None => entry.error = Some(format!("the lib{name} that was found has no {symbol}")),
            },
            Err(Absent::Broken(why)) => entry.error = Some(why.clone()),
            Err(Absent::NotInstalled) => {}
        }
        let loaded = loaded.ok().filter(|_| entry.error.is_none());
        self.machine.libraries.push(entry);
        // One simulated library is enough to make the whole run no evidence about hardware.
        if let Some(driver) = &mut self.machine.driver
            && loaded.is_some_and(|library| library.kind() == DriverKind::Simulated)
        {
            driver.kind = DriverKind::Simulated;
        }
        self.report();
        loaded
    }

    fn load_cuda(&mut self, library: Library, symbol: &str) -> Option<Loaded> {
        self.load(libraries::name(library), symbol, || libraries::load(library))
    }

    fn note_version(
        &mut self,
        version: Option<String>,
        in_driver: fn(&mut Driver) -> &mut Option<String>,
    ) {
        if let Some(driver) = &mut self.machine.driver {
            in_driver(driver).clone_from(&version);
        }
        if let Some(library) = self.machine.libraries.last_mut() {
            library.version = version;
        }
        self.report();
    }

    fn call(&self, library: Loaded, name: &str, arguments: &[u64]) -> Option<(i32, Answer)> {
        self.parent.tell(&Event::Trying(name.into()));
        let mut answer = Answer::default();
        let address = answer.as_mut_ptr() as u64;
        let words: Vec<_> =
            arguments.iter().map(|word| if *word == ANSWER { address } else { *word }).collect();
        // SAFETY: each query writes at most 255 bytes, through the one pointer that it is given.
        let code = unsafe { Function::find(library, name).ok()?.call(&words) }?;
        Some((code, answer))
    }

    fn ask(&self, library: Loaded, name: &str, arguments: &[u64]) -> Option<Answer> {
        self.call(library, name, arguments).filter(|(code, _)| *code == 0).map(|(_, answer)| answer)
    }

    fn number(&self, library: Loaded, name: &str, arguments: &[u64]) -> Option<u64> {
        self.ask(library, name, arguments).map(|answer| answer[0])
    }

    fn driver(&mut self) {
        let Some(library) = self.load_cuda(Library::Driver, "cuInit") else { return };
        let (release, kernel_module) = match library.kind() {
            DriverKind::Real => installed_release(self.machine.libraries[0].path.as_deref()),
            DriverKind::Simulated => (None, None),
        };
        let kind = library.kind();
        self.machine.driver = Some(Driver {
            kind,
            version: None,
            release,
            kernel_module,
            runtime: None,
            cublas: None,
        });
        let version = self.number(library, "cuDriverGetVersion", &[ANSWER]).map(cuda_version);
        self.note_version(version, |driver| &mut driver.version);
        self.machine.init = self.call(library, "cuInit", &[0]).map(|(code, _)| code);
        if self.machine.init == Some(0) {
            let count = self.number(library, "cuDeviceGetCount", &[ANSWER]).unwrap_or(0);
            self.machine.devices =
                (0..count as u32).map(|index| self.device(library, index)).collect();
        }
        self.report();
    }

    fn device(&self, library: Loaded, index: u32) -> Device {
        let device =
            self.number(library, "cuDeviceGet", &[ANSWER, index.into()]).unwrap_or(index.into());
        let attribute = |which: CUdevice_attribute| {
            self.number(library, "cuDeviceGetAttribute", &[ANSWER, which as u64, device])
        };
        let flag = |which| attribute(which).map(|value| value != 0);
        let text = |name| {
            self.ask(library, name, &[ANSWER, 255, device]).and_then(|answer| c_text(&answer))
        };
        let capability = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
            .zip(attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
        Device {
            index,
            name: text("cuDeviceGetName").unwrap_or_else(|| "unknown".into()),
            uuid: self
                .ask(library, "cuDeviceGetUuid", &[ANSWER, device])
                .map(|answer| uuid(&answer)),
            pci_address: text("cuDeviceGetPCIBusId"),
            compute_capability: capability.map(|(major, minor)| format!("{major}.{minor}")),
            memory_bytes: self.number(library, "cuDeviceTotalMem", &[ANSWER, device]),
            watchdog: flag(CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT),
            pageable_access: flag(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS),
            mps: flag(CU_DEVICE_ATTRIBUTE_MPS_ENABLED),
        }
    }

    fn runtime(&mut self) {
        let Some(library) = self.load_cuda(Library::Runtime, "cudaRuntimeGetVersion") else {
            return;
        };
        let version = self.number(library, "cudaRuntimeGetVersion", &[ANSWER]).map(cuda_version);
        self.note_version(version, |driver| &mut driver.runtime);
    }

    fn cublas(&mut self) {
        let Some(library) = self.load_cuda(Library::Cublas, "cublasGetProperty") else { return };
        let part = |which| {
            self.number(library, "cublasGetProperty", &[which, ANSWER]).map(|n| n.to_string())
        };
        let version = (0..3).map(part).collect::<Option<Vec<_>>>().map(|parts| parts.join("."));
        self.note_version(version, |driver| &mut driver.cublas);
    }

    fn nvrtc(&mut self) {
        let loaded = self.load("nvrtc", "nvrtcVersion", libraries::load_nvrtc);
        if let (Some(_), Some(entry)) = (loaded, self.machine.libraries.last_mut()) {
            let (major, minor) = nvrtc::version();
            entry.version = Some(format!("{major}.{minor}"));
            self.report();
        }
    }
}

/// 13020 is "13.2".
fn cuda_version(number: u64) -> String {
    format!("{}.{}", number / 1000, number % 1000 / 10)
}

fn bytes(answer: &Answer) -> Vec<u8> {
    answer.iter().flat_map(|word| word.to_ne_bytes()).collect()
}

fn c_text(answer: &Answer) -> Option<String> {
    Some(CStr::from_bytes_until_nul(&bytes(answer)).ok()?.to_string_lossy().into_owned())
}

fn uuid(answer: &Answer) -> String {
    let hex: String = bytes(answer)[..16].iter().map(|byte| format!("{byte:02x}")).collect();
    format!("GPU-{}-{}-{}-{}-{}", &hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..])
}

/// The driver's release, and whether its kernel module is the open one.
fn installed_release(library: Option<&str>) -> (Option<String>, Option<String>) {
    let module = std::fs::read_to_string("/proc/driver/nvidia/version").ok();
    release_from(library, module.as_deref())
}

/// The library's own file name comes first: under cuda-compat it is newer than the module.
fn release_from(library: Option<&str>, module: Option<&str>) -> (Option<String>, Option<String>) {
    let is_release =
        |word: &&str| word.len() > 4 && word.chars().all(|c| c.is_ascii_digit() || c == '.');
    let module = module.and_then(|text| text.lines().next());
    let of_library = library.and_then(|path| path.rsplit_once(".so.")).map(|(_, suffix)| suffix);
    let of_module = module.and_then(|line| line.split_whitespace().find(is_release));
    let flavour =
        module.map(|line| if line.contains("Open Kernel Module") { "open" } else { "closed" });
    (of_library.filter(is_release).or(of_module).map(String::from), flavour.map(String::from))
}

#[cfg(test)]
mod tests {
    use super::release_from;

    fn some(release: &str, flavour: &str) -> (Option<String>, Option<String>) {
        (Some(release.into()), Some(flavour.into()))
    }

    #[test]
    fn the_release_comes_from_the_library_and_else_from_the_module() {
        let open = "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  570.86.15  Release Build\nGCC 12.2.0";
        let closed = "NVRM version: NVIDIA UNIX x86_64 Kernel Module  535.54.03  Tue Jun  6 22:20:39 UTC 2023";
        assert_eq!(
            release_from(Some("/lib/libcuda.so.595.45.04"), Some(open)),
            some("595.45.04", "open")
        );
        assert_eq!(
            release_from(Some("/lib/libcuda.so.1.1"), Some(closed)),
            some("535.54.03", "closed")
        );
        assert_eq!(release_from(Some("/usr/lib/wsl/lib/libcuda.so.1"), None), (None, None));
    }
}
