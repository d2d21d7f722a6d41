//! Lines, points and bars in SVG.

use std::fmt::{self, Formatter};

use super::Text;
use crate::report::figure::Series;
use crate::report::wording::{count, short};

const WIDTH: f64 = 380.0;
const HEIGHT: f64 = 260.0;
/// The left and right edges of the plot, and its bottom and top.
const ACROSS: [f64; 2] = [64.0, WIDTH - 22.0];
const UP: [f64; 2] = [HEIGHT - 40.0, 24.0];
/// About how wide a character of a label is.
const CHARACTER: f64 = 6.6;

/// Maps values to a stretch of the picture.
struct Axis {
    ends: [f64; 2],
    span: [f64; 2],
    is_logarithmic: bool,
}

impl Axis {
    fn around(values: impl Iterator<Item = f64>, span: [f64; 2], is_logarithmic: bool) -> Self {
        let scaled = values
            .map(|it| if is_logarithmic { it.log10() } else { it })
            .filter(|it| it.is_finite());
        let [low, high] = scaled
            .fold(None, |ends: Option<[f64; 2]>, it| {
                Some(ends.map_or([it; 2], |[low, high]| [low.min(it), high.max(it)]))
            })
            .unwrap_or([0.0, 1.0]);
        let margin = (0.04 * (high - low)).max(1e-3 * high.abs()).max(1e-9);
        Self { ends: [low - margin, high + margin], span, is_logarithmic }
    }

    fn place(&self, value: f64) -> f64 {
        let scaled = if self.is_logarithmic { value.log10() } else { value };
        self.span[0]
            + (scaled - self.ends[0]) / (self.ends[1] - self.ends[0])
                * (self.span[1] - self.span[0])
    }

    /// A few round values.
    fn ticks(&self) -> Vec<f64> {
        let [low, high] = self.ends;
        let rough = (high - low) / 5.0;
        let power = 10f64.powf(rough.log10().floor());
        let step = [1.0, 2.0, 5.0]
            .map(|it| it * power)
            .into_iter()
            .find(|&it| it >= rough)
            .unwrap_or(10.0 * power);
        let step = if self.is_logarithmic { step.max(1.0) } else { step };
        let multiples = ((low / step).ceil() as i64..=(high / step).floor() as i64)
            .take(8)
            .map(|it| it as f64 * step);
        multiples.map(|it| if self.is_logarithmic { 10f64.powf(it) } else { it }).collect()
    }
}

fn label(value: f64) -> String {
    if (1e3..1e12).contains(&value) && value.fract() == 0.0 { count(value) } else { short(value) }
}

fn open(f: &mut Formatter<'_>, caption: &str, [width, height]: [f64; 2]) -> fmt::Result {
    write!(
        f,
        "<svg class=\"chart\" viewBox=\"0 0 {width} {height}\" role=\"img\" aria-label=\"{}\">",
        Text(caption)
    )
}

fn grid(
    f: &mut Formatter<'_>,
    y: &Axis,
    [left, right]: [f64; 2],
    label: fn(f64) -> String,
) -> fmt::Result {
    y.ticks().into_iter().try_for_each(|tick| {
        let at = y.place(tick);
        write!(f, "<path class=\"grid\" d=\"M{left} {at:.1}H{right}\"/>")?;
        write!(
            f,
            "<text x=\"{}\" y=\"{:.1}\" text-anchor=\"end\">{}</text>",
            left - 4.0,
            at + 4.0,
            label(tick)
        )
    })
}

fn frame(
    f: &mut Formatter<'_>,
    caption: &str,
    names: [&str; 2],
    [x, y]: [&Axis; 2],
) -> fmt::Result {
    open(f, caption, [WIDTH, HEIGHT])?;
    grid(f, y, ACROSS, label)?;
    for tick in x.ticks() {
        let at = x.place(tick);
        write!(f, "<path class=\"grid\" d=\"M{at:.1} {}V{}\"/>", UP[0], UP[1])?;
        write!(
            f,
            "<text x=\"{at:.1}\" y=\"{}\" text-anchor=\"middle\">{}</text>",
            UP[0] + 15.0,
            label(tick)
        )?;
    }
    let middle = |span: [f64; 2]| (span[0] + span[1]) / 2.0;
    write!(
        f,
        "<text x=\"{}\" y=\"{}\" text-anchor=\"middle\">{}</text>",
        middle(ACROSS),
        HEIGHT - 6.0,
        names[0]
    )?;
    write!(
        f,
        "<text transform=\"translate(11 {}) rotate(-90)\" text-anchor=\"middle\">{}</text>",
        middle(UP),
        names[1]
    )
}

