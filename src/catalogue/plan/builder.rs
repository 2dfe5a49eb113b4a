//! Collects steps, and holds the stretches that every case shares.

use super::Devices;
use crate::catalogue::file::embedded_text;
use crate::catalogue::functions::{Function, RETAIN};
use crate::catalogue::steps::Role::{Gate, Probe, Setup, Teardown};
use crate::catalogue::steps::{
    Action, Argument, Call, Data, Launch, LaunchFunction, Operand, Plan, Role, Scalar, Shape, Step,
    Values,
};
use anyhow::Result;
use std::collections::BTreeSet;

/// The gate gives up after this long, so that it can never hang a GPU.
const GATE_LIMIT_NS: u64 = 1_000_000_000;
const HEALTHY_THREADS: u32 = 32;
pub(super) const HEALTHY_BYTES: u32 = 4 * HEALTHY_THREADS;

pub(super) struct Builder {
    plan: Plan,
    pub devices: Devices,
    /// The calls that free what is still held, oldest first, each with the variable that it frees.
    held: Vec<(String, String)>,
    /// Freed at the very end of the set-up, so that nothing later maps their addresses again.
    pub free_last: BTreeSet<String>,
    pub other_thread: bool,
}

impl Builder {
    pub fn new(devices: Devices) -> Self {
        Self {
            plan: Plan::default(),
            devices,
            held: Vec::new(),
            free_last: BTreeSet::new(),
            other_thread: false,
        }
    }

    pub fn finish(self) -> Result<Plan> {
        super::names::check(&self.plan)?;
        Ok(self.plan)
    }

    pub fn set_variable(&mut self, name: &str, value: &str) {
        self.plan.environment.push((name.into(), value.into()));
    }

    /// Adds host memory, unless the name is taken. Returns whether it was new.
    pub fn data(&mut self, name: &str, data: Data) -> bool {
        let new = self.plan.data.iter().all(|(other, _)| other != name);
        if new {
            self.plan.data.push((name.into(), data));
        }
        new
    }

    pub fn step(&mut self, role: Role, action: Action) {
        if let Action::Call(call) = &action {
            self.track(call);
        }
        self.plan.steps.push(Step { role, action, other_thread: self.other_thread });
    }

    pub fn call(&mut self, role: Role, text: &str) -> Result<()> {
        self.step(role, Action::Call(Call::parse(text)?));
        Ok(())
    }

    pub fn poll(&mut self, role: Role) -> Result<()> {
        self.step(role, Action::Poll(Call::parse("cuStreamQuery(stream)")?));
        Ok(())
    }

    /// Notes what a call makes or frees.
    fn track(&mut self, call: &Call) {
        if self.held.iter().any(|(_, undo)| undo.starts_with(&call.function)) {
            let text = Action::Call(call.clone()).to_string();
            self.held.retain(|(_, undo)| *undo != text);
        }
        let Some(undo) = Function::named(&call.function).and_then(|row| row.undo) else { return };
        for operand in &call.operands {
            if let Operand::Address(made) = operand {
                // A primary context is released through its device.
                let device = call.operands.last().filter(|_| call.function == RETAIN);
                let what = device.map_or_else(|| made.clone(), Operand::to_string);
                self.held.push((made.clone(), format!("{undo}({what})")));
            }
        }
    }

    /// Keeps a call for the teardown.
    pub fn defer(&mut self, undo: &Action) {
        self.held.push((String::new(), undo.to_string()));
    }

    pub fn holds(&self, variable: &str) -> bool {
        self.held.iter().any(|(held, _)| held == variable)
    }

    /// After a reset, the handles made before it must not be used, not even to free them.
    pub fn forget_everything(&mut self) {
        self.held.clear();
    }

    /// Starts CUDA, and proves the device healthy with a launch whose output is checked.
    pub fn start(&mut self) -> Result<()> {
        let first = self.plan.steps.is_empty();
        self.data("harness_ptx", Data::Ptx(embedded_text("harness.ptx")?));
        self.call(Setup, "cuInit(0)")?;
        self.call(Setup, &format!("cuDeviceGet(&device, {})", self.devices.main))?;
        self.call(Setup, "cuDevicePrimaryCtxRetain(&context, device)")?;
        self.call(Setup, "cuCtxSetCurrent(context)")?;
        self.call(Setup, "cuModuleLoadData(&harness, harness_ptx)")?;
        self.call(Setup, "cuModuleGetFunction(&healthy, harness, \"healthy\")")?;
        // A blocking stream, so that a plain copy waits for it, as in most programs.
        self.call(Setup, "cuStreamCreate(&stream, CU_STREAM_DEFAULT)")?;
        self.call(Setup, &format!("cuMemAlloc(&healthy_out, {HEALTHY_BYTES})"))?;
        self.prove_healthy(Setup, 100)?;
        if first {
            self.plan.health_steps = self.plan.steps.len();
        }
        Ok(())
    }

