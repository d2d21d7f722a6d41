//! The `harmonium` command.

use std::io::{self, Write};
use std::process::{self, ExitCode};

use harmonium_kernels::OnExhaustion;

/// For the need that no estimate foresaw.
#[global_allocator]
static ALLOCATOR: OnExhaustion = OnExhaustion(|| {
    let _ = io::stderr()
        .write_all(b"error: the memory has run out\n  use fewer rows, columns or hidden units\n");
    process::exit(1)
});

fn main() -> ExitCode {
    let connect = || {
        Err("--mpi needs the command of the Python package\n  pip install 'harmonium[mpi]'"
            .to_owned())
    };
    ExitCode::from(harmonium_cli::run(std::env::args_os(), &connect))
}
