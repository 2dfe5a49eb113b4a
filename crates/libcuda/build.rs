//! Builds this same package as each of its two shared libraries, for embedding.

use std::error::Error;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// nvcc's programs ask for these versions of their symbols, and the loader warns where a library
/// has none.
const SYMBOL_VERSIONS: &str = "
    libcudart.so.11.0 {}; libcudart.so.12 {}; libcudart.so.13 {};
    libcublas.so.11 {}; libcublas.so.12 {}; libcublas.so.13 {};";

/// As NVIDIA's driver, so that the loader takes it for that once it is preloaded. An RPATH, unlike a
/// RUNPATH, comes before the program's own.
const FORWARDER_LINKING: &str =
    "-Clink-arg=-Wl,-soname,libcuda.so.1,--disable-new-dtags,-rpath,$ORIGIN";

fn main() -> Result<()> {
    if env::var_os("CARGO_FEATURE_WATCH").is_some() {
        println!("cargo::rerun-if-changed=build.rs");
        return Ok(());
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let nested = out.join("nested");
    let simulator = library("CUFAULT_PREBUILT_LIBRARY", || build_simulator(&nested))?;
    let forwarder = library("CUFAULT_PREBUILT_FORWARDER", || build_forwarder(&nested))?;
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one((&simulator, &forwarder));
    println!("cargo::rustc-env=LIBRARY_HASH={hash:016x}");
    fs::write(out.join("libcufault_sim.so"), simulator)?;
    Ok(fs::write(out.join("libcufault_forwarder.so"), forwarder)?)
}

/// The variable `prebuilt` may name a library to embed as it is.
fn library(prebuilt: &str, build: impl FnOnce() -> Result<Vec<u8>>) -> Result<Vec<u8>> {
    println!("cargo::rerun-if-env-changed={prebuilt}");
    if env::var("CARGO_CFG_TARGET_OS")? != "linux" {
        Ok(Vec::new())
    } else if let Ok(path) = env::var(prebuilt) {
        println!("cargo::rerun-if-changed={path}");
        Ok(fs::read(&path).map_err(|error| format!("{prebuilt} names {path}: {error}"))?)
    } else {
        build()
    }
}

fn build_simulator(folder: &Path) -> Result<Vec<u8>> {
    fs::create_dir_all(folder)?;
    let script = folder.join("versions");
    fs::write(&script, SYMBOL_VERSIONS)?;
    let cargo = || -> Result<Command> {
        let mut cargo = nested_cargo(folder, "exports")?;
        // Otherwise the loader looks up each function in its table of exports, at every start.
        cargo.arg("-Clink-arg=-Wl,-Bsymbolic");
        Ok(cargo)
    };
    let mut versioned = cargo()?;
    versioned.arg("-Clink-arg=-Xlinker");
    versioned.arg(format!("-Clink-arg=--version-script={}", script.display()));
    // LLD takes a second version script. GNU ld refuses, and the loader's warning stays.
    if !versioned.output()?.status.success() && !cargo()?.status()?.success() {
        return Err("the simulator did not compile".into());
    }
    last_built(folder)
}

fn build_forwarder(folder: &Path) -> Result<Vec<u8>> {
    if !nested_cargo(folder, "forwarder")?.arg(FORWARDER_LINKING).status()?.success() {
        return Err("the forwarding library did not compile".into());
    }
    last_built(folder)
}

/// The libraries share a folder, so that the crates which both use are built once.
fn last_built(folder: &Path) -> Result<Vec<u8>> {
    let library = folder.join(env::var("TARGET")?).join("release/libcufault_libcuda.so");
    watch_sources(&library.with_extension("d"))?;
    Ok(fs::read(library)?)
}

/// It uses the network only for a crate that has not been fetched yet.
fn nested_cargo(folder: &Path, feature: &str) -> Result<Command> {
    let mut cargo = Command::new(env::var("CARGO")?);
    cargo.args(["rustc", "--lib", "--crate-type=cdylib", "--release", "--features", feature]);
    cargo.arg("--target").arg(env::var("TARGET")?);
    cargo.arg("--target-dir").arg(folder);
    // The outer cargo holds the lock of any build folder that the user has set.
    cargo.env("CARGO_BUILD_BUILD_DIR", folder);
    // Under `cargo clippy` this is clippy.
    cargo.env_remove("RUSTC_WORKSPACE_WRAPPER");
    // A panic must become a finding, and not end the user's program.
    cargo.env("CARGO_PROFILE_RELEASE_PANIC", "unwind");
    cargo.env("CARGO_PROFILE_RELEASE_STRIP", "symbols");
    // As the workspace's profile, which a packaged crate does not have.
    cargo.env("CARGO_PROFILE_RELEASE_LTO", "true");
    cargo.env("CARGO_PROFILE_RELEASE_CODEGEN_UNITS", "1");
    // Its thread and its exit handler must outlive a `dlclose`.
    cargo.args(["--", "-Clink-arg=-Wl,-z,nodelete"]);
    Ok(cargo)
}

/// `rule` is cargo's list of the library's sources, in make's syntax.
fn watch_sources(rule: &Path) -> Result<()> {
    let rule = fs::read_to_string(rule)?.replace("\\ ", "\0");
    for source in rule.split_whitespace().skip(1) {
        println!("cargo::rerun-if-changed={}", source.replace('\0', " "));
    }
    Ok(())
}
