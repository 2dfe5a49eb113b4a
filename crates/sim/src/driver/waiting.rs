//! Waits and queries: the calls that let the devices run, and that publish a fault.

use super::queue::{Pass, Runner};
use super::{Driver, Handle, Session};
use crate::engine::{Crew, Stall};
use crate::findings::{Draft, text};
use crate::observer::{Observer, WorkId};
use crate::status::{Failure, NOT_READY, NOT_SUPPORTED, Outcome, describe};
use cufault_trace::{Kind, Role};
use std::time::Duration;

const MIN_SKIP_NS: u64 = 1000;
/// How long a wait sleeps at a time when only the host can end it.
const PAUSE: Duration = Duration::from_millis(1);
const PASSES_IN_A_QUERY: usize = 64;

type Condition<'a> = &'a dyn Fn(&Driver) -> bool;

#[derive(Clone, Copy, PartialEq)]
pub enum Wait {
    /// Until the work has finished.
    Synchronize,
    /// Only asks whether it has.
    Query,
}

/// Steps grow with the time waited, so any wait takes few, and overshoots by an eighth at most.
fn skip_ns(stall: Stall) -> u64 {
    let step = if stall.reads_clock { stall.age_ns / 8 } else { stall.age_ns };
    step.max(MIN_SKIP_NS)
}

impl Driver {
    /// A pass in which the host is not waiting. A kernel that watches memory is parked, and ages
    /// little; one that watches only the clock gets on with it.
    pub(super) fn idle_pass(&mut self, runner: Runner, is_enough: Condition) -> Pass {
        let pass = self.pass(runner, is_enough);
        if let Some(stall) = pass.stall.filter(|_| !pass.moved) {
            self.skip_time(if stall.reads_memory { MIN_SKIP_NS } else { skip_ns(stall) });
        }
        pass
    }

    /// A call tells the host that this work has finished.
    fn learn(&mut self, finished: &[WorkId]) {
        self.observers.host_waited(finished);
        self.observers.report(&self.memory, &mut self.outbox);
    }

    fn work_in(&self, context: Handle) -> Vec<WorkId> {
        let items = self.queue.items.iter();
        items.filter(|(_, item)| item.context == context).map(|(&id, _)| id).collect()
    }

    pub(super) fn has_finished(&self, ids: &[WorkId]) -> bool {
        !ids.iter().rev().any(|&id| self.queue.holds(id))
    }
}

