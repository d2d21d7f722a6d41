//! Writes `MODEL.checkpoint` at intervals, and when a signal asks the run to stop.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use harmonium::{Checkpoint, ErrorKind, Runtime, Training};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use crate::describe::count;
use crate::output::with_suffix;
use crate::reporter::Reporter;

pub struct Checkpoints {
    path: PathBuf,
    interval: Duration,
    /// Whether this run wrote the file, or went on from it.
    is_ours: bool,
    runtime: Runtime,
}

/// A signal ended the run, after its checkpoint was written.
#[derive(Debug)]
pub struct Stopped {
    signal: usize,
    updates: u64,
    path: PathBuf,
}

impl Checkpoints {
    pub fn beside(model: &Path, interval: Duration, runtime: &Runtime) -> Self {
        Self {
            path: with_suffix(model, ".checkpoint"),
            interval,
            is_ours: false,
            runtime: runtime.clone(),
        }
    }

    /// A missing checkpoint is no error, so that one command can both start a job and restart it.
    pub fn load_if(&mut self, resume: bool, reporter: &Reporter) -> Result<Option<Checkpoint>> {
        let name = self.path.display();
        self.is_ours = resume;
        match (resume, self.path.exists()) {
            (true, true) => return Ok(Some(Checkpoint::load(&self.path)?)),
            (true, false) => {
                reporter.say(&format!("note: there is no {name}, so training starts afresh"))
            }
            (false, true) => {
                reporter.say(&format!("note: {name} may be replaced; --resume would go on from it"))
            }
            (false, false) => {}
        }
        Ok(None)
    }

    /// Steps the run to its end.
    pub fn run(&mut self, training: &mut Training, reporter: &Reporter) -> Result<()> {
        // Once this is set, by the first signal or at the end, a signal kills as usual.
        let (is_fatal, caught) = (Arc::new(AtomicBool::new(false)), Arc::new(AtomicUsize::new(0)));
        for signal in [SIGINT, SIGTERM] {
            flag::register_conditional_default(signal, Arc::clone(&is_fatal))?;
            flag::register(signal, Arc::clone(&is_fatal))?;
            flag::register_usize(signal, Arc::clone(&caught), signal as usize)?;
        }
        let mut last = Instant::now();
        while training.step()? {
            let signal = caught.load(Ordering::Relaxed);
            if self.runtime.any_rank(signal != 0 || last.elapsed() >= self.interval) {
                let save = |it: Checkpoint| {
                    if self.runtime.rank() == 0 { it.save(&self.path) } else { Ok(()) }
                };
                match training.checkpoint().and_then(save) {
                    Ok(()) => self.is_ours = true,
                    Err(error) if signal != 0 || error.kind() == ErrorKind::Device => {
                        return Err(error.into());
                    }
                    Err(error) => reporter.warn(&[format!("training goes on unsaved: {error}")]),
                }
                last = Instant::now();
            }
            if signal != 0 {
                return Err(Stopped {
                    signal,
                    updates: training.updates(),
                    path: self.path.clone(),
                }
                .into());
            }
        }
        is_fatal.store(true, Ordering::Relaxed);
        Ok(())
    }

    pub fn remove(&self) {
        if self.is_ours && self.runtime.rank() == 0 {
            // The model is saved, so a file that stays does no harm.
            let _ = std::fs::remove_file(&self.path);
        }
    }
}

impl Stopped {
    /// As a shell reports death by that signal.
    pub fn status(&self) -> u8 {
        128 + self.signal as u8
    }
}

impl fmt::Display for Stopped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (updates, path) = (count(self.updates), self.path.display());
        write!(f, "stopped at update {updates}, and saved {path}; add --resume to go on")
    }
}

impl std::error::Error for Stopped {}
