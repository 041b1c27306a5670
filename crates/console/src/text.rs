//! The CLI's ways of laying text out.

use sandtable_model::{Dur, SimTime};

/// A row of cells, from anything that prints.
macro_rules! row {
    ($($cell:expr),* $(,)?) => { vec![$($cell.to_string()),*] };
}

pub(crate) use row;

pub(crate) type Row = Vec<String>;

/// Rows in aligned columns.
pub(crate) fn table(rows: impl IntoIterator<Item = Row>) -> String {
    columns(rows.into_iter().collect(), "  ")
}

/// A table under a header whose titles are between `|`.
pub(crate) fn listing(header: &str, rows: impl IntoIterator<Item = Row>) -> String {
    table([header.split('|').map(str::to_owned).collect()].into_iter().chain(rows))
}

/// The same, or `otherwise` if there are no rows.
pub(crate) fn listing_or(header: &str, rows: impl IntoIterator<Item = Row>, otherwise: &str) -> String {
    let rows: Vec<Row> = rows.into_iter().collect();
    if rows.is_empty() { otherwise.to_owned() } else { listing(header, rows) }
}

/// The cells of the columns that are shown.
pub(crate) fn only(row: Row, is_shown: &[bool]) -> Row {
    row.into_iter().zip(is_shown).filter_map(|(cell, is_shown)| is_shown.then_some(cell)).collect()
}

/// `Key = value` lines.
pub(crate) fn pairs(rows: impl IntoIterator<Item = Row>) -> String {
    columns(rows.into_iter().collect(), " = ")
}

fn columns(rows: Vec<Row>, glue: &str) -> String {
    let shown = |cell: &String| if cell.is_empty() { "<none>".to_owned() } else { cell.clone() };
    let rows: Vec<Row> = rows.iter().map(|row| row.iter().map(shown).collect()).collect();
    let width = |column: usize| {
        rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max().unwrap_or(0)
    };
    let widths: Vec<usize> = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(width).collect();
    let line = |row: &Row| {
        let padded =
            row.iter().zip(&widths).map(|(cell, width)| cell.clone() + &" ".repeat(width - cell.chars().count()));
        padded.collect::<Vec<_>>().join(glue).trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

pub(crate) fn indented(text: &str, spaces: usize) -> String {
    text.lines().map(|line| format!("{:spaces$}{line}", "")).collect::<Vec<_>>().join("\n")
}

/// `N/A` for never.
pub(crate) fn time(time: Option<SimTime>) -> String {
    time.map_or_else(|| "N/A".to_owned(), SimTime::to_rfc3339)
}

/// The two largest units: `1h5m ago`.
pub(crate) fn ago(age: Dur) -> String {
    let seconds = age.0.max(0) / Dur::secs(1).0;
    let amounts = [(seconds / 86_400, "d"), (seconds / 3600 % 24, "h"), (seconds / 60 % 60, "m"), (seconds % 60, "s")];
    let parts =
        amounts.iter().filter(|(amount, _)| *amount > 0).take(2).map(|(amount, unit)| format!("{amount}{unit}"));
    let text: String = parts.collect();
    format!("{} ago", if text.is_empty() { "0s" } else { &text })
}

/// `900 MiB`, `8.0 GiB`.
pub(crate) fn megabytes(count: i64) -> String {
    bytes(count.max(0) as f64 * 1024.0 * 1024.0)
}

pub(crate) fn bytes(mut amount: f64) -> String {
    let mut units = ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"].into_iter();
    let mut unit = "B";
    while amount >= 1024.0
        && let Some(larger) = units.next()
    {
        (amount, unit) = (amount / 1024.0, larger);
    }
    let amount = (amount * 10.0).round() / 10.0;
    if amount < 10.0 && unit != "B" { format!("{amount:.1} {unit}") } else { format!("{amount:.0} {unit}") }
}

/// Three significant digits.
pub(crate) fn score(value: f64) -> String {
    format!("{value:.2e}").parse::<f64>().unwrap_or(value).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_read_as_the_cli_prints_them() {
        assert_eq!([0, 900, 2140, 8192, 102_400].map(megabytes), ["0 B", "900 MiB", "2.1 GiB", "8.0 GiB", "100 GiB"]);
        assert_eq!([0.14673, -1.0, 0.0, -0.42663].map(score), ["0.147", "-1", "0", "-0.427"]);
        assert_eq!([0, 61, 90_061].map(|seconds| ago(Dur::secs(seconds))), ["0s ago", "1m1s ago", "1d1h ago"]);
    }
}
