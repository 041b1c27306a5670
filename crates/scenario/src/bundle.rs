//! A scenario as one text, in the [txtar] format: a comment, then each file under a `-- NAME --` line.
//!
//! The format cannot hold a file that has such a line of its own. That file is written with `>` before each line,
//! and named in the comment by a line `unquote NAME`, as Go's own tools do.
//!
//! [txtar]: https://pkg.go.dev/golang.org/x/tools/txtar

use std::collections::BTreeSet;

use sandtable_syntax::{Diagnostic, Source};

use crate::{Files, limits};

const UNQUOTE: &str = "unquote ";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bundle {
    /// In an example, a title on the first line and then what to look at.
    pub comment: String,
    pub files: Files,
    /// The line of the bundle that holds each file's marker.
    markers: Vec<u32>,
}

impl Bundle {
    pub fn new(comment: &str, files: Files) -> Bundle {
        Bundle { comment: comment.to_owned(), files, markers: Vec::new() }
    }

    /// Whether a text of unknown kind is a bundle. A jobspec may hold a marker in a heredoc, but only after a brace.
    pub fn is_one(text: &str) -> bool {
        begins_with_marker(text) || within_markdown(text).is_some()
    }

    /// `name` is the bundle's own, for errors.
    pub fn parse(name: &str, text: &str) -> Result<Bundle, Diagnostic> {
        if text.len() > limits::SCENARIO_BYTES {
            return Err(Diagnostic::error(name, limits::SCENARIO_TOO_LARGE));
        }
        let with_newlines = (!text.contains('\n')).then(|| text.replace('\r', "\n"));
        let text = with_newlines.as_deref().unwrap_or(text).trim_start_matches('\u{feff}');
        let fenced = within_markdown(text);
        let text = fenced.as_deref().unwrap_or_else(|| without_fence(text));
        let mut starts = Vec::new();
        let mut offset = 0;
        for (index, line) in text.split_inclusive('\n').enumerate() {
            if let Some(file) = marker(line) {
                starts.push((file, index as u32 + 1, offset, offset + line.len()));
            }
            offset += line.len();
        }
        let head = &text[..starts.first().map_or(text.len(), |start| start.2)];
        let quoted: BTreeSet<&str> = head.lines().filter_map(|line| line.strip_prefix(UNQUOTE)).collect();
        let comment = head.lines().filter(|line| !line.starts_with(UNQUOTE) && !line.starts_with("```"));
        let mut bundle = Bundle::new(comment.collect::<Vec<_>>().join("\n").trim(), Files::default());
        for (index, &(file, line, marker_start, start)) in starts.iter().enumerate() {
            if bundle.files.get(file).is_some() {
                let message = format!("the bundle already has a file named {file}");
                return Err(Source::new(name, text).error(marker_start..start - 1, message));
            }
            let content = &text[start..starts.get(index + 1).map_or(text.len(), |next| next.2)];
            if quoted.contains(file) {
                let lines = content.split_inclusive('\n').map(|line| line.strip_prefix('>').unwrap_or(line));
                bundle.files.insert(file, &lines.collect::<String>());
            } else {
                bundle.files.insert(file, content);
            }
            bundle.markers.push(line);
        }
        Ok(bundle)
    }

    /// What to add to a line number of `file` to get its line in the text that was parsed.
    pub fn line_offset(&self, file: &str) -> Option<u32> {
        self.files.names().zip(&self.markers).find(|(name, _)| *name == file).map(|(_, line)| *line)
    }

    /// The bundle's text. As the format demands, a file without a last newline gains one.
    pub fn write(&self) -> String {
        let needs_quoting = |text: &str| text.lines().any(|line| marker(line).is_some());
        let mut out = String::new();
        for line in self.comment.lines() {
            let is_reserved = marker(line).is_some() || line.starts_with(UNQUOTE) || line.starts_with("```");
            out.extend([if is_reserved { " " } else { "" }, line, "\n"]);
        }
        for (name, _) in self.files.iter().filter(|(_, text)| needs_quoting(text)) {
            out.extend([UNQUOTE, name, "\n"]);
        }
        for (name, text) in self.files.iter() {
            out.extend(["-- ", &name.replace(['\n', '\r'], " "), " --\n"]);
            let prefix = if needs_quoting(text) { ">" } else { "" };
            out.extend(text.split_inclusive('\n').flat_map(|line| [prefix, line]));
            if !out.ends_with('\n') {
                out.push('\n');
            }
        }
        out
    }
}

