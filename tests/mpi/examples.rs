//! The examples. `heat` compares its field with the analytic solution by itself.

use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;

use crate::launch::Job;

/// The number that follows `words`, in each line that has them.
fn numbers_after(said: &str, words: &str) -> Vec<f64> {
    let rests = said.lines().filter_map(|line| line.split_once(words));
    rests.map(|(_, rest)| rest.split([' ', ',']).next().unwrap().parse().unwrap()).collect()
}

fn example(name: &str) -> PathBuf {
    let path = std::env::current_exe().unwrap().with_file_name("../examples").join(name);
    assert!(path.exists(), "build it first: cargo build --features mpi --example {name}");
    path
}

pub fn training_has_the_same_losses_on_any_number_of_ranks() {
    let losses =
        |ranks| numbers_after(&Job::new(&example("data_parallel"), ranks).succeeds(), "loss ");
    let alone = losses(1);
    assert!(alone.len() == 7 && alone[6] < alone[0] / 10.0, "{alone:?}");
    for shared in [losses(2), losses(4)] {
        let is_close = alone.iter().zip(&shared).all(|(a, b)| (a - b).abs() < 2e-6 + 1e-4 * a);
        assert!(is_close && shared.len() == 7, "{alone:?} and {shared:?}");
    }
}

pub fn any_number_of_ranks_gives_one_field_and_compiles_once() {
    let (example, folder) = (example("heat"), TempDir::new().unwrap());
    let (cache, mut results, mut entries) = (folder.path().join("cache"), Vec::new(), 0);

    // The cache is empty when the most ranks race for it.
    for ranks in [4, 2, 1] {
        let path = folder.path().join(format!("{ranks}.npy"));
        let job = Job::new(&example, ranks).arg(&path).env("XP_CACHE_DIR", &cache);
        let said = job.env("XP_CACHE_LIMIT", "1G").succeeds();
        results.push((fs::read(path).unwrap(), numbers_after(&said, "the heat is ")[0]));

        let (compiled, used) = (numbers_after(&said, "compiled "), numbers_after(&said, "of its "));
        assert_eq!(compiled.len(), ranks, "{said}");
        let [compiled, used] = [compiled, used].map(|counts| counts.iter().sum::<f64>() as usize);
        let files = fs::read_dir(&cache).unwrap().map(|file| file.unwrap().path());
        let now = files.filter(|path| path.extension().is_some_and(|end| end == "entry")).count();
        assert!(now > 0 && compiled == now - entries, "{now} entries, after {entries}:\n{said}");
        assert!(ranks == 1 || compiled < used, "no rank has used another's kernel:\n{said}");
        entries = now;
    }

    let field = xp::Device::cpu().scope(|| xp::Array::<f64>::read_npy(&results[0].0[..])).unwrap();
    assert_eq!(field.shape(), [101, 101]);
    let total = field.to_vec().unwrap().iter().sum::<f64>() / (102.0 * 102.0);
    for (bytes, heat) in &results {
        assert!(*bytes == results[0].0, "the fields differ");
        assert!(total > 0.3 && (heat - total).abs() < 1e-9, "{heat} is not {total}");
    }
}
