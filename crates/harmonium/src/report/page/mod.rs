//! A report as HTML. All text passes through [`Text`], so that users' words stay words.

mod charts;
mod logo;

use std::fmt::{self, Display, Formatter, Write};

use super::Report;
use super::figure::{Figure, Plot, Section};

/// Even if some text escaped its quoting, it could run nothing and fetch nothing.
const POLICY: &str = "default-src 'none'; img-src data:; style-src 'unsafe-inline'";
/// A table with more columns takes the whole width.
const NARROW_TABLE: usize = 3;

pub struct Page<'a>(pub &'a Report);

struct Text<'a>(&'a str);

impl Display for Text<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|character| match character {
            '&' | '<' | '>' | '"' | '\'' => write!(f, "&#{};", u32::from(character)),
            '\n' | '\t' => f.write_char(' '),
            // Overrides of the writing direction would reorder the text around them.
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => f.write_char('\u{fffd}'),
            _ => f.write_char(if character.is_control() { '\u{fffd}' } else { character }),
        })
    }
}

impl Display for Page<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Report { heading, subject, verdict, sections } = self.0;
        let (heading, style) = (Text(heading), include_str!("style.css"));
        let tone = match (verdict.has_learned, verdict.warnings.is_empty()) {
            (Some(true), true) => "good",
            (Some(false), _) => "bad",
            _ => "unsure",
        };
        writeln!(
            f,
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
             <meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">\n\
             <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
             <title>{heading}</title>\n<style>\n{style}</style>\n<main>\n\
             <header><h1>{heading}</h1><p class=\"guide\">{}</p></header>\n\
             <section id=\"verdict\" class=\"{tone}\"><h2>{}</h2><p>{}</p>",
            Text(subject),
            Text(verdict.headline()),
            Text(&verdict.reasons)
        )?;
        verdict.table.iter().try_for_each(|table| plot(f, table, ""))?;
        verdict
            .warnings
            .iter()
            .try_for_each(|it| writeln!(f, "<p class=\"warning\">{}</p>", Text(it)))?;
        f.write_str("</section>\n")?;
        sections.iter().try_for_each(|it| section(f, it))?;
        writeln!(f, "<footer>Harmonium {}</footer>\n</main>\n</html>", env!("CARGO_PKG_VERSION"))
    }
}

fn section(
    f: &mut Formatter<'_>,
    Section { name, heading, guide, figures }: &Section,
) -> fmt::Result {
    writeln!(
        f,
        "<section id=\"{name}\"><h2>{heading}</h2><p class=\"guide\">{}</p><div class=\"figures\">",
        Text(guide)
    )?;
    for Figure { caption, plot: shown } in figures {
        let size = match shown {
            Plot::Terms { .. } => "small",
            Plot::Bars { series, .. } if series.len() > 1 => "small",
            Plot::Logo { .. } | Plot::Fields { .. } => "wide",
            Plot::Table { head, .. } if head.len() > NARROW_TABLE => "wide",
            _ => "half",
        };
        write!(f, "<figure class=\"{size}\"><figcaption>{}</figcaption>", Text(caption))?;
        plot(f, shown, caption)?;
        f.write_str("</figure>\n")?;
    }
    f.write_str("</div></section>\n")
}

fn plot(f: &mut Formatter<'_>, plot: &Plot, caption: &str) -> fmt::Result {
    match plot {
        Plot::Lines { axes, series, is_x_logarithmic } => {
            charts::lines(f, caption, *axes, series, *is_x_logarithmic)
        }
        Plot::Scatter { axes, points, is_logarithmic } => {
            charts::scatter(f, caption, *axes, points, *is_logarithmic)
        }
        Plot::Bars { labels, series } => charts::bars(f, caption, labels, series),
        Plot::Logo { sites } => logo::logo(f, caption, sites),
        Plot::Picture(picture) => write!(
            f,
            "<img alt=\"{}\" width=\"{}\" height=\"{}\" src=\"data:image/png;base64,{}\">",
            Text(caption),
            picture.width,
            picture.height,
            picture.png
        ),
        Plot::Terms { terms } => {
            f.write_str("<ul class=\"terms\">")?;
            for (text, strength) in terms {
                write!(
                    f,
                    "<li style=\"--strength:{:.0}%\">{}</li>",
                    100.0 * strength.abs(),
                    Text(text)
                )?;
            }
            f.write_str("</ul>")
        }
        Plot::Texts { lines, is_aligned } => {
            write!(f, "<ul class=\"{}\">", if *is_aligned { "aligned scroll" } else { "texts" })?;
            lines.iter().try_for_each(|line| write!(f, "<li>{}</li>", Text(line)))?;
            f.write_str("</ul>")
        }
        Plot::Fields { fields } => {
            f.write_str("<dl>")?;
            for [name, value] in fields {
                write!(f, "<div><dt>{}</dt><dd>{}</dd></div>", Text(name), Text(value))?;
            }
            f.write_str("</dl>")
        }
        Plot::Table { head, rows } => {
            f.write_str("<div class=\"scroll\"><table>")?;
            for (cells, tag) in [(head, "th")].into_iter().chain(rows.iter().map(|row| (row, "td")))
            {
                f.write_str("<tr>")?;
                cells.iter().try_for_each(|cell| write!(f, "<{tag}>{}</{tag}>", Text(cell)))?;
                f.write_str("</tr>")?;
            }
            f.write_str("</table></div>")
        }
    }
}