impl Session<'_> {
    pub(super) fn run_until(&mut self, is_enough: Condition) {
        self.run_while(is_enough, |_| true);
    }

    /// `is_worth_waiting` is asked about each pass in which nothing moved.
    pub(super) fn run_while(
        &mut self,
        is_enough: Condition,
        is_worth_waiting: fn(Option<Stall>) -> bool,
    ) {
        while !is_enough(self) {
            let pass = self.pass(Runner::Host, is_enough);
            self.after_pass();
            match pass {
                _ if is_enough(self) => {}
                Pass { moved: true, .. } => self.let_others_in(),
                Pass { stall, .. } if !is_worth_waiting(stall) => return,
                // Another thread may yet write what the kernel waits for, so time keeps its pace.
                Pass { stall: Some(stall), .. }
                    if stall.reads_memory && self.has_other_threads() =>
                {
                    let pause = PAUSE.min(Duration::from_nanos(skip_ns(stall)));
                    self.pause(pause);
                    self.skip_time(pause.as_nanos() as u64);
                }
                Pass { stall: Some(stall), .. } => self.skip_time(skip_ns(stall)),
                Pass { stall: None, .. } => self.pause(PAUSE),
            }
        }
    }

    /// Shows how far a long kernel has got, and starts the threads that it has asked for.
    pub(super) fn after_pass(&mut self) {
        let host = &self.shared.host;
        host.show_progress(self.queue.progress());
        if let Some(size) = self.crew.take_demand(&**host) {
            // Starting a thread may take the loader's lock.
            self.crew = self.unlocked(|| Crew::start(size, &**host));
        }
    }

    /// With a seed, the devices may get on with their work before any call, which then learns of
    /// a fault as it might on a GPU.
    pub(super) fn perhaps_run_first(&mut self, device: usize) {
        if std::mem::take(&mut self.may_run_first)
            && self.captures.is_empty()
            && self.scheduler.runs_before_call()
        {
            self.run_for_a_while(&|driver| driver.queue.items.is_empty());
            let fault = self.devices[device].fault.as_ref();
            if fault.is_some_and(|fault| !self.queue.holds(fault.work)) {
                // The caller returns the fault.
                let _ = self.publish(device, WorkId::MAX);
            }
        }
    }

    fn has_other_threads(&self) -> bool {
        let own_threads = usize::from(self.background.is_started) + self.crew.size;
        self.queue.items.values().any(|item| item.is_with_host)
            || self.shared.host.thread_count() > 1 + own_threads
    }

    /// Gives the host what the device has to tell about the work up to `newest`.
    fn publish(&mut self, device: usize, newest: WorkId) -> Outcome {
        self.flush_output(device);
        let fault = self.devices[device].fault.as_ref();
        if let Some(fault) = fault.filter(|it| !it.is_published && it.first_lost <= newest) {
            let status = describe(fault.code);
            let culprit = &fault.culprit;
            let learns = match fault.code {
                NOT_SUPPORTED => format!(" returns {status} for {culprit}, which a GPU would not"),
                _ => format!(" is the first call to learn of {status}, from {culprit}"),
            };
            let finding = Draft::new(Kind::Reported, text![self.call().text(Role::Call), learns])
                .note("every later call on this device fails too, until the process ends");
            let Driver { devices, outbox, .. } = &mut **self;
            devices[device].output.flush_assertions(outbox);
            devices[device].fault.iter_mut().for_each(|fault| fault.is_published = true);
            outbox.report(finding);
        }
        self.check_health(device)
    }

    pub(super) fn wait_for(&mut self, device: usize, ids: &[WorkId], wait: Wait) -> Outcome {
        let has_finished = |driver: &Driver| driver.has_finished(ids);
        match wait {
            Wait::Synchronize => self.block_on(ids),
            Wait::Query => self.run_for_a_while(&has_finished),
        }
        let newest = ids.iter().copied().max().unwrap_or(0);
        if has_finished(self) {
            self.learn(ids);
            return self.publish(device, newest);
        }
        let fault = self.devices[device].fault.as_ref();
        let is_fault_ahead = fault.is_some_and(|fault| self.queue.holds(fault.work));
        self.publish(device, if is_fault_ahead { 0 } else { newest })?;
        Err(Failure::Plain(NOT_READY))
    }

    /// Waits for work that the caller will then `learn` of.
    fn block_on(&mut self, ids: &[WorkId]) {
        if let Some(&newest) = ids.iter().max().filter(|id| self.queue.holds(**id))
            && self.observers.streams.is_some()
            && !self.has_other_threads()
            && let Some(streams) = &mut self.observers.streams
        {
            streams.host_waits_for(newest);
        }
        self.run_until(&|driver| driver.has_finished(ids));
    }

    fn run_for_a_while(&mut self, is_enough: Condition) {
        for _ in 0..PASSES_IN_A_QUERY {
            if is_enough(self) || !self.idle_pass(Runner::Host, is_enough).moved {
                break;
            }
            self.after_pass();
        }
    }

    pub fn synchronize_context(&mut self, context: Handle) -> Outcome {
        let device = self.device_of(context)?;
        self.check_health(device)?;
        self.forbid_in_capture()?;
        let ids = self.work_in(context);
        self.block_on(&ids);
        let newest = self.newest_work_of_each_stream(context);
        self.learn(&newest);
        self.publish(device, WorkId::MAX)
    }

    /// Waits for a context's work, and keeps any fault to itself.
    pub(super) fn finish_quietly(&mut self, context: Handle) {
        let ids = self.work_in(context);
        self.run_until(&|driver| driver.has_finished(&ids));
    }

    /// Runs a context's work, as a call does that may wait for running kernels on a GPU. It need
    /// not, so it gives up on work that only the host can release.
    pub(super) fn implicit_sync(&mut self, context: Handle) {
        let ids = self.work_in(context);
        let ends_in_time = |stall: Option<Stall>| stall.is_some_and(|it| it.reads_clock);
        self.run_while(&|driver| driver.has_finished(&ids), ends_in_time);
    }
}
