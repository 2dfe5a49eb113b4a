//! Executes a plan's steps, and tells the parent of each call as it starts and as it ends.

use super::Parent;
use super::libraries::{self, Absent};
use super::table::{Function, constants};
use crate::catalogue::functions::Library;
use crate::catalogue::steps::{
    Action, Argument, Call, Data, HOST_FUNCTION, Launch, LaunchFunction, NULL, Operand, Plan, Role,
    STREAM_CALLBACK, Step, Values,
};
use crate::codes::NOT_READY;
use crate::harness::os;
use crate::harness::protocol::Event;
use crate::record::{Callbacks, Check, DriverKind, Mismatch};
use anyhow::{Context, Result, anyhow};
use std::collections::HashMap;
use std::ffi::c_void;
use std::sync::Mutex;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use std::time::{Duration, Instant};

const MAX_EXAMPLES: usize = 8;
const POLL_PAUSE: Duration = Duration::from_micros(50);
const CALLBACK_PATIENCE: Duration = Duration::from_secs(2);
/// After a fault the host function may never run, so every such case pays for this wait.
const HOST_FUNCTION_PATIENCE: Duration = Duration::from_millis(100);
/// A wild index aims at the middle of a reserved range of this size.
const RESERVED_BYTES: usize = 64 << 20;

const NOTHING_SEEN: Callbacks = Callbacks { status: None, host_function_ran: false };
static SEEN: Mutex<Callbacks> = Mutex::new(NOTHING_SEEN);

fn seen() -> std::sync::MutexGuard<'static, Callbacks> {
    SEEN.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

extern "C" fn on_stream(_stream: *mut c_void, status: i32, _data: *mut c_void) {
    seen().status = Some(status);
}

extern "C" fn on_host(_data: *mut c_void) {
    seen().host_function_ran = true;
}

fn wait_until(patience: Duration, done: impl Fn() -> bool) {
    let began = Instant::now();
    while !done() && began.elapsed() < patience {
        std::thread::sleep(POLL_PAUSE);
    }
}

pub(super) fn execute(plan: &Plan, parent: &Parent) -> Result<()> {
    let start = Instant::now();
    let functions = match find_functions(plan, parent) {
        Ok(functions) => functions,
        Err(missing) => {
            parent.tell(&Event::Missing(missing));
            return Ok(());
        }
    };
    let mut values: HashMap<_, _> = constants().collect();
    values.insert(NULL, 0);
    values.insert(STREAM_CALLBACK, on_stream as *const () as u64);
    values.insert(HOST_FUNCTION, on_host as *const () as u64);
    for (name, data) in &plan.data {
        values.insert(name, place(data)?);
    }
    let mut worker = Worker { parent, functions, values, start, last_code: None };
    let steps: Vec<_> = plan.steps.iter().enumerate().collect();
    for stretch in steps.chunk_by(|(_, a), (_, b)| a.other_thread == b.other_thread) {
        let go_on = if stretch[0].1.other_thread {
            let joined = std::thread::scope(|scope| scope.spawn(|| worker.run(stretch)).join());
            joined.map_err(|_| anyhow!("the second thread panicked"))??
        } else {
            worker.run(stretch)?
        };
        if !go_on {
            break;
        }
    }
    Ok(())
}

/// Finds every function before the first call, so that a case runs whole or not at all.
fn find_functions<'a>(
    plan: &'a Plan,
    parent: &Parent,
) -> Result<HashMap<&'a str, Function>, String> {
    let mut functions = HashMap::new();
    let mut loaded = Vec::new();
    for name in plan.steps.iter().filter_map(|step| step.action.function()) {
        let which = Library::of(name);
        let file = libraries::name(which);
        let known = loaded.iter().find(|(other, _)| *other == which).map(|(_, library)| *library);
        let library =
            known.map_or_else(|| libraries::load(which), Ok).map_err(|absent| match absent {
                Absent::NotInstalled => format!("lib{file} is not installed"),
                Absent::Broken(why) => format!("lib{file} does not load: {why}"),
            })?;
        loaded.extend(known.is_none().then_some((which, library)));
        let function = Function::find(library, name);
        functions.insert(name, function.map_err(|symbol| format!("lib{file} lacks {symbol}"))?);
    }
    if loaded.iter().any(|(_, library)| library.kind() == DriverKind::Simulated) {
        parent.tell(&Event::Simulated);
    }
    Ok(functions)
}

