//! When work runs, and which call learns of a fault.

use crate::{FILL, Gpu, NON_BLOCKING, kernel};
use cufault_sim::{HostFunction, MemoryKind, Options, Timing, Wait};
use cufault_trace::Kind;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock};

#[test]
fn a_parked_stream_is_not_ready_and_another_runs_past_it() {
    let gpu = Gpu::new();
    let fill = gpu.kernel(FILL, "fill");
    let out = gpu.upload(&[0; 32]);
    let [parked, free] = [NON_BLOCKING; 2].map(|flags| gpu.stream(flags));
    let gate = gpu.shut_gate(parked);
    assert_eq!(gpu.launch(fill, [1, 32], free, &[out]), 0);
    gpu.ok(|cuda| cuda.await_stream(free, Wait::Synchronize));
    assert_eq!(gpu.download::<i32>(out, 3), [1, 3, 5]);
    (0..1000).for_each(|_| assert_eq!(gpu.query(parked), 600));
    assert!(!gate.open());
    assert_eq!(gpu.query(parked), 0);
}

#[test]
fn calls_that_may_block_on_a_gpu_time_a_gate_out() {
    let gpu = Gpu::new();
    let stream = gpu.stream(0);
    let out = gpu.upload(&[0; 32]);
    let calls: [(&str, &dyn Fn()); 4] = [
        ("a copy in the null stream", &|| drop(gpu.download::<i32>(out, 1))),
        ("a load", &|| _ = gpu.kernel(FILL, "fill")),
        ("a new stream", &|| _ = gpu.stream(0)),
        ("a free", &|| gpu.ok(|cuda| cuda.free(out, MemoryKind::Device))),
    ];
    for (name, call) in calls {
        let gate = gpu.shut_gate(stream);
        call();
        assert!(gate.open(), "{name}");
    }
}

#[test]
fn only_a_wait_for_the_faulty_work_publishes_its_fault() {
    let gpu = Gpu::new();
    let fill = gpu.kernel(FILL, "fill");
    let out = gpu.upload(&[0; 32]);
    let before = gpu.event();
    let await_before = || gpu.status(|cuda| cuda.await_event(before, Wait::Synchronize));
    gpu.ok(|cuda| cuda.record_event(before, 0));
    assert_eq!(gpu.launch(fill, [1, 32], 0, &[0]), 0);
    // The load runs the kernel, and still the host is not told.
    gpu.kernel(FILL, "fill");
    gpu.assert_found(Kind::Fault, "null pointer");
    assert_eq!(await_before(), 0);
    assert_eq!(gpu.launch(fill, [1, 32], 0, &[out]), 0);
    assert_eq!(gpu.findings(Kind::Reported).len(), 0);
    assert_eq!(gpu.query(0), 700);
    assert_eq!(gpu.findings(Kind::Reported).len(), 1);
    assert_eq!(gpu.launch(fill, [1, 32], 0, &[out]), 700);
    assert_eq!(await_before(), 700);
}

#[test]
fn an_event_orders_two_streams() {
    let gpu = Gpu::new();
    let [first, second] = [NON_BLOCKING; 2].map(|flags| gpu.stream(flags));
    let [start, end] = [(); 2].map(|()| gpu.event());
    let elapsed = || gpu.call(|cuda| cuda.elapsed(start, end));
    assert_eq!(elapsed(), Err(400));
    gpu.ok(|cuda| cuda.record_event(start, first));
    let gate = gpu.shut_gate(first);
    gpu.ok(|cuda| cuda.record_event(end, first));
    gpu.ok(|cuda| cuda.follow_event(second, end));
    assert_eq!(gpu.query(second), 600);
    assert_eq!(elapsed(), Err(600));
    gpu.ok(|cuda| cuda.await_stream(second, Wait::Synchronize));
    assert!(gate.open());
    assert!((1000.0..1200.0).contains(&elapsed().unwrap()), "{:?}", elapsed());
    gpu.ok(|cuda| cuda.destroy_stream(second));
    assert_eq!(gpu.query(second), 400);
}

