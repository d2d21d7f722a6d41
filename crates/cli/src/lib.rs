//! The `harmonium` command, as a function. Internal to Harmonium: only the command line is stable.

mod arguments;
mod checkpoints;
mod commands;
mod describe;
mod input;
mod output;
mod ranks;
mod reporter;
mod terminal;

use std::ffi::OsString;
use std::io;

use clap::Parser;
use harmonium::{Communicator, ErrorKind};

const BAD_INPUT: u8 = 1;
const BAD_USAGE: u8 = 2;

/// Reaches the other ranks, or says why it cannot.
pub type Connect<'a> = &'a dyn Fn() -> Result<Box<dyn Communicator>, String>;

/// Runs the command with these arguments, the program's name first, and returns its exit status.
pub fn run(arguments: impl IntoIterator<Item = OsString>, connect: Connect<'_>) -> u8 {
    let command = match commands::Command::try_parse_from(arguments) {
        Ok(command) => command,
        Err(message) => {
            // If the message cannot be shown, the status is all that is left to give.
            let _ = message.print();
            return if message.use_stderr() { BAD_USAGE } else { 0 };
        }
    };
    // Past `ulimit -f`, a write then fails as on a full disk, and the process lives to clean up.
    #[cfg(unix)]
    let _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, std::sync::Arc::default());
    let Err(error) = command.run(connect) else { return 0 };
    if error.is::<ranks::SaidByFirstRank>() {
        return BAD_INPUT;
    }
    if let Some(stopped) = error.downcast_ref::<checkpoints::Stopped>() {
        terminal::tell(&stopped.to_string());
        return stopped.status();
    }
    let system_kind = error.downcast_ref::<io::Error>().map(|error| ErrorKind::Io(error.kind()));
    let kind = error.downcast_ref::<harmonium::Error>().map(harmonium::Error::kind).or(system_kind);
    if kind == Some(ErrorKind::Io(io::ErrorKind::BrokenPipe)) {
        return 0;
    }
    terminal::tell(&format!("error: {error:#}"));
    if kind == Some(ErrorKind::Options) || error.is::<arguments::Misuse>() {
        BAD_USAGE
    } else {
        BAD_INPUT
    }
}