fn legend(f: &mut Formatter<'_>, names: &[&str], mut left: f64) -> fmt::Result {
    for (index, name) in names.iter().enumerate().filter(|_| names.len() > 1) {
        write!(
            f,
            "<rect class=\"fill{index}\" x=\"{left:.0}\" y=\"4\" width=\"10\" height=\"10\"/>"
        )?;
        write!(f, "<text x=\"{:.0}\" y=\"13\">{name}</text>", left + 14.0)?;
        left += 28.0 + CHARACTER * name.len() as f64;
    }
    Ok(())
}

pub fn lines(
    f: &mut Formatter<'_>,
    caption: &str,
    names: [&str; 2],
    series: &[Series],
    is_x_logarithmic: bool,
) -> fmt::Result {
    // What is drawn against a logarithm decays, and is to be seen against 0.
    let values = |axis: usize| series.iter().flat_map(|it| &it.points).map(move |it| it[axis]);
    let (x, y) = (
        Axis::around(values(0), ACROSS, is_x_logarithmic),
        Axis::around(values(1).chain(is_x_logarithmic.then_some(0.0)), UP, false),
    );
    frame(f, caption, names, [&x, &y])?;
    legend(f, &Vec::from_iter(series.iter().map(|it| it.name)), ACROSS[0])?;
    for (index, Series { points, .. }) in series.iter().enumerate().rev() {
        write!(f, "<polyline class=\"line stroke{index}\" points=\"")?;
        // The first point is doubled, so that a line of one shows as a dot.
        for point in points.first().into_iter().chain(points).filter(|it| it[1].is_finite()) {
            write!(f, "{:.1},{:.1} ", x.place(point[0]), y.place(point[1]))?;
        }
        f.write_str("\"/>")?;
    }
    f.write_str("</svg>")
}

pub fn scatter(
    f: &mut Formatter<'_>,
    caption: &str,
    names: [&str; 2],
    points: &[[f64; 2]],
    is_logarithmic: bool,
) -> fmt::Result {
    let [x, y] = [ACROSS, UP]
        .map(|span| Axis::around(points.iter().flatten().copied(), span, is_logarithmic));
    frame(f, caption, names, [&x, &y])?;
    write!(f, "<path class=\"diagonal\" d=\"M{} {}L{} {}\"/>", ACROSS[0], UP[0], ACROSS[1], UP[1])?;
    let (radius, opacity) = if points.len() > 200 { (1.7, 0.4) } else { (2.8, 0.7) };
    write!(f, "<g class=\"fill0\" fill-opacity=\"{opacity}\">")?;
    for point in points {
        write!(
            f,
            "<circle cx=\"{:.1}\" cy=\"{:.1}\" r=\"{radius}\"/>",
            x.place(point[0]),
            y.place(point[1])
        )?;
    }
    f.write_str("</g></svg>")
}

pub fn bars(
    f: &mut Formatter<'_>,
    caption: &str,
    labels: &[String],
    series: &[(&str, Vec<f64>)],
) -> fmt::Result {
    // Pairs of bars stand in narrower figures, whose text must not shrink.
    let (width, bottom) = if series.len() > 1 { (280.0, 140.0) } else { (WIDTH, 180.0) };
    let (across, longest) =
        ([38.0, width - 4.0], labels.iter().map(|it| it.chars().count()).max().unwrap_or(0) as f64);
    let slot = (across[1] - across[0]) / labels.len().max(1) as f64;
    let is_upright = CHARACTER * (longest + 0.5) < slot;
    let highest = series.iter().flat_map(|it| &it.1).fold(1e-9, |all: f64, &it| all.max(it));
    let y = Axis { ends: [0.0, 1.04 * highest], span: [bottom, UP[1]], is_logarithmic: false };
    open(f, caption, [width, bottom + 20.0 + if is_upright { 0.0 } else { CHARACTER * longest }])?;
    grid(f, &y, across, |share| format!("{}%", short(100.0 * share)))?;
    legend(f, &Vec::from_iter(series.iter().map(|it| it.0)), across[0])?;
    let thickness = 0.8 * slot / series.len() as f64;
    for (at, label) in labels.iter().enumerate() {
        let left = across[0] + slot * at as f64;
        for (index, (_, shares)) in series.iter().enumerate() {
            let (start, top) = (left + 0.1 * slot + thickness * index as f64, y.place(shares[at]));
            write!(
                f,
                "<rect class=\"fill{index}\" x=\"{start:.1}\" y=\"{top:.1}\" width=\"{thickness:.1}\" height=\"{:.1}\"/>",
                bottom - top
            )?;
        }
        let (shift, turn, anchor) =
            if is_upright { ([0.0, 15.0], 0, "middle") } else { ([4.0, 5.0], -90, "end") };
        write!(
            f,
            "<text transform=\"translate({:.1} {}) rotate({turn})\" text-anchor=\"{anchor}\">{}</text>",
            left + slot / 2.0 + shift[0],
            bottom + shift[1],
            Text(label)
        )?;
    }
    f.write_str("</svg>")
}