#[test]
fn a_host_function_may_not_call_cuda() {
    let gpu = Arc::new(Gpu::new());
    let status = Arc::new(OnceLock::new());
    let synchronise = {
        let gpu = Arc::downgrade(&gpu);
        let status = Arc::clone(&status);
        move || status.set(gpu.upgrade().unwrap().synchronize()).unwrap()
    };
    gpu.ok(|cuda| cuda.call_host(0, HostFunction::Plain(Arc::new(synchronise))));
    assert_eq!(gpu.synchronize(), 0);
    assert_eq!(status.get(), Some(&800));
}

#[test]
fn the_watchdog_can_be_given_longer() {
    let gpu = Gpu::with(&[("CUFAULT_SIM_WATCHDOG", "30")], Options::default());
    let busy = gpu.kernel(include_str!("../../../../kernels/busy.ptx"), "busy");
    let done = gpu.upload(&[0]);
    for (seconds, code) in [(20, 0), (40, 702)] {
        assert_eq!(gpu.launch(busy, [1, 1], 0, &[done, seconds * 1_000_000_000]), 0);
        assert_eq!(gpu.synchronize(), code);
    }
    gpu.assert_found(Kind::Endless, "after 30 s");
}

#[test]
fn the_watchdog_counts_each_blocks_own_time() {
    // A pass takes 40 ns of the 1,000,000 allowed. Its atomic makes it look like a wait.
    let count = "again: red.max.u32 [%rd0], 1; sub.u64 %rd1, %rd1, 1; setp.ne.u64 %p0, %rd1, 0; @%p0 bra again;";
    for (blocks, passes, code) in [(1, 20_000, 0), (6, 20_000, 0), (6, 30_000, 702)] {
        let gpu = Gpu::with(&[("CUFAULT_SIM_WATCHDOG", "0.001")], Options::default());
        let word = gpu.upload(&[0]);
        assert_eq!(
            gpu.launch(gpu.kernel(&kernel("", count), "k"), [blocks, 1], 0, &[word, passes]),
            0
        );
        assert_eq!(gpu.synchronize(), code, "{blocks} blocks of {passes} passes");
    }
}

#[test]
fn a_race_is_found_with_work_that_another_thread_submits_during_a_wait() {
    let gpu = Gpu::with(&[("CUFAULT_SIM_WATCHDOG", "1000000")], Default::default());
    gpu.host.other_threads.store(2, SeqCst);
    let context = gpu.start();
    let [waited, other] = [NON_BLOCKING; 2].map(|flags| gpu.stream(flags));
    let [has_read, may_end] = [gpu.pinned(), gpu.pinned()];
    let buffer = gpu.upload(&[1u32]);
    let read = gpu.kernel(&kernel("", "ld.u32 %r2, [%rd0]; st.u32 [%rd1], %r2;"), "k");
    let spin = "again: ld.volatile.u32 %r2, [%rd0]; setp.eq.u32 %p0, %r2, 0; @%p0 bra again;";
    let hold = gpu.kernel(&kernel("", spin), "k");
    assert_eq!(gpu.synchronize(), 0);

    assert_eq!(gpu.launch(read, [1, 1], waited, &[buffer, has_read.address]), 0);
    assert_eq!(gpu.launch(hold, [1, 1], waited, &[may_end.address, 0]), 0);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            gpu.ok(|cuda| cuda.set_current(context));
            while has_read.words[0].load(SeqCst) == 0 {
                std::thread::yield_now();
            }
            assert_eq!(gpu.clear(buffer, 4, Timing::InStream(other)), 0);
            may_end.open();
        });
        gpu.ok(|cuda| cuda.await_stream(waited, Wait::Synchronize));
    });
    assert_eq!(gpu.synchronize(), 0);
    gpu.assert_found(Kind::Silent, "a racing write");
}
