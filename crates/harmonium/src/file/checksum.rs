//! A checksum of JSON by its meaning, which writing it again with other spacing does not change.

use crc32fast::Hasher;
use serde_json::{Map, Value};

pub(super) fn add_text(hasher: &mut Hasher, text: &str) {
    hasher.update(&(text.len() as u64).to_le_bytes());
    hasher.update(text.as_bytes());
}

/// The entries in the order of their keys, but for one.
pub(super) fn add_entries(hasher: &mut Hasher, entries: &Map<String, Value>, but: Option<&str>) {
    let mut entries = Vec::from_iter(entries.iter().filter(|(key, _)| Some(key.as_str()) != but));
    entries.sort_by_key(|(key, _)| *key);
    hasher.update(b"{");
    for (key, value) in entries {
        add_text(hasher, key);
        add(hasher, value);
    }
    hasher.update(b"}");
}

fn add(hasher: &mut Hasher, value: &Value) {
    match value {
        Value::Null => hasher.update(b"n"),
        Value::Bool(flag) => hasher.update(if *flag { b"t" } else { b"f" }),
        Value::Number(number) => {
            hasher.update(b"#");
            // Adding 0 turns −0 into 0.
            hasher.update(&(number.as_f64().unwrap_or_default() + 0.0).to_le_bytes());
        }
        Value::String(text) => {
            hasher.update(b"\"");
            add_text(hasher, text);
        }
        Value::Array(values) => {
            hasher.update(b"[");
            values.iter().for_each(|value| add(hasher, value));
            hasher.update(b"]");
        }
        Value::Object(entries) => add_entries(hasher, entries, None),
    }
}
