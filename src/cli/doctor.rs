//! `doctor`.

use super::exit::Exit;
use super::output;
use crate::harness::machine::Machine;
use crate::harness::{Harness, Launcher, RunOptions, Scope};
use crate::report::doctor::Diagnosis;

#[derive(clap::Args)]
#[command(
    after_help = "Exits 3 if `cufault run` could not run here.\n\nExamples:\n  cufault doctor\n  cufault doctor --json"
)]
pub(super) struct Args {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub(super) fn run(args: &Args) -> anyhow::Result<Exit> {
    let launcher = Launcher::new(None, None)?;
    let machine = Machine::survey(Scope::All, &launcher, None)?;
    let usable = Harness::open_on(&RunOptions::default(), Some((launcher, machine.clone())));
    let diagnosis = Diagnosis::new(machine, usable.map(|harness| harness.driver.kind));
    if args.json {
        output::json(&diagnosis)?;
    } else {
        output::print(&diagnosis.text())?;
    }
    Ok(if diagnosis.run_would_use.is_some() { Exit::Fine } else { Exit::NoDriver })
}
