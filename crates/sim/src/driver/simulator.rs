//! The simulator as its host holds it: the lock, and the way in for every call.

use super::Driver;
use super::session::{Api, Function, Session};
use crate::checks::Observers;
use crate::checks::host_race::Touch;
use crate::findings::{Message, Sender};
use crate::host::{Host, Options};
use crate::observer::AccessKind;
use crate::status::{Failure, NOT_INITIALIZED, Outcome, noted};
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// A driver with its devices. Any number of threads may call it.
pub struct Simulator(Arc<Shared>);

/// What the program's threads share with the background thread.
pub(super) struct Shared {
    pub host: Arc<dyn Host>,
    driver: Mutex<Driver>,
    /// How many threads want the driver's lock.
    contenders: AtomicUsize,
    /// Counts the host functions that have become due or have returned.
    changes: Mutex<u64>,
    changed: Condvar,
    /// Filled under the driver's lock, so in the order of the events.
    unsent: Mutex<VecDeque<Message>>,
    /// Held while those are sent, so that a thread goes on only once its own have been.
    sending: Mutex<Sender>,
    pub is_dropped: AtomicBool,
}

/// A panic is caught and reported where it happens, so poison says nothing new.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Simulator {
    pub fn new(host: Arc<dyn Host>, options: Options) -> Self {
        let driver = Driver {
            has_fast_paths: options.has_fast_paths,
            observers: Observers { others: options.observers, ..Observers::default() },
            ..Driver::default()
        };
        Self(Arc::new(Shared {
            host,
            driver: Mutex::new(driver),
            contenders: AtomicUsize::new(0),
            changes: Mutex::new(0),
            changed: Condvar::new(),
            unsent: Mutex::default(),
            sending: Mutex::default(),
            is_dropped: AtomicBool::new(false),
        }))
    }

    /// One for the child of a process that had started CUDA. It refuses every call.
    pub fn after_fork(host: Arc<dyn Host>) -> Self {
        let simulator = Self::new(host, Options::default());
        let why = noted(
            "CUDA was started before this process was forked",
            "start CUDA only after the fork, or start the child with exec",
        );
        simulator.0.lock().refusal = Some(Failure::Refused(NOT_INITIALIZED, why));
        simulator
    }

    /// Runs the body of one call, and gives the status that the call returns.
    pub fn call(&self, function: Function, body: &mut dyn FnMut(&mut Session) -> Outcome) -> i32 {
        Session::new(&self.0, function).run(body)
    }

    /// `cudaGetLastError`, which also clears the calling thread's slot.
    pub fn take_last_error(&self) -> i32 {
        self.own_session().take_last_error()
    }

    /// `cudaPeekAtLastError`.
    pub fn last_error(&self) -> i32 {
        self.own_session().last_error()
    }

    /// The program is ending. This runs what it left behind, and tells what it missed.
    pub fn finish(&self) {
        let _ = self.own_session().catching_panics(&mut |session| {
            session.report_unreported();
            Ok(())
        });
    }

    /// The program's own destructors have run, so it will free nothing more.
    pub fn report_leaks(&self) {
        self.own_session().report_leaks(|_| true, "by the end of the program");
    }

    /// The program has touched a page that the host was asked to protect, or a device's address.
    /// The page can be used when this returns.
    pub fn host_touched(&self, address: u64, kind: AccessKind) {
        let mut session = Session::new(&self.0, Function::new("the host", Api::Driver));
        let _ = session.catching_panics(&mut |session| {
            session.host_touched(Touch { address, kind });
            Ok(())
        });
    }

    fn own_session(&self) -> Session<'_> {
        Session::new(&self.0, Function::new("exit", Api::Driver))
    }
}

impl Drop for Simulator {
    fn drop(&mut self) {
        self.0.is_dropped.store(true, SeqCst);
        self.0.signal_change();
    }
}

impl Shared {
    pub fn lock(&self) -> MutexGuard<'_, Driver> {
        self.contenders.fetch_add(1, SeqCst);
        let driver = lock(&self.driver);
        self.contenders.fetch_sub(1, SeqCst);
        driver
    }

    pub fn is_contended(&self) -> bool {
        self.contenders.load(SeqCst) > 0
    }

    /// Lets go of the lock, and only then runs the host's code to empty the outbox.
    pub fn unlock(&self, mut driver: MutexGuard<'_, Driver>) {
        if std::mem::take(&mut driver.background.has_news) {
            self.signal_change();
        }
        if driver.outbox.is_empty() {
            return;
        }
        let stdout = std::mem::take(&mut driver.outbox.stdout);
        lock(&self.unsent).extend(driver.outbox.messages.drain(..));
        drop(driver);
        if !stdout.is_empty() {
            self.host.write_stdout(&stdout);
        }
        self.send_messages();
    }

    pub fn send_messages(&self) {
        let mut sender = lock(&self.sending);
        let next = || lock(&self.unsent).pop_front();
        while let Some(message) = next() {
            sender.send(message, &*self.host);
        }
    }

    fn signal_change(&self) {
        *lock(&self.changes) += 1;
        self.changed.notify_all();
    }

    pub fn changes(&self) -> u64 {
        *lock(&self.changes)
    }

    /// Sleeps until there has been a change since `seen`, or for this long.
    pub fn await_change(&self, seen: u64, longest: Duration) {
        drop(self.changed.wait_timeout_while(lock(&self.changes), longest, |now| *now == seen));
    }
}