/// Puts data on pages of its own, for good: the device may touch them until the process ends.
fn place(data: &Data) -> Result<u64> {
    let words: Vec<u8>;
    let (bytes, size) = match data {
        Data::Zeroes(size) => (&[][..], *size),
        Data::Ptx(text) => (text.as_bytes(), text.len() + 1),
        Data::Cubin(bytes) => (&bytes[..], bytes.len()),
        Data::Values(values) => {
            words = values.words.iter().flat_map(|word| word.to_ne_bytes()).collect();
            (&words[..], words.len())
        }
    };
    let pages = os::zeroed_pages(size).context("cannot allocate host memory")?;
    pages[..bytes.len()].copy_from_slice(bytes);
    Ok(pages.as_mut_ptr() as u64)
}

/// The address of a copy that lasts. A worker makes too few calls for the leak to matter.
fn lasting<T>(values: Vec<T>) -> u64 {
    values.leak().as_mut_ptr() as u64
}

struct Worker<'a> {
    parent: &'a Parent,
    functions: HashMap<&'a str, Function>,
    /// Constants, host memory, and the variables that calls have set so far.
    values: HashMap<&'a str, u64>,
    start: Instant,
    /// `None` if the last call was left out.
    last_code: Option<i32>,
}

impl<'a> Worker<'a> {
    /// Returns false once a set-up call has failed.
    fn run(&mut self, steps: &[(usize, &'a Step)]) -> Result<bool> {
        for (index, step) in steps {
            self.step(*index, step)?;
            if step.role == Role::Setup && self.last_code.is_some_and(|code| code != 0) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn step(&mut self, index: usize, step: &'a Step) -> Result<()> {
        if step.action.function().is_none() {
            // A crash or a hang here must not be put down to the last call.
            self.parent.flush();
        }
        match &step.action {
            Action::Call(call) | Action::Poll(call) => {
                self.last_code = self.call(index, step, call)?
            }
            Action::Launch(launch) => {
                let words = self.launch_words(launch);
                self.last_code = words.map(|words| self.make(index, step, &words)).transpose()?;
            }
            Action::Copy { to, from, bytes } => {
                let to = self.value(to)? as *mut u8;
                let from = self.value(from)? as *const u8;
                // SAFETY: only built-in faults copy, between host memory of the size they name.
                unsafe { std::ptr::copy(from, to, *bytes) };
            }
            Action::ClearFlags => self.flags()?.iter().for_each(|flag| flag.store(0, SeqCst)),
            Action::OpenGate => {
                let [open, gave_up] = self.flags()?;
                let at_us = self.now_us();
                let timed_out = gave_up.load(SeqCst) != 0;
                open.store(1, SeqCst);
                self.parent.tell(&Event::GateOpened { at_us, timed_out });
            }
            Action::Check { what, got, right } if self.last_code == Some(0) => {
                self.parent.tell(&Event::Checked(compare(
                    what,
                    step.role,
                    self.value(got)?,
                    right,
                )));
            }
            Action::Check { .. } => {}
            Action::Aim { index, buffer } => {
                let target = os::reserve(RESERVED_BYTES)? + RESERVED_BYTES / 2;
                let distance = (target as u64).wrapping_sub(self.value(buffer)?).cast_signed();
                self.values.insert(index, (distance / 4).cast_unsigned());
            }
            Action::ForgetCallbacks => *seen() = NOTHING_SEEN,
            Action::AwaitCallback => {
                wait_until(CALLBACK_PATIENCE, || seen().status.is_some());
                wait_until(HOST_FUNCTION_PATIENCE, || seen().host_function_ran);
                self.parent.tell(&Event::Callbacks(*seen()));
            }
            Action::Fork => os::continue_in_child()?,
        }
        Ok(())
    }

    fn now_us(&self) -> u64 {
        self.start.elapsed().as_micros() as u64
    }

    fn value_if_set(&self, name: &str) -> Option<u64> {
        self.values.get(name).copied()
    }

    fn value(&self, name: &str) -> Result<u64> {
        self.value_if_set(name).with_context(|| format!("`{name}` was never set"))
    }

    /// The gate's "open" and "gave up".
    fn flags(&self) -> Result<&[AtomicI32; 2]> {
        // SAFETY: `flags` is 8 bytes from cuMemHostAlloc, which only the teardown frees.
        unsafe { (self.value("flags")? as *const [AtomicI32; 2]).as_ref() }
            .context("the gate's flags are null")
    }

    /// Makes a call, unless it reads a variable that was never set, and keeps what it gives back.
    fn call(&mut self, index: usize, step: &Step, call: &'a Call) -> Result<Option<i32>> {
        let word = |operand: &Operand| match operand {
            Operand::Number(number) => Some(number.cast_unsigned()),
            Operand::Name(name) => self.value_if_set(name),
            Operand::Address(name) => Some(lasting(vec![self.value_if_set(name).unwrap_or(0)])),
            Operand::Text(text) => Some(lasting([text.as_bytes(), b"\0"].concat())),
        };
        let Some(words) = call.operands.iter().map(word).collect::<Option<Vec<_>>>() else {
            return Ok(None);
        };
        let code = self.make(index, step, &words)?;
        for (operand, word) in call.operands.iter().zip(words) {
            if let (Operand::Address(name), 0) = (operand, code) {
                // SAFETY: this word is the address that `lasting` gave above.
                self.values.insert(name, unsafe { *(word as *const u64) });
            }
        }
        Ok(Some(code))
    }

    fn launch_words(&self, launch: &Launch) -> Option<Vec<u64>> {
        let pointer = |argument: &Argument| match argument {
            Argument::Name(name) => Some(lasting(vec![self.value_if_set(name)?])),
            Argument::Scalar(scalar) => Some(lasting(scalar.bytes.clone())),
        };
        let pointers = launch.arguments.iter().map(pointer).collect::<Option<Vec<_>>>()?;
        let parameters = if pointers.is_empty() { 0 } else { lasting(pointers) };
        let shared = launch.shape.shared.into();
        let stream = self.value_if_set(&launch.stream)?;
        let mut words = vec![self.value_if_set(&launch.kernel)?];
        words.extend(launch.shape.grid.into_iter().chain(launch.shape.block).map(u64::from));
        match launch.function {
            LaunchFunction::Driver => words.extend([shared, stream, parameters, 0]),
            LaunchFunction::Cooperative => words.extend([shared, stream, parameters]),
            LaunchFunction::Runtime => words.extend([parameters, shared, stream]),
        }
        Some(words)
    }

    fn make(&self, index: usize, step: &Step, words: &[u64]) -> Result<i32> {
        let name = step.action.function().unwrap_or_default();
        let function = self.functions.get(name).with_context(|| format!("{name} was not found"))?;
        let call = || {
            // SAFETY: plans are made by the catalogue, whose host pointers are the lasting memory
            // above, at the sizes that the steps name. The mistakes are in device addresses and handles.
            unsafe { function.call(words) }.with_context(|| format!("wrong arguments for {name}"))
        };
        self.parent.tell(&Event::Begin { step: index, at_us: self.now_us() });
        let polling = matches!(step.action, Action::Poll(_));
        let began = Instant::now();
        let mut code = call()?;
        let mut polls = 1;
        while polling && code == NOT_READY {
            std::thread::sleep(POLL_PAUSE);
            code = call()?;
            polls += 1;
        }
        let duration_us = began.elapsed().as_micros() as u64;
        os::flush_c_streams();
        self.parent.hold(&Event::End { code, duration_us, polls: polling.then_some(polls) });
        Ok(code)
    }
}

fn compare(what: &str, role: Role, address: u64, right: &Values) -> Check {
    // SAFETY: the plan made this host memory as large as `right`, and the copy into it has ended.
    let got = unsafe { std::slice::from_raw_parts(address as *const u32, right.words.len()) };
    let pairs = right.words.iter().zip(got).enumerate();
    let wrong = pairs.filter(|(_, (wanted, got))| !right.agree(**wanted, **got));
    let example = |(index, (wanted, got)): (usize, (&u32, &u32))| Mismatch {
        index,
        got: right.show(*got),
        right: right.show(*wanted),
    };
    Check {
        what: what.into(),
        role,
        values: got.len(),
        wrong: wrong.clone().count(),
        examples: wrong.take(MAX_EXAMPLES).map(example).collect(),
    }
}
