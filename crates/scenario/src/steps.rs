//! `steps.txt`: one step a line, split as a shell splits words.

use sandtable_model::Dur;
use sandtable_syntax::{Diagnostic, Source, did_you_mean, paste};

/// Past this many, the file is something other than steps.
const MOST_ERRORS: usize = 30;

/// The steps of a scenario that has none.
pub(crate) const ASSUMED: &str = "apply\n";

pub const VERBS: [&str; 10] =
    ["nomad", "apply", "expect", "sleep", "settle", "start", "stop", "partition", "heal", "snapshot"];

#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    pub text: String,
    /// Its number in `steps.txt`; none for a step that was assumed or typed at the console.
    pub number: Option<u32>,
    pub action: Action,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// The words after `nomad`.
    Nomad(Vec<String>),
    /// Files, folders and globs. It is played as the steps that it stands for.
    Apply(Vec<String>),
    Expect(String),
    Sleep(Dur),
    Settle,
    /// Only in a change: settles, and promotes the canaries of the deployments that began after this index.
    RollOut {
        after_index: u64,
    },
    Machine(MachineVerb, String),
    Snapshot(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MachineVerb {
    Start,
    Stop,
    Partition,
    Heal,
    /// Only in a change: it is turned off and given its new config.
    Refit,
    /// Only in a change: it is turned off, and its node is purged.
    Remove,
}

impl Line {
    /// `None` for a blank line or a comment.
    pub fn parse(text: &str) -> Result<Option<Line>, String> {
        if text.contains('\u{1b}') {
            return Err("the line holds a terminal's colour codes; copy it as plain text".to_owned());
        }
        Line::generated(text)
    }

    /// A line that nobody typed, and in which a file's name may hold any character.
    pub(crate) fn generated(text: &str) -> Result<Option<Line>, String> {
        let text = text.trim();
        let text = text.strip_prefix("$ ").unwrap_or(text).trim_start();
        let words = shlex::split(text).ok_or("a quote is not closed")?;
        let Some((verb, rest)) = words.split_first() else { return Ok(None) };
        Ok(Some(Line { text: text.to_owned(), number: None, action: action(verb, rest)? }))
    }
}

/// The steps, or every line that is not one.
pub fn parse(file: &str, text: &str) -> Result<Vec<Line>, Vec<Diagnostic>> {
    let source = Source::new(file, &paste::clean(text));
    let (mut lines, mut errors) = (Vec::<Line>::new(), Vec::new());
    let mut has_command = false;
    for (number, start, text) in logical_lines(source.text()) {
        if errors.len() == MOST_ERRORS {
            break;
        }
        let span = first_line(source.text(), start);
        match Line::parse(&text) {
            Ok(None) => {}
            Ok(Some(Line { action: Action::Expect(_), .. })) if !has_command => {
                errors.push(source.error(span, "`expect` checks the last `nomad` command, and there has been none"));
            }
            Ok(Some(line)) => {
                has_command |= matches!(line.action, Action::Nomad(_) | Action::Apply(_));
                lines.push(Line { number: Some(number), ..line });
            }
            Err(message) => {
                has_command = true;
                errors.push(source.error(span, message));
            }
        }
    }
    if errors.is_empty() { Ok(lines) } else { Err(errors) }
}

/// An error about a line that `parse` gave for this text.
pub(crate) fn error_at(file: &str, text: &str, line: &Line, message: String) -> Diagnostic {
    let source = Source::new(file, &paste::clean(text));
    match logical_lines(source.text()).into_iter().find(|(number, ..)| Some(*number) == line.number) {
        Some((_, start, _)) => source.error(first_line(source.text(), start), message),
        None => Diagnostic::error(file, message),
    }
}

/// The line at an offset, without the space around it.
fn first_line(text: &str, start: usize) -> std::ops::Range<usize> {
    let first = text[start..].lines().next().unwrap_or_default();
    start + (first.len() - first.trim_start().len())..start + first.trim_end().len()
}

/// Each line's number, offset and text, with the lines that a closing backslash joins to it.
pub(crate) fn logical_lines(text: &str) -> Vec<(u32, usize, String)> {
    let mut lines: Vec<(u32, usize, String)> = Vec::new();
    let (mut offset, mut is_continued) = (0, false);
    for (index, raw) in text.split_inclusive('\n').enumerate() {
        let line = raw.trim();
        let head = line.strip_suffix('\\').filter(|head| !head.ends_with('\\') && !line.starts_with('#'));
        match lines.last_mut() {
            Some((_, _, joined)) if is_continued => joined.push_str(head.unwrap_or(line)),
            _ => lines.push((index as u32 + 1, offset, head.unwrap_or(line).to_owned())),
        }
        is_continued = head.is_some();
        offset += raw.len();
    }
    lines
}

fn action(verb: &str, rest: &[String]) -> Result<Action, String> {
    let only = |what: &str, example: &str| match rest {
        [word] => Ok(word.clone()),
        _ => Err(format!("`{verb}` takes one word, {what}, as in: {verb} {example}")),
    };
    let machine = |verb| only("a machine's name", "edge-1").map(|name| Action::Machine(verb, machine_name(&name)));
    match verb {
        "nomad" => match rest.iter().find(|word| ["|", "||", "&&", ">", ">>", "<", "2>&1"].contains(&word.as_str())) {
            Some(word) => Err(format!("a step is one command and no shell runs it, so `{word}` has no meaning")),
            None => Ok(Action::Nomad(rest.to_vec())),
        },
        "apply" => Ok(Action::Apply(rest.to_vec())),
        "expect" => only("the text in quotes", "\"Deployment completed\"").map(Action::Expect),
        "sleep" => only("a duration", "30s").and_then(|word| duration(&word)).map(Action::Sleep),
        "settle" if rest.is_empty() => Ok(Action::Settle),
        "settle" => Err("`settle` takes no words".to_owned()),
        "start" => machine(MachineVerb::Start),
        "stop" => machine(MachineVerb::Stop),
        "partition" => machine(MachineVerb::Partition),
        "heal" => machine(MachineVerb::Heal),
        "snapshot" => only("a label", "placed").map(Action::Snapshot),
        _ if verb.starts_with("NOMAD_") && verb.contains('=') => {
            Err("steps have no environment: give the command its -namespace or -var flag instead".to_owned())
        }
        _ if sandtable_console::commands().any(|command| command.path.split(' ').next() == Some(verb)) => {
            Err(format!("`{verb}` is not a step; did you mean `nomad {verb}`?"))
        }
        _ => Err(match did_you_mean(verb, VERBS) {
            Some(near) => format!("`{verb}` is not a step; did you mean `{near}`?"),
            None => format!("`{verb}` is not a step; a step begins with one of: {}", VERBS.join(", ")),
        }),
    }
}

fn machine_name(word: &str) -> String {
    word.strip_prefix("@node:").unwrap_or(word).to_owned()
}

/// As with the shell's `sleep`, a bare number counts seconds.
fn duration(word: &str) -> Result<Dur, String> {
    let is_bare = word.ends_with(|last: char| last.is_ascii_digit()) && !word.contains(char::is_alphabetic);
    match if is_bare { format!("{word}s").parse::<Dur>() } else { word.parse() } {
        Ok(duration) if duration >= Dur::ZERO => Ok(duration),
        _ => Err(format!("`{word}` is not a duration from 0s to 2562047h, such as 90s, 5m or 1h30m")),
    }
}

/// A word as a step must spell it.
pub fn quote(word: &str) -> String {
    let is_plain = |character: char| character.is_alphanumeric() || "-_./:=@[],+".contains(character);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

/// The values of a flag in either of Nomad's spellings, `-name=value` and `-name value`.
pub fn flag_values<'a>(words: &'a [String], name: &str) -> Vec<&'a str> {
    let mut values = Vec::new();
    let mut words = words.iter();
    while let Some(word) = words.next() {
        match word.strip_prefix('-').map(|flag| flag.trim_start_matches('-')).and_then(|flag| flag.strip_prefix(name)) {
            Some("") => values.extend(words.next().map(String::as_str)),
            Some(rest) => values.extend(rest.strip_prefix('=')),
            None => {}
        }
    }
    values
}

