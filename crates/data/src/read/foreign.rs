//! Runs another library's parser, whose panic on a damaged file must become a plain error.

use std::cell::Cell;
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use crate::{Cause, Error};

thread_local! {
    static IS_CONTAINED: Cell<bool> = const { Cell::new(false) };
}

pub(super) fn damaged(format: &str, why: impl Display) -> Cause {
    let why = String::from_iter(why.to_string().chars().take(200));
    Cause::Malformed(format!("the {format} is cut short or damaged ({})", why.escape_debug()))
}

pub(super) fn contained<T>(
    name: &str,
    format: &str,
    parse: impl FnOnce() -> Result<T, Error>,
) -> Result<T, Error> {
    static SILENCE: Once = Once::new();
    SILENCE.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_CONTAINED.get() {
                usual(info);
            }
        }));
    });
    IS_CONTAINED.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(parse));
    IS_CONTAINED.set(false);
    outcome.unwrap_or_else(|_| Err(damaged(format, "its parts do not fit each other").of(name)))
}
