//! Finds two pieces of work that use one byte, one of them writing, with nothing to order them:
//! kernels, copies, fills, cuBLAS calls, frees in a stream, and the nodes of graphs.

mod footprint;
mod history;
mod order;

pub use footprint::{Footprint, Piece, Use};
pub use history::{History, Mark};
pub use order::{Origin, Work};

use crate::findings::{Draft, Outbox, Text, text};
use crate::host::SourceLine;
use crate::memory::{DEVICE_ADDRESSES, Memory};
use crate::observer::{AccessKind, Observer, Scope, WorkId};
use cufault_ptx::readable_name;
use cufault_trace::{Check, Kind, Role};
use footprint::Stored;
use order::Order;
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::sync::Arc;

/// A kernel that has waited for, or signalled to, work that no stream orders it with.
struct Talker {
    work: Arc<Work>,
    /// It is not known with whom, since the host's own stores are not seen.
    is_with_host: bool,
}

struct Conflict {
    address: u64,
    earlier: Mark,
    later: Mark,
}

#[derive(Default)]
pub struct StreamRaces {
    order: Order,
    pub history: History,
    talkers: FxHashMap<WorkId, Talker>,
    conflicts: Vec<Conflict>,
}

impl StreamRaces {
    pub fn submit(&mut self, work: WorkId, after: &[WorkId], origin: Origin) {
        self.order.add(work, after, origin);
    }

    /// `None` once the host knows that it is over.
    pub fn open_work(&self, id: WorkId) -> Option<&Arc<Work>> {
        self.order.get(id)
    }

    pub fn has_open_work(&self) -> bool {
        !self.order.is_empty()
    }

    /// No work will be submitted until the host has learnt that `work` is over.
    pub fn host_waits_for(&mut self, work: WorkId) {
        self.order.awaited = Some(work);
    }

    /// An empty one, for a kernel that is about to start.
    pub fn footprint_for(&self, work: WorkId) -> Footprint {
        Footprint::new(!self.order.is_unrivalled(work))
    }

    /// Takes in what a kernel has used since it last told. `fence` is its widest fence's scope.
    pub fn kernel_ran(
        &mut self,
        id: WorkId,
        pieces: Vec<Piece>,
        fence: Option<Scope>,
        line_of: impl Fn(u32) -> Option<SourceLine>,
    ) {
        let Some(work) = self.order.get(id).cloned() else { return };
        pieces.iter().for_each(|piece| self.note_talk(&work, piece, fence.is_some()));
        for Piece { site, how, stored, range, bits } in pieces {
            self.add(
                range,
                Mark { work: work.clone(), how, stored, line: site.and_then(&line_of), bits },
            );
        }
    }

    /// Flags order work that runs side by side, and more finely than a footprint can show.
    fn note_talk(&mut self, work: &Arc<Work>, piece: &Piece, has_fence: bool) {
        let is_partner = |other: &Mark| {
            !other.work.precedes(work)
                && match (piece.how, other.how) {
                    (Use::Poll, other) => !matches!(other, Use::Read | Use::Poll),
                    (Use::Signal | Use::Atomic, Use::Poll) => true,
                    (Use::Signal | Use::Atomic, Use::Signal | Use::Atomic) => has_fence,
                    _ => false,
                }
        };
        if matches!(piece.how, Use::Read | Use::Write) {
            return;
        }
        let mut partners =
            self.history.meeting(piece.range.clone(), piece.bits.as_deref(), piece.how, is_partner);
        let is_with_work = partners.next().is_some();
        drop(partners);
        let polls_host = piece.how == Use::Poll && !DEVICE_ADDRESSES.contains(&piece.range.start);
        if is_with_work || polls_host {
            let talker = Talker { work: work.clone(), is_with_host: !is_with_work };
            self.talkers.entry(work.id).or_insert(talker).is_with_host &= !is_with_work;
        }
    }

