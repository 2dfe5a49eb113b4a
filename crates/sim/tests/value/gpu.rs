//! A simulator with a host that keeps all that it is given, and the calls that most tests make.

use cufault_sim::status::Outcome;
use cufault_sim::*;
use cufault_trace::{Finding, Kind};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

#[derive(Default)]
pub struct TestHost {
    variables: Vec<(String, String)>,
    pub findings: Mutex<Vec<Finding>>,
    pub stdout: Mutex<Vec<u8>>,
    pub spawned: AtomicU64,
    /// How many threads it claims to have besides the test's own.
    pub other_threads: AtomicU64,
}

impl Host for TestHost {
    fn variable(&self, name: &str) -> Option<String> {
        self.variables.iter().find(|(own, _)| own == name).map(|(_, value)| value.to_string())
    }

    fn write_stdout(&self, text: &[u8]) {
        self.stdout.lock().unwrap().extend(text);
    }

    fn write_stderr(&self, _: &str) {}

    fn report(&self, finding: Finding) {
        self.findings.lock().unwrap().push(finding);
    }

    /// A "stack" is the value of `LINE`, which is a line of `host.c`, and then that of `ROUTE`.
    fn call_stack(&self) -> Option<Arc<[usize]>> {
        Some([LINE.get(), ROUTE.get()].into())
    }

    fn locate(&self, stack: &[usize]) -> Option<SourceLine> {
        (stack[0] != 0).then(|| SourceLine { file: "host.c".into(), line: stack[0] as u64 })
    }

    fn current_thread(&self) -> u64 {
        static THREADS: AtomicU64 = AtomicU64::new(0);
        thread_local!(static NUMBER: u64 = THREADS.fetch_add(1, SeqCst));
        NUMBER.with(|number| *number)
    }

    fn thread_count(&self) -> usize {
        1 + self.other_threads.load(SeqCst) as usize
    }

    fn spawn(&self, work: Box<dyn FnOnce() + Send>) -> std::io::Result<()> {
        self.spawned.fetch_add(1, SeqCst);
        std::thread::Builder::new().spawn(work).map(drop)
    }
}

thread_local! {
    /// The line that this thread's calls are said to come from, or 0.
    pub static LINE: std::cell::Cell<usize> = const { std::cell::Cell::new(0) };
    /// Stands for the callers of the function that holds that line.
    pub static ROUTE: std::cell::Cell<usize> = const { std::cell::Cell::new(0) };
}

pub struct Gpu {
    pub simulator: Simulator,
    pub host: Arc<TestHost>,
}

impl Gpu {
    pub fn unstarted(variables: &[(&str, &str)], options: Options) -> Self {
        let variables =
            variables.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        let host = Arc::new(TestHost { variables, ..TestHost::default() });
        Self { simulator: Simulator::new(host.clone(), options), host }
    }

    pub fn with(variables: &[(&str, &str)], options: Options) -> Self {
        let gpu = Self::unstarted(variables, options);
        gpu.start();
        gpu
    }

    pub fn new() -> Self {
        Self::with(&[], Options::default())
    }

    pub fn seeded(seed: u64) -> Self {
        Self::with(&[("CUFAULT_SIM_SEED", &seed.to_string())], Options::default())
    }

    /// Starts the driver, and makes the first device's primary context current.
    pub fn start(&self) -> Handle {
        self.ok(|cuda| {
            cuda.start()?;
            let context = cuda.retain_primary(0)?;
            cuda.set_current(context).map(|()| context)
        })
    }

    /// What the body gives, or the status of its failure.
    pub fn call_as<T>(
        &self,
        function: Function,
        body: impl FnOnce(&mut Session) -> Outcome<T>,
    ) -> Result<T, i32> {
        let mut body = Some(body);
        let mut given = None;
        let status = self
            .simulator
            .call(function, &mut |cuda| body.take().unwrap()(cuda).map(|it| given = Some(it)));
        given.ok_or(status)
    }

    pub fn call<T>(&self, body: impl FnOnce(&mut Session) -> Outcome<T>) -> Result<T, i32> {
        self.call_as(Function::new("cuCall", Api::Driver), body)
    }

    pub fn status<T>(&self, body: impl FnOnce(&mut Session) -> Outcome<T>) -> i32 {
        self.call(body).err().unwrap_or(0)
    }

    pub fn runtime<T>(&self, body: impl FnOnce(&mut Session) -> Outcome<T>) -> i32 {
        self.call_as(Function::new("cudaCall", Api::Runtime), body).err().unwrap_or(0)
    }

    #[track_caller]
    pub fn ok<T>(&self, body: impl FnOnce(&mut Session) -> Outcome<T>) -> T {
        match self.call(body) {
            Ok(given) => given,
            Err(status) => panic!("{status}: {:#?}", self.host.findings.lock().unwrap()),
        }
    }

    pub fn stream(&self, flags: u32) -> Handle {
        self.ok(|cuda| cuda.create_stream(flags, 0))
    }