fn marker(line: &str) -> Option<&str> {
    let name = line.trim_end().strip_prefix("--")?.strip_suffix("--")?;
    let is_spaced = name.starts_with(char::is_whitespace) && name.ends_with(char::is_whitespace);
    Some(name.trim()).filter(|name| is_spaced && !name.is_empty())
}

fn begins_with_marker(text: &str) -> bool {
    let mut lines = text.trim_start_matches('\u{feff}').split(['\n', '\r']);
    lines
        .find(|line| marker(line).is_some() || line.trim_end().ends_with('{') || line.contains("<<"))
        .is_some_and(|line| marker(line).is_some())
}

/// The bundle in a code block after other text, as in the page's Markdown. Blank lines stand for that text, so that
/// line numbers hold.
fn within_markdown(text: &str) -> Option<String> {
    if text.trim_start().starts_with("```") {
        return None;
    }
    let ticks = |line: &str| line.len() - line.trim_start_matches('`').len();
    let mut lines = text.split_inclusive('\n').enumerate();
    while let Some((above, line)) = lines.next() {
        if marker(line).is_some() || line.contains("<<") {
            return None;
        }
        if ticks(line) >= 3 {
            let inside = lines.by_ref().map(|(_, line)| line).take_while(|inner| ticks(inner) < ticks(line));
            let block: String = inside.collect();
            if begins_with_marker(&block) {
                return Some("\n".repeat(above + 1) + &block);
            }
        }
    }
    None
}

/// A bundle copied out of a bug report ends with the Markdown fence that it began with.
fn without_fence(text: &str) -> &str {
    match text.trim_end().rsplit_once('\n') {
        Some((body, last)) if text.trim_start().starts_with("```") && last.starts_with("```") => &text[..=body.len()],
        _ => text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_files_and_their_lines() {
        let bundle =
            Bundle::parse("b", "\u{feff}Title\r\n-- a.hcl --\r\nx = 1\r\n--  dir/b  -- \n-- c --\nend").unwrap();
        assert_eq!(bundle.comment, "Title");
        assert_eq!(bundle.files.iter().collect::<Vec<_>>(), [("a.hcl", "x = 1\r\n"), ("dir/b", ""), ("c", "end")]);
        assert_eq!(bundle.line_offset("c"), Some(5));
    }

    #[test]
    fn a_file_that_holds_a_marker_survives_the_round_trip() {
        let files = Files::from_iter([("init.sql", "-- users --\n> select 1;\n"), ("b", ">x\n")]);
        let text = Bundle::new("-- odd --", files.clone()).write();
        assert_eq!(Bundle::parse("b", &text).unwrap().files, files);
    }

    #[test]
    fn a_fence_around_the_bundle_is_not_part_of_its_last_file() {
        let bundle = Bundle::parse("b", "```text\n-- steps.txt --\nsleep 1s\n```\n").unwrap();
        assert_eq!((bundle.comment.as_str(), bundle.files.get("steps.txt")), ("", Some("sleep 1s\n")));
    }

    #[test]
    fn a_bundle_is_found_in_a_report_about_it() {
        let report = "### error\n\n```diff\n job \"a\" {\n```\n\n````\nTitle\n-- a.md --\n```\n````\n\n</details>\n";
        for text in [report.to_owned(), report.replace('\n', "\r\n")] {
            assert!(Bundle::is_one(&text));
            let bundle = Bundle::parse("b", &text).unwrap();
            assert_eq!((bundle.comment.as_str(), bundle.files.get("a.md").map(str::trim)), ("Title", Some("```")));
            assert_eq!(bundle.line_offset("a.md"), Some(9));
        }
    }

    #[test]
    fn a_repeated_name_is_refused() {
        let error = Bundle::parse("b", "-- a --\n1\n-- ./a --\n2\n").unwrap_err();
        assert_eq!((error.line(), error.message.as_str()), (Some(3), "the bundle already has a file named ./a"));
    }

    #[test]
    fn a_marker_inside_a_jobspec_does_not_make_it_a_bundle() {
        assert!(Bundle::is_one("Title\n-- a --\njob \"a\" {\n"));
        assert!(!Bundle::is_one("job \"a\" {\n data = <<EOF\n-- users --\nEOF\n}"));
    }
}