    /// Starts the runtime, which takes the same primary context.
    pub fn start_runtime(&mut self) -> Result<()> {
        self.call(Setup, &format!("cudaSetDevice({})", self.devices.main))?;
        self.call(Setup, "cudaFree(NULL)")
    }

    /// Makes `other_context`, on the second device.
    pub fn start_other_device(&mut self) -> Result<()> {
        if self.holds("other_context") {
            return Ok(());
        }
        self.call(Setup, &format!("cuDeviceGet(&other_device, {})", self.devices.other))?;
        self.call(Setup, "cuDevicePrimaryCtxRetain(&other_context, other_device)")
    }

    pub fn healthy_launch(stream: &str, first: i32) -> Launch {
        Launch {
            function: LaunchFunction::Driver,
            kernel: "healthy".into(),
            name: "healthy".into(),
            shape: Shape { grid: [1; 3], block: [HEALTHY_THREADS, 1, 1], shared: 0 },
            stream: stream.into(),
            arguments: vec![
                Argument::Name("healthy_out".into()),
                Argument::Scalar(Scalar::int(first)),
            ],
        }
    }

    fn prove_healthy(&mut self, role: Role, first: i32) -> Result<()> {
        self.step(role, Action::Launch(Self::healthy_launch("stream", first)));
        let right = Values::ints((first..).take(HEALTHY_THREADS as usize));
        self.check(role, "the healthy kernel's output", "healthy_out", right)
    }

    /// Copies a device buffer back, which waits for the blocking stream, and compares it.
    pub fn check(&mut self, role: Role, what: &str, buffer: &str, right: Values) -> Result<()> {
        let got = format!("got_{buffer}");
        self.data(&got, Data::Zeroes(right.bytes()));
        self.call(role, &format!("cuMemcpyDtoH({got}, {buffer}, {})", right.bytes()))?;
        self.step(role, Action::Check { what: what.into(), got, right });
        Ok(())
    }

    /// Makes the gate's flags, which the device reads in place, and loads its kernel.
    pub fn prepare_gate(&mut self) -> Result<()> {
        self.call(Setup, "cuModuleGetFunction(&gate, harness, \"gate\")")?;
        self.call(Setup, "cuMemHostAlloc(&flags, 8, CU_MEMHOSTALLOC_DEVICEMAP)")?;
        self.step(Setup, Action::ClearFlags);
        self.call(Setup, "cuMemHostGetDevicePointer(&mapped_flags, flags, 0)")
    }

    /// Ends the set-up and, if `stream` is given, shuts the gate in it.
    pub fn end_setup(&mut self, gated: Option<&str>) -> Result<()> {
        while let Some(buffer) = self.free_last.pop_first() {
            self.call(Setup, &format!("cuMemFree({buffer})"))?;
        }
        self.call(Setup, "cuCtxSynchronize()")?;
        let Some(stream) = gated else { return Ok(()) };
        let limit = Scalar::new("unsigned long long", GATE_LIMIT_NS, &GATE_LIMIT_NS.to_le_bytes());
        let gate = Launch {
            function: LaunchFunction::Driver,
            kernel: "gate".into(),
            name: "gate".into(),
            shape: Shape { grid: [1; 3], block: [1; 3], shared: 0 },
            stream: stream.into(),
            arguments: vec![Argument::Name("mapped_flags".into()), Argument::Scalar(limit)],
        };
        self.step(Gate, Action::Launch(gate));
        Ok(())
    }

    /// Sees "not ready", which shows that the guilty kernel has not run, and lets it run.
    pub fn open_gate(&mut self) -> Result<()> {
        self.call(Gate, "cuStreamQuery(stream)")?;
        self.step(Gate, Action::OpenGate);
        Ok(())
    }

    pub fn probe(&mut self) -> Result<()> {
        self.call(Probe, "cuCtxSynchronize()")?;
        self.call(Probe, "cuMemAlloc(&spare, 256)")?;
        self.prove_healthy(Probe, 200)
    }

    pub fn tear_down(&mut self) -> Result<()> {
        while let Some((_, undo)) = self.held.pop() {
            self.call(Teardown, &undo)?;
        }
        Ok(())
    }
}
