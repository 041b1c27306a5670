//! What `nomad-pack render` and `levant render` print, as the files that they have rendered.

use sandtable_scenario::Excerpt;

/// `None` if the text has no trace of either tool.
pub fn files(name: &str, text: &str) -> Option<Vec<Excerpt>> {
    let plain: Vec<String> = text.lines().map(|line| anstream::adapter::strip_str(line).to_string() + "\n").collect();
    let start = plain.iter().position(|line| !line.trim().is_empty() && !is_log(line))?;
    if let Some((pack, _)) = heading(&plain[start])
        .filter(|path| is_of_job(path) || text.contains(".nomad:"))
        .and_then(|path| path.split_once('/'))
    {
        return Some(of_pack(pack, &plain));
    }
    let has_log = plain[..start].iter().any(|line| is_log(line));
    has_log.then(|| vec![Excerpt { name: name.to_owned(), text: plain[start..].concat(), lines_above: start as u32 }])
}

/// Some releases of Levant log to standard output, and pipelines join the two streams.
fn is_log(line: &str) -> bool {
    let is_level = |word: &str| ["DEBUG", "INFO", "WARN"].contains(&word.trim_matches(['|', '[', ']']));
    line.starts_with(|first: char| first.is_ascii_digit() || first == '[')
        && line.split_whitespace().take(3).any(is_level)
}

/// nomad-pack prints `PACK/FILE:` above each file.
fn heading(line: &str) -> Option<&str> {
    line.trim_end().strip_suffix(':').filter(|path| !path.contains([' ', '\t', '"', '#']))
}

fn is_of_job(path: &str) -> bool {
    path.contains(".nomad") || path.ends_with(".hcl")
}

fn of_pack(pack: &str, lines: &[String]) -> Vec<Excerpt> {
    let is_own = |path: &&str| path.split_once('/').map_or(*path == "outputs.tpl", |(first, _)| first == pack);
    let mut files: Vec<Excerpt> = Vec::new();
    for (line, number) in lines.iter().zip(1..) {
        if let Some(path) = heading(line).filter(is_own) {
            files.push(Excerpt { name: path.to_owned(), text: String::new(), lines_above: number });
        } else if let Some(file) = files.last_mut() {
            file.text.push_str(line);
        }
    }
    files
}
