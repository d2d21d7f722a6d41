//! A target for each parser. It may refuse its bytes, and must not panic, hang or fill the memory.

use std::collections::HashMap;
use std::io::{Cursor, Write};
use std::sync::LazyLock;

use harmonium::{
    Checkpoint, ImputeOptions, Model, Network, Ratings, RecommendOptions, Recommender, Runtime,
    SampleOptions,
};
use harmonium_data::read::{self, Options};
use harmonium_data::schema::Hints;
use harmonium_data::{Error, Schema, Table, write};
use safetensors::SafeTensors;

pub type Target = fn(&[u8]);

/// A larger table is only read, since the rest would be slow and no different.
const MOST_CELLS: usize = 5000;

pub fn target(name: &str) -> Option<Target> {
    Some(match name {
        "text" => |bytes| table(b"", bytes),
        "fasta" => |bytes| table(b">", bytes),
        "libsvm" => |bytes| table(b"1 1:1\n", bytes),
        "matrix_market" => |bytes| table(b"%%MatrixMarket matrix ", bytes),
        "idx" => |bytes| table(b"\0\0", bytes),
        "npy" => |bytes| table(b"\x93NUMPY", bytes),
        "npz" => npz,
        "documents" => |bytes| use_table(read::documents_from_reader(bytes, "f", &Options::default())),
        "ratings" => ratings,
        "model" => model,
        _ => return None,
    })
}

fn table(start: &[u8], rest: &[u8]) {
    use_table(read::from_reader(&*[start, rest].concat(), "f", &Options::default()));
}

/// What was read must become finite units, and must be the same once written and read again.
fn use_table(table: Result<Table, Error>) {
    let Some(table) = table.ok().filter(|it| it.rows() * it.columns() <= MOST_CELLS) else { return };
    if let Ok((schema, _)) = Schema::infer(&table, &Hints::default())
        && let Ok(encoded) = schema.encode(&table, None)
    {
        assert_eq!(schema.check(encoded.data.units()), Ok(()));
        assert!(encoded.data.values.stored_values().iter().all(|value| value.is_finite()));
    }
    let mut text = Vec::new();
    write::to_csv(&table, &mut text).unwrap();
    let options = Options { delimiter: Some(b','), header: Some(true), ..Options::default() };
    if let Ok(again) = read::from_reader(&*text, "f", &options) {
        assert_eq!(again.rows(), table.rows());
    }
}

/// The bytes as an archive, and as the members of one, which its checksums would otherwise guard.
fn npz(bytes: &[u8]) {
    table(b"PK\x03\x04", bytes);
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let names = ["format", "shape", "data", "indices", "indptr", "row", "col"];
    for (name, member) in names.iter().zip(bytes.split(|&byte| byte == 0x93).skip(1)) {
        let stored = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
        archive.start_file(format!("{name}.npy"), stored).unwrap();
        archive.write_all(&[b"\x93", member].concat()).unwrap();
    }
    table(b"", &archive.finish().unwrap().into_inner());
}

fn ratings(bytes: &[u8]) {
    if let Ok(all) = read::ratings_from_reader(bytes, "f", &Options::default()) {
        assert!([0, all.pairs.len()].contains(&all.values.len()));
        assert!([0, all.pairs.len()].contains(&all.times.len()));
        assert!(all.distinct().0.len() <= all.pairs.len());
    }
}

/// The files in the folder `FUZZ_MODELS`, in the order of their names.
static MODELS: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let folder = std::fs::read_dir(std::env::var("FUZZ_MODELS").unwrap()).unwrap();
    let mut paths = Vec::from_iter(folder.map(|entry| entry.unwrap().path()));
    paths.sort();
    paths.iter().map(|path| std::fs::read(path).unwrap()).collect()
});

/// The bytes as a file, and as metadata for the tensors of the model that the first byte picks.
fn model(bytes: &[u8]) {
    use_model(bytes);
    if let [pick, metadata @ ..] = bytes
        && let Ok(metadata) = str::from_utf8(metadata)
    {
        let file = SafeTensors::deserialize(&MODELS[usize::from(*pick) % MODELS.len()]).unwrap();
        let keys = HashMap::from([("harmonium".to_owned(), metadata.to_owned())]);
        use_model(&safetensors::serialize(file.tensors(), Some(keys)).unwrap());
    }
}

/// What opens must do its jobs, or refuse them.
fn use_model(bytes: &[u8]) {
    let runtime = || Runtime::new().threads(1);
    let gaps = |columns: usize| harmonium::Table::from_values(columns, &vec![f32::NAN; columns]).unwrap();
    let _ = Checkpoint::from_bytes(bytes);
    if let Ok(model) = Model::from_bytes(bytes).map(|it| it.with_runtime(runtime())) {
        let (row, short) = (gaps(model.columns().len()), SampleOptions::new().gibbs_steps(1));
        let length = (model.kind() == harmonium::DataKind::Counts).then_some(3);
        let rows = model.sample(1, &short.length(length)).unwrap_or(row.clone());
        let _ = (model.reconstruct(&rows), model.free_energy(&rows), model.impute(&row, &ImputeOptions::new()));
        model.to_bytes().unwrap();
    } else if let Ok(network) = Network::from_bytes(bytes).map(|it| it.with_runtime(runtime())) {
        let row = gaps(network.columns().len());
        let _ = (network.predict(&row, true), network.predict(&row, false), network.reconstruct(&row));
    } else if let Ok(recommender) = Recommender::from_bytes(bytes).map(|it| it.with_runtime(runtime())) {
        let pairs = Ratings::from_pairs([("0", "1"), ("new", "1")]).unwrap();
        let _ = (recommender.predict(&pairs, true), recommender.recommend(&RecommendOptions::new()));
    }
}
