//! What the checks cost in memory, and how time and memory grow with a program's size. Each figure
//! is of a process of its own, which is this one with `CUFAULT_BENCH_LOAD` set.

use crate::cuda::Cuda;
use crate::{PTX, made, ok};
use std::process::Command;
use std::time::Instant;

const VARIABLE: &str = "CUFAULT_BENCH_LOAD";
const NON_BLOCKING: u32 = 1;
/// Each with its smaller size.
const LOADS: [(&str, u64); 5] = [
    ("threads", 1 << 21),
    ("in-place", 1 << 21),
    ("launches", 10_000),
    ("streams", 1000),
    ("buffers", 4000),
];

fn peak_kib() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    line.split_whitespace().next().unwrap().parse().unwrap()
}

/// No load waits before its end, so with several streams the checks must keep all of it in mind.
fn make(load: &str, size: u64, cuda: &Cuda) {
    let kernel = cuda.kernel(PTX, "vector_add");
    let buffer = |floats: u64| {
        let buffer = made!(cuda.cuMemAlloc_v2(4 * floats));
        ok!(cuda.cuMemsetD32_v2(buffer, 1, floats));
        buffer
    };
    let add = |stream, [a, b, c]: [u64; 3], floats: u64| {
        let shape = [floats.div_ceil(256) as u32, 1, 256, 1];
        assert_eq!(cuda.launch(kernel, shape, stream, &[a, b, c, floats]), 0);
    };
    match load {
        "threads" => add(0, [size; 3].map(buffer), size),
        "in-place" => add(0, [buffer(size); 3], size),
        "buffers" => (0..size).for_each(|_| add(0, [buffer(256); 3], 256)),
        _ => {
            let [from, to] = [256, 256 * size].map(buffer);
            ok!(cuda.cuCtxSynchronize());
            let count = if load == "streams" { size } else { 2 };
            let streams: Vec<_> =
                (0..count).map(|_| made!(cuda.cuStreamCreate(NON_BLOCKING))).collect();
            for (nth, stream) in (0..size).zip(streams.iter().cycle()) {
                add(*stream, [from, from, to + 1024 * nth], 256);
            }
        }
    }
    ok!(cuda.cuCtxSynchronize());
}

/// Returns whether this process is one that makes a load.
pub fn serve() -> bool {
    let Ok(request) = std::env::var(VARIABLE) else { return false };
    let (load, size) = request.split_once(' ').unwrap();
    let cuda = Cuda::load();
    cuda.start();
    let kib_before = peak_kib();
    let start = Instant::now();
    make(load, size.parse().unwrap(), &cuda);
    println!("{} {}", start.elapsed().as_secs_f64() * 1e3, (peak_kib() - kib_before) / 1024.0);
    true
}

/// Milliseconds and MiB, the least of three runs.
fn cost(load: &str, size: u64, checks: &str) -> [f64; 2] {
    let once = |_| {
        let mut command = Command::new(std::env::current_exe().unwrap());
        let output = command
            .env(VARIABLE, format!("{load} {size}"))
            .env("CUFAULT_SIM_CHECK", checks)
            .output()
            .unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
        let printed = String::from_utf8(output.stdout).unwrap();
        let mut figures = printed.split_whitespace().map(|figure| figure.parse::<f64>().unwrap());
        [0; 2].map(|_| figures.next().unwrap())
    };
    (0..3).map(once).reduce(|a, b| [a[0].min(b[0]), a[1].min(b[1])]).unwrap()
}

pub fn print() {
    println!("{:10} {:>9} {:>20} {:>20}", "load", "size", "unchecked ms, MiB", "checked ms, MiB");
    for (load, size) in LOADS.into_iter().flat_map(|(load, size)| [(load, size), (load, 10 * size)])
    {
        let [[plain_ms, plain_mib], [ms, mib]] =
            ["none", "default"].map(|checks| cost(load, size, checks));
        println!("{load:10} {size:9} {plain_ms:12.1} {plain_mib:7.1} {ms:12.1} {mib:7.1}");
    }
}
