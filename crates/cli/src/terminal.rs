//! Keeps users' text from acting on the terminal.

use std::io::{self, Write};

/// The text with control characters, and those that reorder it, spelled out as JSON does.
pub fn harmless(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for sign in text.chars() {
        match sign {
            '\n' => shown.push(sign),
            '\0'..='\x1f'
            | '\x7f'..='\u{9f}'
            | '\u{202a}'..='\u{202e}'
            | '\u{2066}'..='\u{2069}' => {
                shown += &format!("\\u{:04x}", u32::from(sign));
            }
            _ => shown.push(sign),
        }
    }
    shown
}

/// A closed standard error is no reason to give up the job.
pub fn tell(text: &str) {
    let _ = writeln!(io::stderr(), "{}", harmless(text));
}
