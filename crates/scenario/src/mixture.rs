//! One text that holds several files without saying so, such as a bug report or a ticket.

use std::ops::Range;

use sandtable_fingerprint::looks_like_ip_addr;
use sandtable_syntax::paste;

use crate::kind::{token_length, top_level};
use crate::{FileKind, Files, limits, suggested_name};

/// A file that was found inside a text.
#[derive(Debug, PartialEq, Eq)]
pub struct Excerpt {
    pub name: String,
    pub text: String,
    /// How many lines of the whole text come before it.
    pub lines_above: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    /// `variable` or `locals`, which belong to a job.
    Preamble,
    Job,
    OtherHcl,
    Listing,
}

/// The jobs, configs, specs and `ip addr` listings in a text, if it has several. One alone among other lines is more
/// likely a broken file, whose reader should say what is wrong with it.
pub fn excerpts(text: &str) -> Option<Vec<Excerpt>> {
    let text = paste::clean(Some(text).filter(|text| text.len() <= limits::FILE_BYTES)?);
    let (mut found, mut names) = (Vec::new(), Files::default());
    let (mut offset, mut lines_above) = (0, 0);
    for (part, range) in runs(&text)?.into_iter().take(1000) {
        lines_above += text[std::mem::replace(&mut offset, range.start)..range.start].matches('\n').count() as u32;
        let piece = &text[range];
        let is_whole = match FileKind::of_text(piece) {
            FileKind::Jobspec => part == Part::Job,
            FileKind::AgentConfig => top_level(piece).iter().any(|item| item.is_block),
            kind => [FileKind::IpAddr, FileKind::Volume, FileKind::NodePool, FileKind::Cluster].contains(&kind),
        };
        if is_whole {
            let wish = suggested_name(piece);
            let numbered = (2..).map(|number| wish.replacen('.', &format!("-{number}."), 1));
            let name = [wish.clone()].into_iter().chain(numbered).find(|name| names.get(name).is_none())?;
            names.insert(&name, "");
            found.push(Excerpt { name, text: piece.to_owned(), lines_above });
        }
    }
    Some(found).filter(|found| found.len() > 1)
}

/// Neighbouring parts that make one file. `None` if a block is never closed.
fn runs(text: &str) -> Option<Vec<(Part, Range<usize>)>> {
    let mut runs: Vec<(Part, Range<usize>)> = Vec::new();
    let (mut offset, mut is_open) = (0, false);
    while let Some(line) = text[offset..].split_inclusive('\n').next() {
        let last = if is_open { runs.last_mut() } else { None };
        let goes_on = last.as_ref().is_some_and(|(part, _)| *part == Part::Listing) && is_of_listing(line);
        let part = if goes_on { Some(Part::Listing) } else { part_of(line) };
        let length =
            if part.is_some_and(|it| it != Part::Listing) { item_length(&text[offset..])? } else { line.len() };
        match (last, part) {
            (Some((Part::Job, range)), Some(Part::Preamble)) => range.end = offset + length,
            (Some((known @ Part::Preamble, range)), Some(Part::Job)) => {
                (*known, range.end) = (Part::Job, offset + length)
            }
            (Some((known, range)), Some(part)) if *known == part && part != Part::Job => range.end = offset + length,
            (_, Some(part)) => runs.push((part, offset..offset + length)),
            (_, None) => {}
        }
        let is_blank = line.trim().is_empty() || line.trim_start().starts_with(['#', '/']);
        is_open = part.is_some() || is_open && is_blank;
        offset += length;
    }
    Some(runs)
}

fn is_of_listing(line: &str) -> bool {
    line.starts_with([' ', '\t']) && !line.trim().is_empty() && !line.contains(['{', '='])
}

fn part_of(line: &str) -> Option<Part> {
    if line.starts_with(|first: char| first.is_ascii_digit()) {
        return looks_like_ip_addr(line).then_some(Part::Listing);
    }
    let item = top_level(line).into_iter().next().filter(|item| line.trim_start().starts_with(item.name))?;
    match item.name {
        _ if item.rest.starts_with(':') || item.is_block && !item.rest.starts_with(['{', '"']) => None,
        _ if item.is_block && !item.rest.contains('{') => None,
        "job" if item.is_block => Some(Part::Job),
        "variable" | "variables" | "locals" if item.is_block => Some(Part::Preamble),
        _ => Some(Part::OtherHcl),
    }
}

/// Up to the end of the line on which all brackets are closed.
fn item_length(text: &str) -> Option<usize> {
    let (mut depth, mut offset) = (0_u32, 0);
    while let Some(first) = text[offset..].chars().next() {
        offset += token_length(&text[offset..], first);
        match first {
            '{' | '[' => depth += 1,
            '}' | ']' => depth = depth.saturating_sub(1),
            '\n' if depth == 0 => break,
            _ => {}
        }
    }
    (depth == 0).then_some(offset)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_files_among_prose() {
        let text = "My client has:\n\ndatacenter = \"a\"\nclient {\n}\n\n2: eth0: <UP> mtu 1500\n    inet 10.0.0.1/24\n\
                    and the job \"web\" is\nlocals { n = 1 }\n\njob \"web\" {\n}\njob \"web\" {}\nIt prints\nID = 1\n";
        let found = excerpts(text).unwrap();
        let found: Vec<_> = found.iter().map(|it| (&*it.name, it.lines_above, it.text.lines().count())).collect();
        let expected =
            [("client.hcl", 2, 3), ("ip-addr.txt", 6, 2), ("web.nomad.hcl", 9, 4), ("web-2.nomad.hcl", 13, 1)];
        assert_eq!(found, expected);
    }

    #[test]
    fn a_broken_file_is_no_mixture() {
        assert_eq!(excerpts("job \"a\" {\n}\n  group \"b\" {\n  }\n}\n"), None);
        assert_eq!(excerpts("client {\n}\njob \"a\" {\n"), None);
        assert_eq!(excerpts("client {\n}\nserver {\n}\n"), None);
    }
}
