//! Sizes, ages and tables, for people.

use std::time::SystemTime;

pub fn size(bytes: u64) -> String {
    let unit = [(30, "GiB"), (20, "MiB"), (10, "KiB")].into_iter().find(|unit| bytes >> unit.0 > 0);
    unit.map_or(format!("{bytes} B"), |(shift, name)| {
        format!("{:.1} {name}", bytes as f64 / (1u64 << shift) as f64)
    })
}

pub fn age(time: SystemTime) -> String {
    let seconds = time.elapsed().unwrap_or_default().as_secs();
    let unit = [(86400, "d"), (3600, "h"), (60, "m")].into_iter().find(|unit| seconds >= unit.0);
    let (length, name) = unit.unwrap_or((1, "s"));
    format!("{}{name} ago", seconds / length)
}

pub fn entries(count: usize) -> String {
    format!("{count} {}", if count == 1 { "entry" } else { "entries" })
}

/// Only the last cell of a row may have several lines.
pub fn table<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows: Vec<_> = rows.into_iter().collect();
    let width = |at: usize| rows.iter().map(|row| row[at].chars().count() + 2).max().unwrap_or(0);
    let widths: Vec<_> = (0..N - 1).map(width).collect();
    let margin = format!("\n{}", " ".repeat(widths.iter().sum()));
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}"));
        format!("{}{}\n", cells.collect::<String>(), row[N - 1].replace('\n', &margin))
    };
    rows.iter().map(line).collect()
}
