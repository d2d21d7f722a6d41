//! `harmonium demo`: the main job, on data that is built in.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result};
use clap::Args;
use harmonium::{Model, SampleOptions, Table, TrainOptions, Trained, Training, Validation};

use crate::arguments::Running;
use crate::describe;
use crate::output::print;

const DIGITS: &[u8] = include_bytes!("../../data/digits.csv.gz");
/// Fewer than the default, to be done in seconds.
const UPDATES: u64 = 8000;
const SIDE: usize = 8;
/// Half of the darkest ink.
const THRESHOLD: f32 = 8.0;
/// Four digits of two characters a pixel fit a terminal of 80 columns.
const DIGITS_ACROSS: usize = 4;
const SHADES: [&str; 5] = ["  ", "░░", "▒▒", "▓▓", "██"];

#[derive(Args)]
pub struct Demo {
    /// Also save the model
    #[arg(long, short, value_name = "MODEL")]
    output: Option<PathBuf>,
    /// The seed [default: 0]
    #[arg(long)]
    seed: Option<u64>,
    #[command(flatten)]
    running: Running,
}

impl Demo {
    pub fn run(self) -> Result<()> {
        let (reporter, runtime) = self.running.start()?;
        self.output.iter().try_for_each(Model::check_save_path)?;
        let grey = Table::from_reader(DIGITS, "the built-in digits")?.to_vec();
        let pixels: Vec<_> = grey.iter().map(|&ink| f32::from(ink >= THRESHOLD)).collect();
        let digits = Table::from_values(SIDE * SIDE, &pixels)?.with_image_shape(SIDE, SIDE)?;
        print("Learning from 1,797 hand-written digits of 8 × 8 black and white pixels")?;
        print(
            "(E. Alpaydin and C. Kaynak, UCI Machine Learning Repository, CC BY 4.0), such as:\n",
        )?;
        print(&draw(&pixels[..DIGITS_ACROSS * SIDE * SIDE]))?;

        let start = Instant::now();
        let options =
            TrainOptions::new().updates(UPDATES).valid(Validation::Fraction(0.2)).seed(self.seed);
        let mut training = Training::new(&digits, &options.runtime(runtime))?;
        reporter.say(&describe::settings(training.settings()));
        while training.step()? {}
        let Trained { model, evaluation, warnings, .. } = training.finish()?;
        let valid = evaluation.context("no rows were held out")?;
        self.output.iter().try_for_each(|path| model.save(path))?;
        reporter.warn(&warnings);
        let seconds = start.elapsed().as_secs_f64();
        print(&format!(
            "\nTrained and measured in {seconds:.1} s. On held-out digits (higher is better):\n"
        ))?;
        print(&describe::evaluation(&valid))?;

        let options = SampleOptions::new().means(true).seed(self.seed);
        let samples = model.sample(2 * DIGITS_ACROSS, &options)?;
        print(&format!("\nNew digits, drawn from the model:\n\n{}", draw(&samples.to_vec())))?;
        print("Next, your own data:  harmonium train DATA -o model.safetensors")
    }
}

/// Images side by side, in shaded blocks.
fn draw(pixels: &[f32]) -> String {
    let shade = |pixel: &f32| SHADES[(pixel * (SHADES.len() - 1) as f32).round() as usize];
    let mut lines = Vec::new();
    for images in pixels.chunks(DIGITS_ACROSS * SIDE * SIDE) {
        for y in 0..SIDE {
            let slice = |image: &[f32]| image[y * SIDE..][..SIDE].iter().map(shade).collect();
            let slices: Vec<String> = images.chunks(SIDE * SIDE).map(slice).collect();
            lines.push(slices.join("  ").trim_end().to_owned());
        }
        lines.push(String::new());
    }
    lines.join("\n")
}