    pub fn event(&self) -> Handle {
        self.ok(|cuda| cuda.create_event(0))
    }

    pub fn synchronize(&self) -> i32 {
        self.status(|cuda| cuda.context().and_then(|context| cuda.synchronize_context(context)))
    }

    pub fn query(&self, stream: Handle) -> i32 {
        self.status(|cuda| cuda.await_stream(stream, Wait::Query))
    }

    #[track_caller]
    pub fn kernel(&self, ptx: &str, name: &str) -> Handle {
        let module = self.ok(|cuda| cuda.load_module(&Image::read(ptx.as_bytes())));
        self.ok(|cuda| cuda.module_function(module, name))
    }

    /// Each argument takes 8 bytes, or its parameter's low ones.
    pub fn launch(
        &self,
        kernel: Handle,
        [blocks, threads]: [u32; 2],
        stream: Handle,
        arguments: &[u64],
    ) -> i32 {
        let how = Configuration::new([blocks, 1, 1], [threads, 1, 1], 0, stream);
        let lay_out = |parameters: &[Parameter]| {
            let mut bytes = Vec::new();
            for (parameter, argument) in parameters.iter().zip(arguments) {
                bytes.resize(parameter.offset, 0);
                bytes.extend(&argument.to_le_bytes()[..parameter.bytes]);
            }
            Ok(bytes)
        };
        self.status(|cuda| cuda.launch(kernel, how, &lay_out))
    }

    pub fn allocate(&self, bytes: u64) -> Result<u64, i32> {
        self.call(|cuda| cuda.allocate(MemoryKind::Device, bytes))
    }

    pub fn clear(&self, address: u64, bytes: u64, timing: Timing) -> i32 {
        let zero = Pattern { value: 0, bytes: 1 };
        self.status(|cuda| cuda.fill(Side::device(address, 0), Extent::line(bytes), zero, timing))
    }

    pub fn write<T: Copy>(&self, address: u64, values: &[T], timing: Timing) -> i32 {
        let extent = Extent::line(size_of_val(values) as u64);
        // SAFETY: the slice is that long, and no test captures this copy.
        self.status(|cuda| unsafe {
            cuda.copy(Side::device(address, 0), host_side(values.as_ptr()), extent, timing)
        })
    }

    pub fn upload<T: Copy>(&self, values: &[T]) -> u64 {
        let buffer = self.allocate(size_of_val(values) as u64).unwrap();
        assert_eq!(self.write(buffer, values, Timing::Blocking), 0);
        buffer
    }

    /// `T` must be a number.
    pub fn read<T: Copy + Default>(&self, address: u64, count: usize) -> Result<Vec<T>, i32> {
        let mut values = vec![T::default(); count];
        let extent = Extent::line(size_of_val(&values[..]) as u64);
        let to = host_side(values.as_mut_ptr());
        // SAFETY: the vector is that long, and any bits are a number.
        self.call(|cuda| unsafe {
            cuda.copy(to, Side::device(address, 0), extent, Timing::Blocking)
        })?;
        Ok(values)
    }

    #[track_caller]
    pub fn download<T: Copy + Default>(&self, address: u64, count: usize) -> Vec<T> {
        self.read(address, count).unwrap()
    }

    /// Two words of mapped, pinned memory.
    pub fn pinned(&self) -> Pinned<'_> {
        let address = self.ok(|cuda| cuda.allocate_pinned(8, 2));
        // SAFETY: they are aligned, and the test frees them only by dropping the simulator.
        Pinned { address, words: unsafe { &*(address as *const _) } }
    }

    /// Holds up a stream until the gate is opened, or for a second.
    pub fn shut_gate(&self, stream: Handle) -> Pinned<'_> {
        let flags = self.pinned();
        let gate = self.kernel(include_str!("../../../../kernels/harness.ptx"), "gate");
        assert_eq!(self.launch(gate, [1, 1], stream, &[flags.address, 1_000_000_000]), 0);
        flags
    }

    pub fn findings(&self, kind: Kind) -> Vec<Finding> {
        self.host.findings.lock().unwrap().iter().filter(|it| it.kind == kind).cloned().collect()
    }

    #[track_caller]
    pub fn assert_found(&self, kind: Kind, words: &str) {
        let found: Vec<_> = self.findings(kind).iter().map(|it| it.prose(None, false)).collect();
        assert!(found.iter().any(|finding| finding.contains(words)), "{found:#?}");
    }
}

fn host_side<T>(values: *const T) -> Side {
    Side { address: values.expose_provenance() as u64, pitch: 0, is_device: Some(false) }
}

pub struct Pinned<'a> {
    pub address: u64,
    pub words: &'a [std::sync::atomic::AtomicU32; 2],
}

impl Pinned<'_> {
    /// Opens a gate. Returns whether it had timed out.
    pub fn open(&self) -> bool {
        self.words[0].store(1, SeqCst);
        self.words[1].load(SeqCst) == 1
    }
}
