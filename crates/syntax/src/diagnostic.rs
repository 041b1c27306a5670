//! A problem with a file, as data and as text.

use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use serde::Serialize;

use crate::{Location, Source, Span};

/// How much of a long line is kept on each side of the fault's start.
const EXCERPT_CHARS: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Note,
}

/// The causes that callers tell apart.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Cause {
    /// The file may be right, but it is past one of the simulator's own limits.
    Limit,
    /// The variable's name.
    UnsetVariable(String),
    #[default]
    Other,
}

/// What a diagnostic says, and its cause. Plain text has the cause `Other`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    pub text: String,
    pub cause: Cause,
}

impl Message {
    pub fn past_limit(text: impl Into<String>) -> Message {
        Message { text: text.into(), cause: Cause::Limit }
    }
}

impl<T: Into<String>> From<T> for Message {
    fn from(text: T) -> Message {
        Message { text: text.into(), cause: Cause::Other }
    }
}

/// It displays as rustc's do, and carries the line to show, so it can outlive its file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Diagnostic {
    pub severity: Severity,
    /// Where Nomad has words for the mistake, these: `Summary; Detail.`
    pub message: String,
    #[serde(skip)]
    pub cause: Cause,
    pub file: String,
    #[serde(flatten)]
    pub location: Option<Location>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub help: Option<String>,
    #[serde(skip)]
    excerpt: Option<Box<Excerpt>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Excerpt {
    text: String,
    marked: Span,
}

impl Diagnostic {
    /// An error about a file as a whole.
    pub fn error(file: &str, message: impl Into<Message>) -> Diagnostic {
        let Message { text: message, cause } = message.into();
        Diagnostic {
            severity: Severity::Error,
            message,
            cause,
            file: file.to_owned(),
            location: None,
            help: None,
            excerpt: None,
        }
    }

    pub fn warning(file: &str, message: impl Into<Message>) -> Diagnostic {
        Diagnostic { severity: Severity::Warning, ..Diagnostic::error(file, message) }
    }

    pub(crate) fn at(severity: Severity, source: &Source, span: Span, message: Message) -> Diagnostic {
        let location = source.locate(span);
        let excerpt = Some(Box::new(Excerpt::of(source, location)));
        Diagnostic { severity, location: Some(location), excerpt, ..Diagnostic::error(source.name(), message) }
    }

    #[must_use]
    pub fn with_help(self, help: impl Into<String>) -> Diagnostic {
        Diagnostic { help: Some(help.into()), ..self }
    }

    pub fn line(&self) -> Option<u32> {
        self.location.map(|location| location.line)
    }

    /// As Nomad prints it: `web.nomad.hcl:3,5-9: message`.
    pub fn one_line(&self) -> String {
        let position = self.location.map_or_else(|| "<nil>".to_owned(), |at| at.in_file(&self.file));
        format!("{position}: {}", self.message)
    }
}

impl Location {
    /// As Nomad prints it: `web.nomad.hcl:3,5-9`.
    pub fn in_file(&self, file: &str) -> String {
        let Location { line, column, end_line, end_column, .. } = self;
        let name = file.rsplit('/').next().unwrap_or(file);
        if line == end_line {
            format!("{name}:{line},{column}-{end_column}")
        } else {
            format!("{name}:{line},{column}-{end_line},{end_column}")
        }
    }
}

impl Excerpt {
    /// The first line of `location`, marked as far as the location reaches on it.
    fn of(source: &Source, location: Location) -> Excerpt {
        let column = location.column as usize - 1;
        let skipped = column.saturating_sub(EXCERPT_CHARS);
        let mut text: String = source.line_text(location.line).chars().skip(skipped).take(2 * EXCERPT_CHARS).collect();
        if text.is_empty() {
            text.push(' ');
        }
        let start = text.char_indices().nth(column - skipped).map_or(text.len(), |(offset, _)| offset);
        let mut end = (start + location.span.range().len()).min(text.len());
        while !text.is_char_boundary(end) {
            end -= 1;
        }
        Excerpt { text, marked: Span::new(start, end) }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
            Severity::Note => Level::NOTE,
        };
        // Nomad's detail reads best beside the caret, under its summary.
        let (title, detail) = match self.message.split_once("; ") {
            Some((title, detail)) if self.excerpt.is_some() && title.starts_with(char::is_uppercase) => (title, detail),
            _ => (self.message.as_str(), ""),
        };
        let mut paragraphs = detail.split('\n').filter(|line| !line.is_empty());
        let mut group = Group::with_title(level.primary_title(title));
        if let (Some(excerpt), Some(location)) = (&self.excerpt, self.location) {
            let mark = AnnotationKind::Primary.span(excerpt.marked.range()).label(paragraphs.next());
            let snippet = Snippet::source(&excerpt.text).path(&self.file).line_start(location.line as usize);
            group = group.element(snippet.annotation(mark));
        } else if !self.file.is_empty() {
            group = group.element(Origin::path(&self.file));
        }
        for paragraph in paragraphs {
            group = group.element(Level::NOTE.message(paragraph));
        }
        if let Some(help) = &self.help {
            group = group.element(Level::HELP.message(help));
        }
        formatter.write_str(&Renderer::plain().term_width(4 * EXCERPT_CHARS).render(&[group]))
    }
}

impl std::error::Error for Diagnostic {}

#[cfg(test)]
mod tests {
    use crate::Source;

    #[test]
    fn shows_the_line_a_caret_the_cause_and_help() {
        let source = Source::new("web.hcl", "\u{feff}job {\r\n  cuont = 1\r\n}");
        let error = source.error(12..17, "Unsupported argument; Not expected here.").with_help("write `count`");
        assert_eq!(error.one_line(), "web.hcl:2,3-8: Unsupported argument; Not expected here.");
        let expected = "\
error: Unsupported argument
 --> web.hcl:2:3
  |
2 |   cuont = 1
  |   ^^^^^ Not expected here.
  |
  = help: write `count`";
        assert_eq!(error.to_string(), expected);
    }

    #[test]
    fn any_span_can_be_shown() {
        let source = Source::new("f", "é\n\n日本\r\n");
        for start in 0..16 {
            for end in 0..16 {
                assert!(source.error(start..end, "bad").to_string().contains("--> f:"));
            }
        }
    }
}
