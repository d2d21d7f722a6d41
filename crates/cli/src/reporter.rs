//! Progress and notices on standard error: a bar on a terminal, and plain lines elsewhere.

use std::io::{self, IsTerminal};
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use harmonium::{Event, Task};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::describe::{self, count};
use crate::terminal::tell;

const BAR_LENGTH: u64 = 10_000;
const BETWEEN_LINES: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Reporter {
    is_quiet: bool,
    is_mute: bool,
    running: Arc<Mutex<Option<Running>>>,
}

struct Running {
    task: Task,
    bar: Option<ProgressBar>,
    /// When the task first reported, and how far it was then.
    first_report: (Instant, f64),
    last_line: Instant,
}

impl Reporter {
    pub fn new(is_quiet: bool) -> Self {
        Self { is_quiet, is_mute: false, running: Arc::default() }
    }

    /// For the ranks after the first, whose results are the same.
    pub fn mute() -> Self {
        Self { is_mute: true, ..Self::new(true) }
    }

    /// Prints a result on standard output.
    pub fn print(&self, text: &str) -> anyhow::Result<()> {
        if self.is_mute { Ok(()) } else { crate::output::print(text) }
    }

    pub fn observe(&self, event: Event<'_>) -> ControlFlow<()> {
        match event {
            Event::Notice(notice) => self.say(&format!("note: {notice}")),
            Event::Warning(warning) => self.warn(&[warning.to_owned()]),
            Event::Columns(columns) => self.say(&describe::columns(columns)),
            Event::Trial(trial) => self.say(&format!("trial: {trial}")),
            Event::Measured(point) => self.say(&format!(
                "update {}: log-likelihood {:.2} held out, {:.2} in training (log Z ± {:.2})",
                count(point.updates),
                point.log_likelihood,
                point.training_log_likelihood,
                point.log_z_stderr
            )),
            Event::Layer { number, count, settings, .. } => {
                self.say(&format!("\nlayer {number} of {count}\n{}", describe::settings(settings)))
            }
            Event::Finetuning(goal, settings) => self.say(&describe::finetuning(goal, settings)),
            Event::Validated(point) => {
                let wrong = point.error_rate.map(|share| format!(", {:.2}% wrong", 100.0 * share));
                self.say(&format!(
                    "update {}: squared error {:.4}{} held out",
                    count(point.updates),
                    point.squared_error,
                    wrong.unwrap_or_default()
                ));
            }
            Event::Progress { task, done, .. } if !self.is_quiet => self.show_progress(task, done),
            _ => {}
        }
        ControlFlow::Continue(())
    }

    pub fn say(&self, text: &str) {
        if !self.is_quiet {
            self.write(text);
        }
    }

    /// Warnings are shown even when all else is quiet.
    pub fn warn(&self, warnings: &[String]) {
        warnings
            .iter()
            .filter(|_| !self.is_mute)
            .for_each(|warning| self.write(&format!("warning: {warning}")));
    }

    fn write(&self, text: &str) {
        match self.running().as_ref().and_then(|running| running.bar.as_ref()) {
            Some(bar) => bar.suspend(|| tell(text)),
            None => tell(text),
        }
    }

    fn running(&self) -> MutexGuard<'_, Option<Running>> {
        self.running.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn show_progress(&self, task: Task, done: f64) {
        let mut slot = self.running();
        slot.take_if(|running| {
            running.task != task || done >= 1.0 || done < running.first_report.1
        });
        if done >= 1.0 {
            return;
        }
        let running = slot.get_or_insert_with(|| Running::new(task, done));
        if let Some(bar) = &running.bar {
            bar.set_position((done * BAR_LENGTH as f64) as u64);
        } else if running.last_line.elapsed() >= BETWEEN_LINES && done > running.first_report.1 {
            running.last_line = Instant::now();
            let (start, done_then) = running.first_report;
            let left = start.elapsed().as_secs_f64() * (1.0 - done) / (done - done_then);
            tell(&format!("{task}: {:.0}%, about {left:.0} s left", 100.0 * done));
        }
    }
}

impl Running {
    fn new(task: Task, done: f64) -> Self {
        let bar = io::stderr().is_terminal().then(|| {
            let style =
                ProgressStyle::with_template("{prefix} {wide_bar} {percent:>3}% {eta:>4} left");
            ProgressBar::new(BAR_LENGTH)
                .with_style(style.expect("the template is valid"))
                .with_prefix(task.to_string())
                .with_finish(ProgressFinish::AndClear)
        });
        Self { task, bar, first_report: (Instant::now(), done), last_line: Instant::now() }
    }
}