    fn add(&mut self, range: Range<u64>, later: Mark) {
        let is_rival =
            |earlier: &Mark| earlier.conflicts_with(&later) && !earlier.work.precedes(&later.work);
        let mut rivals =
            self.history.meeting(range.clone(), later.bits.as_deref(), later.how, is_rival);
        if let Some((earlier, address)) =
            rivals.find(|(earlier, _)| !self.is_excused(earlier, &later))
            && !self.conflicts.iter().any(|it| {
                [&it.earlier, &it.later].map(|mark| mark.work.id)
                    == [earlier.work.id, later.work.id]
            })
        {
            self.conflicts.push(Conflict {
                address,
                earlier: earlier.clone(),
                later: later.clone(),
            });
        }
        drop(rivals);
        self.history.add(range, &later);
    }

    /// Whether a flag may order the two.
    fn is_excused(&self, earlier: &Mark, later: &Mark) -> bool {
        self.talkers.values().any(|talker| {
            let is_one_of_them = [earlier.work.id, later.work.id].contains(&talker.work.id);
            // What the host lets a stream do next is to use data that it has seen arrive.
            let may_be_waited_for = !talker.is_with_host || earlier.how != Use::Read;
            let is_followed = later.work.newest_in(talker.work.chain) >= talker.work.id;
            is_one_of_them || (is_followed && may_be_waited_for)
        })
    }

    pub fn report(&mut self, memory: &Memory, outbox: &mut Outbox) {
        for Conflict { address, earlier, later } in self.conflicts.drain(..) {
            let mut places = [earlier.topic(), later.topic()];
            places.sort_unstable();
            let what = format!("a racing {} at {address:#x} by ", later.how.kind().noun());
            let other = format!(" {} the same address", earlier.how.kind().past_tense());
            let is_one_graph =
                places[0].0 == places[1].0 && later.work.origin.call.name.contains("Graph");
            let cure = match is_one_graph {
                true => "no edge of the graph leads from one to the other",
                false => {
                    "no stream, event or synchronise orders the two, so on a GPU either may come first"
                }
            };
            let mut finding = Draft::new(Kind::Silent, text![what, later.doer()])
                .notes(later.launch("launched by "))
                .note(text![earlier.doer(), other])
                .notes(earlier.launch("that kernel was launched by "))
                .note(memory.locate(address))
                .note(cure);
            finding.check = Some(Check::StreamRace);
            let kernel = later.work.origin.kernel.as_ref().or(earlier.work.origin.kernel.as_ref());
            finding.kernel = kernel.map(|name| readable_name(name));
            outbox.report_once(format!("{places:?}"), finding);
        }
    }

    pub fn discard_conflicts(&mut self) {
        self.conflicts.clear();
    }
}

impl Mark {
    /// "kernel `scale` at main.cu:5", or "cudaMemcpy at main.cu:20".
    pub fn doer(&self) -> Text {
        let role = self.how.kind().role();
        match (&self.work.origin.kernel, &self.line) {
            (Some(name), Some(line)) => {
                text![
                    format!("kernel `{}` at ", readable_name(name)),
                    Text::line(line.clone(), role)
                ]
            }
            (Some(name), None) => format!("kernel `{}`", readable_name(name)).into(),
            (None, _) => self.work.origin.call.text(Role::Call),
        }
    }

    /// The call that launched it, after `words`, if it is a kernel's.
    pub fn launch(&self, words: &str) -> Option<Text> {
        let origin = &self.work.origin;
        origin.kernel.as_ref().map(|_| text![words, origin.call.text(Role::Launch)])
    }

    /// The same for work that the program issues again from the same place.
    pub fn topic(&self) -> (String, Option<String>) {
        (self.work.origin.call.topic(), self.work.origin.kernel.clone())
    }
}

impl Observer for StreamRaces {
    fn freed(&mut self, range: Range<u64>) {
        self.history.forget(range);
    }

    fn host_waited(&mut self, finished: &[WorkId]) {
        self.order.close(finished);
        if self.order.is_empty() {
            self.history = History::default();
            self.talkers.clear();
        }
    }

    fn range_accessed(&mut self, work: WorkId, kind: AccessKind, range: Range<u64>) {
        if let Some(work) = self.order.get(work).filter(|_| !range.is_empty()) {
            self.add(
                range,
                Mark {
                    work: work.clone(),
                    how: Use::of(kind),
                    stored: Stored::Several,
                    line: None,
                    bits: None,
                },
            );
        }
    }
}
