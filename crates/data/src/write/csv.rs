//! CSV with a header. Numbers have the fewest digits that read back exactly.

use std::borrow::Cow;
use std::io::{self, Write};

use crate::table::spell;
use crate::{Body, Column, Table, column_name};

/// Writes the table. Columns without names are called `x0`, `x1`, and so on.
pub fn to_csv(table: &Table, out: &mut dyn Write) -> io::Result<()> {
    let labels = table.row_labels.as_deref();
    let names = (0..table.columns()).map(|column| column_name(table.names.as_deref(), column));
    let names: Vec<_> = labels.map(|_| String::new()).into_iter().chain(names).collect();
    // Quoting keeps a name whole for a reader that guesses the delimiter or skips comments.
    let are_plain =
        names.iter().all(|name| name.chars().all(|c| c.is_alphanumeric() || "_.-".contains(c)));
    let mut line = Line::default();
    names.iter().for_each(|name| line.text(name, !are_plain));
    line.end(out)?;

    let mut values = vec![0.0; table.columns()];
    for row in 0..table.rows() {
        labels.inspect(|labels| line.cell(labels, row));
        match &table.body {
            Body::Packed(batch) => {
                batch.row(row).write_to(&mut values);
                values.iter().for_each(|&value| line.number(Some(value).filter(|it| !it.is_nan())));
            }
            Body::Columns(columns) => columns.iter().for_each(|column| line.cell(column, row)),
        }
        line.end(out)?;
    }
    Ok(())
}

#[derive(Default)]
struct Line {
    text: String,
    digits: ryu::Buffer,
}

impl Line {
    fn cell(&mut self, column: &Column, row: usize) {
        match column.text(row) {
            Some(text) => self.text(text, false),
            None => self.number(column.cell(row).number()),
        }
    }

    fn number(&mut self, number: Option<impl ryu::Float>) {
        self.text.push_str(number.map_or("", |number| spell(number, &mut self.digits)));
        self.text.push(',');
    }

    fn text(&mut self, text: &str, is_quoted: bool) {
        let text = escape(text);
        let is_unsafe = text.contains([',', ';', '|', '\t', '"', '\n', '\r', '\x1a'])
            || text.trim() != text
            || (self.text.is_empty() && text.starts_with(['#', '>']));
        if is_quoted || is_unsafe {
            self.text.extend(["\"", &text.replace('"', "\"\""), "\","]);
        } else {
            self.text.extend([&text, ","]);
        }
    }

    fn end(&mut self, out: &mut dyn Write) -> io::Result<()> {
        self.text.pop();
        // A reader would take these for a blank line, and for several cells.
        if self.text.bytes().all(|byte| byte == b',') {
            self.text.insert_str(0, "\"\"");
        } else if self.text.contains(' ') && !self.text.contains([',', '"']) {
            self.text = format!("\"{}\"", self.text);
        }
        self.text.push('\n');
        out.write_all(self.text.as_bytes())?;
        self.text.clear();
        Ok(())
    }
}

/// Whether a spreadsheet would run this as a formula, once any apostrophes are taken off.
fn needs_escape(text: &str) -> bool {
    let bare = text.trim_start_matches('\'');
    let is_formula =
        bare.starts_with(['\t', '\r']) || bare.trim_start().starts_with(['=', '+', '-', '@']);
    // Excel, like our reader, takes a first line such as `sep=;` for an instruction.
    let is_formula = is_formula || bare.starts_with("sep=");
    // A dash by itself, the gap in a sequence, stays text anyway.
    is_formula && bare != "-" && !bare.parse::<f64>().is_ok_and(f64::is_finite)
}

/// A leading apostrophe makes a spreadsheet take a cell as text.
fn escape(text: &str) -> Cow<'_, str> {
    if needs_escape(text) { format!("'{text}").into() } else { text.into() }
}

/// Undoes [`escape`].
pub(crate) fn unescape(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| needs_escape(rest)).unwrap_or(text)
}
