//! What a finding holds beside its words, and the simulator's own failure.

use crate::gpu::{LINE, ROUTE};
use crate::{FILL, Gpu, NON_BLOCKING, kernel};
use cufault_sim::status::Outcome;
use cufault_sim::{Api, Function, HostFunction, MemoryKind, Timing};
use cufault_trace::{Check, Finding, Kind, Role};
use std::sync::Arc;

fn sites(finding: &Finding) -> Vec<(&str, u64, Role)> {
    finding.sites.iter().map(|site| (&*site.file, site.line, site.role)).collect()
}

#[test]
fn a_finding_lists_every_line_that_it_names() {
    let gpu = Gpu::new();
    let store = gpu.kernel(&kernel(".file 1 \"k.cu\"", ".loc 1 7 0\n st.u32 [%rd0], 1;"), "k");
    LINE.set(10);
    let buffer = gpu.allocate(4 << 20).unwrap();
    LINE.set(11);
    gpu.ok(|cuda| cuda.free(buffer, MemoryKind::Device));
    LINE.set(12);
    assert_eq!(gpu.launch(store, [1, 1], 0, &[buffer, 0]), 0);
    LINE.set(13);
    assert_eq!(gpu.synchronize(), 700);

    let fault = &gpu.findings(Kind::Fault)[0];
    assert_eq!(fault.kernel.as_deref(), Some("k"));
    let named = [
        ("k.cu", 7, Role::Write),
        ("host.c", 10, Role::Allocation),
        ("host.c", 11, Role::Free),
        ("host.c", 12, Role::Launch),
    ];
    assert_eq!(sites(fault), named);
    assert_eq!(sites(&gpu.findings(Kind::Reported)[0]), [("host.c", 13, Role::Call)]);
}

#[test]
fn a_missing_barrier_is_a_race_with_both_its_lines() {
    for (between, races) in [("", 1), ("bar.sync 0;", 0)] {
        let gpu = Gpu::new();
        let reverse = format!(
            "mov.u32 %r2, tile; mad.lo.u32 %r3, %r0, 4, %r2; add.u32 %r4, %r0, 1;
            .loc 1 5 0\n st.shared.u32 [%r3], %r4; {between}
            sub.u32 %r3, 63, %r0; mad.lo.u32 %r3, %r3, 4, %r2;
            .loc 1 6 0\n ld.shared.u32 %r4, [%r3];"
        );
        let reverse =
            gpu.kernel(&kernel(".file 1 \"k.cu\"\n.shared .u32 tile[64];", &reverse), "k");
        assert_eq!(gpu.launch(reverse, [1, 64], 0, &[0, 0]), 0);
        assert_eq!(gpu.synchronize(), 0);
        let found = gpu.findings(Kind::Silent);
        assert_eq!(found.len(), races);
        if let Some(race) = found.first() {
            assert_eq!(race.check, Some(Check::Race));
            assert_eq!(sites(race), [("k.cu", 5, Role::Write), ("k.cu", 6, Role::Read)]);
        }
    }
}

#[test]
fn a_panic_in_a_call_is_an_internal_finding_and_fails_every_later_call() {
    let gpu = Gpu::new();
    assert_eq!(gpu.launch(gpu.kernel(FILL, "fill"), [1, 32], 0, &[gpu.upload(&[0; 32])]), 0);
    assert_eq!(gpu.status(|_| -> Outcome { panic!("a slip of {}", "ours".to_owned()) }), 999);
    gpu.assert_found(Kind::Internal, "the simulator failed in cuCall: a slip of ours");
    assert_eq!(gpu.synchronize(), 999);
    assert_eq!(
        gpu.call_as(Function::new("cublasCreate", Api::Blas), |cuda| cuda.create_blas()),
        Err(14)
    );
    assert_eq!(gpu.findings(Kind::Internal).len(), 1);
}

#[test]
fn a_panic_on_the_background_thread_ends_the_hosts_wait() {
    let gpu = Gpu::new();
    gpu.ok(|cuda| cuda.call_host(0, HostFunction::Plain(Arc::new(|| panic!("a slip")))));
    assert_eq!(gpu.synchronize(), 999);
    gpu.simulator.finish();
    gpu.assert_found(Kind::Internal, "a slip");
}

#[test]
fn a_loop_that_prints_uses_up_the_watchdogs_time_by_its_text() {
    let gpu = Gpu::with(&[("CUFAULT_SIM_WATCHDOG", "0.001")], cufault_sim::Options::default());
    let declarations = ".extern .func vprintf(.param .b64 format, .param .b64 values);
        .global .b8 format[4] = {37, 100, 10, 0};";
    let print = kernel(declarations, "again: call vprintf, (format, %rd0); bra again;");
    assert_eq!(gpu.launch(gpu.kernel(&print, "k"), [1, 32], 0, &[gpu.upload(&[7]), 0]), 0);
    assert_eq!(gpu.synchronize(), 702);
    // At two ops a pass, the warp would have printed 1,600,000 lines.
    let lines = gpu.host.stdout.lock().unwrap().len() / "7\n".len();
    assert!((100..10_000).contains(&lines), "{lines}");
}

#[test]
fn a_stream_race_in_a_helper_is_one_finding_whoever_calls_it() {
    // With no line known, nothing shows that two routes lead to one mistake.
    for (first_lines, findings) in [([10, 10, 10], 1), ([10, 20, 10], 2), ([0, 0, 0], 3)] {
        let gpu = Gpu::new();
        let streams = [NON_BLOCKING; 2].map(|flags| gpu.stream(flags));
        let buffer = gpu.allocate(4).unwrap();
        for (route, first_line) in first_lines.into_iter().enumerate() {
            ROUTE.set(route);
            for (line, stream) in [first_line, 2 * first_line].into_iter().zip(streams) {
                LINE.set(line);
                assert_eq!(gpu.clear(buffer, 4, Timing::InStream(stream)), 0);
            }
            assert_eq!(gpu.synchronize(), 0);
        }
        assert_eq!(gpu.findings(Kind::Silent).len(), findings, "{first_lines:?}");
    }
}
