//! Findings as they are drafted under the lock, and the outbox in which they wait for the host.
//!
//! Finding the source line of a call is slow, so a draft keeps the call's stack until it is sent.

use crate::host::{Host, SourceLine};
use cufault_trace::{Check, Finding, Kind, Role, Site};
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

/// After this many findings of one check or kind, the rest are left out.
const MAX_FINDINGS_OF_A_KIND: usize = 200;

/// A call that the program made, kept so that a later finding can point back to it.
#[derive(Clone, Debug, Default)]
pub struct Call {
    pub name: &'static str,
    pub stack: Option<Arc<[usize]>>,
}

impl Call {
    /// "cudaMalloc at main.cu:12", or the name alone.
    pub fn text(&self, role: Role) -> Text {
        Text(vec![Part::Call(self.clone(), role)])
    }

    /// The same for calls that are made from one place by one route.
    pub fn topic(&self) -> String {
        format!("{} {:x?}", self.name, self.stack)
    }
}

/// A sentence that knows which source lines it names.
#[derive(Clone, Debug, Default)]
pub struct Text(Vec<Part>);

#[derive(Clone, Debug)]
enum Part {
    Words(String),
    Line(SourceLine, Role),
    Call(Call, Role),
}

/// Joins words and texts into one text.
macro_rules! text {
    ($($part:expr),+ $(,)?) => { $crate::findings::Text::default()$(.then($part))+ };
}
pub(crate) use text;

impl From<String> for Text {
    fn from(words: String) -> Self {
        Self(vec![Part::Words(words)])
    }
}

impl From<&str> for Text {
    fn from(words: &str) -> Self {
        words.to_owned().into()
    }
}

impl Text {
    /// "main.cu:12".
    pub(crate) fn line(line: SourceLine, role: Role) -> Self {
        Self(vec![Part::Line(line, role)])
    }

    pub fn then(mut self, more: impl Into<Self>) -> Self {
        self.0.extend(more.into().0);
        self
    }

    fn render(self, host: &dyn Host, sites: &mut Vec<Site>) -> String {
        let mut name_line = |SourceLine { file, line }, role| {
            let folder = host.working_folder().unwrap_or_default();
            let path = Path::new(&*file);
            let file = path.strip_prefix(folder).unwrap_or(path).display().to_string();
            let name = format!("{file}:{line}");
            sites.push(Site { file, line, role });
            name
        };
        let render = |part| match part {
            Part::Words(words) => words,
            Part::Line(line, role) => name_line(line, role),
            Part::Call(call, role) => match call.stack.and_then(|stack| host.locate(&stack)) {
                Some(line) => format!("{} at {}", call.name, name_line(line, role)),
                None => call.name.into(),
            },
        };
        self.0.into_iter().map(render).collect()
    }
}

pub struct Draft {
    kind: Kind,
    pub check: Option<Check>,
    pub kernel: Option<String>,
    pub is_probe: bool,
    message: Text,
    notes: Vec<Text>,
}

impl Draft {
    pub fn new(kind: Kind, message: impl Into<Text>) -> Self {
        let message = message.into();
        Self { kind, check: None, kernel: None, is_probe: false, message, notes: Vec::new() }
    }

    pub fn note(self, note: impl Into<Text>) -> Self {
        self.notes([note.into()])
    }

    pub fn notes(mut self, notes: impl IntoIterator<Item = Text>) -> Self {
        self.notes.extend(notes);
        self
    }

    fn finish(self, host: &dyn Host) -> Finding {
        let mut sites = Vec::new();
        let message = self.message.render(host, &mut sites);
        let notes = self.notes.into_iter().map(|note| note.render(host, &mut sites)).collect();
        let Self { kind, check, kernel, is_probe, .. } = self;
        Finding { kind, check, message, notes, kernel, sites, is_probe }
    }
}

/// What goes to stderr, where the order matters.
pub(crate) enum Message {
    Finding(Draft),
    Assertions(String),
}

/// Gives messages to the host.
#[derive(Default)]
pub(crate) struct Sender {
    /// The lines of each race between calls. A function may be reached by several routes, whose
    /// stacks differ.
    races: HashSet<(Check, Vec<(String, u64)>)>,
}

impl Sender {
    pub fn send(&mut self, message: Message, host: &dyn Host) {
        match message {
            Message::Finding(draft) => {
                let finding = draft.finish(host);
                if self.is_new(&finding) {
                    host.report(finding);
                }
            }
            Message::Assertions(lines) => host.write_stderr(&lines),
        }
    }

    fn is_new(&mut self, finding: &Finding) -> bool {
        let Some(check @ (Check::StreamRace | Check::HostRace)) = finding.check else {
            return true;
        };
        let names_a_call =
            finding.sites.iter().any(|site| matches!(site.role, Role::Call | Role::Launch));
        let mut lines: Vec<_> = finding.sites.iter().map(|it| (it.file.clone(), it.line)).collect();
        lines.sort_unstable();
        !names_a_call || self.races.insert((check, lines))
    }
}

/// What the host is given once the lock has been let go.
#[derive(Default)]
pub(crate) struct Outbox {
    pub stdout: Vec<u8>,
    pub messages: Vec<Message>,
    topics_told: HashMap<(Kind, Option<Check>), HashSet<String>>,
}

impl Outbox {
    pub fn is_empty(&self) -> bool {
        self.stdout.is_empty() && self.messages.is_empty()
    }

    pub fn report(&mut self, draft: Draft) {
        self.messages.push(Message::Finding(draft));
    }

    /// Reports the first finding on `topic`, so that a mistake in a loop is told once.
    pub fn report_once(&mut self, topic: String, draft: Draft) {
        let told = self.topics_told.entry((draft.kind, draft.check)).or_default();
        if told.len() < MAX_FINDINGS_OF_A_KIND && told.insert(topic) {
            let is_last = told.len() == MAX_FINDINGS_OF_A_KIND;
            self.report(
                draft.notes(is_last.then(|| "further findings like this are left out".into())),
            );
        }
    }
}