/// What a command does with the file that it names last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileUse {
    Run,
    Plan,
    Validate,
    Volume,
    NodePool,
    Namespace,
}

/// The use of a command's last word, that word, and the number of words before the command's flags.
pub fn file_use(words: &[String]) -> Option<(FileUse, &str, usize)> {
    let word = |index: usize| words.get(index).map_or("", String::as_str);
    let (usage, length) = match (word(0), word(1), word(2)) {
        ("run", ..) => (FileUse::Run, 1),
        ("job", "run", _) => (FileUse::Run, 2),
        ("plan", ..) => (FileUse::Plan, 1),
        ("job", "plan", _) => (FileUse::Plan, 2),
        ("validate", ..) => (FileUse::Validate, 1),
        ("job", "validate", _) => (FileUse::Validate, 2),
        ("volume", "create" | "register", _) => (FileUse::Volume, 2),
        ("node", "pool", "apply") => (FileUse::NodePool, 3),
        ("namespace", "apply", _) => (FileUse::Namespace, 2),
        _ => return None,
    };
    words[length..].last().map(|file| (usage, file.as_str(), length))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn errors(text: &str) -> Vec<(u32, String)> {
        parse("steps.txt", text).unwrap_err().into_iter().map(|error| (error.line().unwrap(), error.message)).collect()
    }

    #[test]
    fn reads_steps_as_people_paste_them() {
        let text =
            "\u{feff}# plan\r\n$ nomad job run \\\r\n  -var 'a=b c' x.hcl\r\n\r\nexpect “all done”\r\nsleep 1.5 # wait";
        let lines = parse("steps.txt", text).unwrap();
        let words = ["job", "run", "-var", "a=b c", "x.hcl"].map(String::from).to_vec();
        let expected = [
            (Some(2), Action::Nomad(words)),
            (Some(5), Action::Expect("all done".to_owned())),
            (Some(6), Action::Sleep(Dur::millis(1500))),
        ];
        assert_eq!(lines.into_iter().map(|line| (line.number, line.action)).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn every_bad_line_is_named_with_its_cause() {
        let found = errors("expect x\nslep 5s\nsleep -1s\nnomad status | grep x\nstop\nexpect \"open");
        let causes = ["there has been none", "did you mean `sleep`", "not a duration", "`|`", "one word", "not closed"];
        assert_eq!(found.len(), causes.len());
        for (index, ((line, message), cause)) in found.iter().zip(causes).enumerate() {
            assert!(*line as usize == index + 1 && message.contains(cause), "{line}: {message}");
        }
    }

    #[test]
    fn a_quoted_word_reads_back_as_itself() {
        for word in ["plain.hcl", "my job.hcl", "it's", "", "#1", "$x"] {
            assert_eq!(shlex::split(&quote(word)).unwrap(), [word]);
        }
    }

    #[test]
    fn flags_are_found_in_both_spellings() {
        let words = ["-var", "a=1", "--var=b=2", "-var-file", "f"].map(String::from);
        assert_eq!((flag_values(&words, "var"), flag_values(&words, "var-file")), (vec!["a=1", "b=2"], vec!["f"]));
    }
}
