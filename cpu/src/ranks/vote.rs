//! How the ranks stay in step, and learn of each other's failures.
//!
//! Everything that they do together starts with a vote, and all votes have one size, so any vote can meet any other.
//! A rank that leaves its work casts a last one. The others thus hear of it at their next call, whichever that is.

use super::Ranks;
use crate::error::{ensure, invalid};
use crate::{Error, Result};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::sync::{MutexGuard, PoisonError};
use std::thread;

/// What a rank is about to do.
#[derive(Clone, Copy)]
pub(crate) enum Call {
    Share,
    Split,
    Start,
    Advance,
    Gather,
    /// It says how the work since the last vote went.
    Report,
    End,
}

/// For messages, in the order of [`Call`].
const DOINGS: [&str; 7] = [
    "shares or checks values",
    "splits a grid",
    "starts a stepper",
    "advances",
    "gathers cells",
    "finishes a call",
    "has ended its work",
];

pub(super) enum State {
    Together,
    Failed(Fault),
    Ended,
}

/// Every rank comes to the same one in the same vote.
#[derive(Clone)]
pub(super) struct Fault {
    /// The one that reports it.
    pub rank: usize,
    /// How the ranks fell out of step, if none failed by itself.
    discord: Option<String>,
}

impl Fault {
    pub fn error(&self) -> Error {
        self.discord.clone().map_or(Error::OtherRank { rank: self.rank }, Error::Invalid)
    }
}

/// A vote's call, a hash of its terms, whether the rank has failed, and two values.
type Vote = [u64; 5];

fn find_fault(votes: &[Vote]) -> Option<Fault> {
    if let Some(rank) = votes.iter().position(|&[_, _, failed, ..]| failed != 0) {
        return Some(Fault { rank, discord: None });
    }
    let other = votes.iter().position(|vote| vote[..2] != votes[0][..2])?;
    let [first, second] = [0, other].map(|rank| DOINGS[votes[rank][0] as usize % DOINGS.len()]);
    let second = if first == second { "does so with other arguments" } else { second };
    Some(Fault {
        rank: 0,
        discord: Some(format!("the ranks are out of step: rank 0 {first}, and rank {other} {second}")),
    })
}

impl Ranks {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn vote(&self, call: Call, terms: impl Hash, failed: bool, values: [u64; 2]) -> Result<Vec<[u64; 2]>> {
        let Some(world) = self.0.world else { return Ok(vec![values]) };
        ensure!(thread::current().id() == self.0.thread, "ranks work together only on the thread of `Ranks::run`");
        let mut state = self.state();
        match &*state {
            State::Together => {}
            State::Failed(fault) => return Err(fault.error()),
            State::Ended => return Err(invalid!("ranks work together only inside `Ranks::run`, which has returned")),
        }
        let terms = BuildHasherDefault::<DefaultHasher>::new().hash_one(terms);
        let votes: Vec<Vote> = world.all_gather([call as u64, terms, failed.into(), values[0], values[1]]);
        let Some(fault) = find_fault(&votes) else {
            return Ok(votes.into_iter().map(|[.., first, second]| [first, second]).collect());
        };
        *state = State::Failed(fault.clone());
        Err(fault.error())
    }

    /// Every rank's values, in order. It fails on all unless all make this call, on the same terms.
    pub(crate) fn poll(&self, call: Call, terms: impl Hash, values: [u64; 2]) -> Result<Vec<[u64; 2]>> {
        self.vote(call, terms, false, values)
    }

    /// This rank's outcome if it is a failure or no other's is.
    pub(crate) fn agree<T, E: From<Error>>(&self, outcome: Result<T, E>) -> Result<T, E> {
        let others = self.vote(Call::Report, (), outcome.is_err(), [0; 2]);
        outcome.and_then(|value| Ok(others.map(|_| value)?))
    }

    /// Casts the last vote, unless one has failed already, and says what went wrong on any rank.
    pub(super) fn close(&self, failed: bool) -> Option<Fault> {
        // Its error is kept in the state.
        let _ = self.vote(Call::End, (), failed, [0; 2]);
        if let State::Failed(fault) = std::mem::replace(&mut *self.state(), State::Ended) { Some(fault) } else { None }
    }
}
