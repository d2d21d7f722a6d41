//! Sequence logos in SVG.

use std::fmt::{self, Formatter};

use super::Text;

const SITE: usize = 26;
/// The height of the tallest stack.
const STACK: f64 = 64.0;
/// The height of capitals in a font of size 100, and a width that they are stretched to.
const CAPITAL: f64 = 73.0;
const GLYPH: f64 = 70.0;

/// The usual classes of amino acids, which also give the four bases different colours.
fn colour(letter: &str) -> &'static str {
    match letter {
        "D" | "E" | "T" => "#d1352b",
        "K" | "R" | "H" => "#2b6cd1",
        "F" | "W" | "Y" => "#c98a00",
        "S" | "N" | "Q" | "U" => "#9a4fc4",
        "A" | "I" | "L" | "M" | "V" => "#2a9452",
        "C" => "#1a9fb0",
        "G" | "P" => "#d9661f",
        _ => "#888",
    }
}

pub fn logo(f: &mut Formatter<'_>, caption: &str, sites: &[Vec<(String, f64)>]) -> fmt::Result {
    let reach = |sign: f64| {
        let stack = |letters: &Vec<(String, f64)>| {
            letters.iter().map(|it| (sign * it.1).max(0.0)).sum::<f64>()
        };
        sites.iter().map(stack).fold(1e-9, f64::max)
    };
    let scale = STACK / reach(1.0).max(reach(-1.0));
    let (width, line) = (SITE * sites.len(), scale * reach(1.0) + 2.0);
    let height = line + scale * reach(-1.0) + 18.0;
    write!(
        f,
        "<div class=\"scroll\"><svg class=\"logo\" width=\"{width}\" height=\"{height:.0}\" role=\"img\" aria-label=\"{}\">",
        Text(caption)
    )?;
    for (site, letters) in sites.iter().enumerate() {
        let (mut above, mut below) = (line, line);
        for (letter, weight) in letters.iter().filter(|it| scale * it.1.abs() >= 1.0) {
            let size = scale * weight.abs();
            let foot = if *weight > 0.0 { above } else { below + size };
            (above, below) = if *weight > 0.0 { (above - size, below) } else { (above, foot) };
            write!(
                f,
                "<text class=\"letter\" transform=\"translate({} {foot:.1}) scale({:.3} {:.3})\" textLength=\"{GLYPH}\" \
                 lengthAdjust=\"spacingAndGlyphs\" fill=\"{}\">{}</text>",
                SITE * site + 1,
                (SITE - 2) as f64 / GLYPH,
                size / CAPITAL,
                colour(letter),
                Text(letter)
            )?;
        }
        if site == 0 || site % 5 == 4 {
            let middle = SITE * site + SITE / 2;
            write!(
                f,
                "<text class=\"site\" x=\"{middle}\" y=\"{:.0}\">{}</text>",
                height - 3.0,
                site + 1
            )?;
        }
    }
    write!(f, "<path class=\"diagonal\" d=\"M0 {line:.1}H{width}\"/></svg></div>")
}
