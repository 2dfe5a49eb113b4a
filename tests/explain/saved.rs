//! Every sample keeps its root, however it was saved. The ways are drawn from a fixed seed.

use crate::{diagnose_all, has_root, samples_in};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::json;

const PREFIXES: &[&str] = &[
    "[rank5]: ",
    "12: ",
    "[1,3]<stderr>:",
    "node-7: [default2]:",
    "trainer-1  | ",
    "2025-03-01T12:00:59.700Z stderr F ",
    "Mar 01 12:00:59 gpu07 python[700]: ",
];

#[derive(Clone, Debug)]
enum Way {
    /// As `fold -w`, or a terminal.
    Cut(usize),
    /// As `fold -s -w`.
    CutAtSpaces(usize),
    /// As `fmt` or a mail program, which drop the space.
    Filled(usize),
    Prefixed(&'static str),
    OneJsonString,
    JsonLines,
    Docker,
    NotebookStream,
    NotebookError,
    WebPage,
}

impl Way {
    fn save(&self, log: &str) -> String {
        let each_line =
            |save: &dyn Fn(&str) -> String| log.lines().map(|line| save(line) + "\n").collect();
        let lines: Vec<_> = log.split_inclusive('\n').collect();
        match *self {
            Self::Cut(width) => each_line(&|line| fold(line, width, false)),
            Self::CutAtSpaces(width) => each_line(&|line| fold(line, width, true)),
            Self::Filled(width) => each_line(&|line| fold(line, width, true).replace(" \n", "\n")),
            Self::Prefixed(prefix) => each_line(&|line| format!("{prefix}{line}")),
            Self::OneJsonString => {
                json!({ "device": "cuda", "status": 500, "output": log }).to_string()
            }
            Self::JsonLines => each_line(&|line| {
                json!({ "level": "info", "message": line, "pid": 700 }).to_string()
            }),
            Self::Docker => each_line(&|line| {
                json!({ "log": format!("{line}\n"), "stream": "stderr" }).to_string()
            }),
            Self::NotebookStream => {
                format!("{:#}", notebook(json!({ "output_type": "stream", "text": lines })))
            }
            Self::NotebookError => {
                let traceback: Vec<_> = log.lines().collect();
                notebook(json!({ "output_type": "error", "traceback": traceback })).to_string()
            }
            Self::WebPage => {
                let text = quick_xml::escape::escape(log).replace(' ', "&nbsp;");
                format!(
                    "<html><body><div class=\"log\">{}</div></body></html>",
                    text.replace('\n', "<br>")
                )
            }
        }
    }
}

fn fold(line: &str, width: usize, at_spaces: bool) -> String {
    let Some((end, _)) = line.char_indices().nth(width) else { return line.to_owned() };
    let space = line[..end].rfind(' ').filter(|_| at_spaces);
    let (piece, rest) = line.split_at(space.map_or(end, |at| at + 1));
    format!("{piece}\n{}", fold(rest, width, at_spaces))
}

/// Its source names an error, which must not count.
fn notebook(output: serde_json::Value) -> serde_json::Value {
    let source = ["# CUDA error: hardware stack error\n", "train()"];
    json!({ "cells": [{ "cell_type": "code", "source": source, "outputs": [output] }], "nbformat": 4 })
}

/// Checks every sample, saved `times` times by each of the ways that `ways` draws, in turn.
fn check(times: usize, ways: impl Strategy<Value = Vec<Way>>) {
    let mut seeded = TestRunner::deterministic();
    let samples = [samples_in(""), samples_in("libraries")].concat();
    let draws = samples.iter().flat_map(|sample| std::iter::repeat_n(sample, times));
    let cases: Vec<_> =
        draws.map(|sample| (sample, ways.new_tree(&mut seeded).unwrap().current())).collect();
    let logs = cases
        .iter()
        .map(|((log, _), ways)| ways.iter().fold(log.clone(), |log, way| way.save(&log)));
    let wrong: Vec<_> = (cases.iter().zip(diagnose_all(logs)))
        .filter(|(((_, answer), _), found)| !has_root(found, answer))
        .map(|(((_, answer), ways), found)| {
            format!("{} {ways:?}: {}", answer["file"], found["root"])
        })
        .collect();
    assert!(wrong.is_empty(), "{} of {}:\n{}", wrong.len(), cases.len(), wrong.join("\n"));
}

fn wrapping() -> impl Strategy<Value = Way> {
    let width =
        || prop_oneof![prop::sample::select(&[40, 60, 72, 80, 100, 120, 132][..]), 40..140_usize];
    prop_oneof![
        width().prop_map(Way::Cut),
        width().prop_map(Way::CutAtSpaces),
        width().prop_map(Way::Filled)
    ]
}

fn prefix() -> impl Strategy<Value = Way> {
    prop::sample::select(PREFIXES).prop_map(Way::Prefixed)
}

const CONTAINERS: [Way; 6] = [
    Way::OneJsonString,
    Way::JsonLines,
    Way::Docker,
    Way::NotebookStream,
    Way::NotebookError,
    Way::WebPage,
];

#[test]
fn wrapped() {
    check(12, wrapping().prop_map(|way| vec![way]));
}

#[test]
fn with_prefixes_and_then_wrapped() {
    check(6, (prefix(), wrapping()).prop_map(|ways| <[Way; 2]>::from(ways).to_vec()));
}

#[test]
fn as_json_a_notebook_or_a_web_page() {
    for container in CONTAINERS {
        check(1, Just(vec![container]));
    }
}

#[test]
fn with_prefixes_and_then_as_json_a_notebook_or_a_web_page() {
    let container = prop::sample::select(CONTAINERS.to_vec());
    check(4, (prefix(), container).prop_map(|ways| <[Way; 2]>::from(ways).to_vec()));
}
