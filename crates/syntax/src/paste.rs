//! Files as people save and paste them.

use encoding_rs::UTF_8;

use crate::{Diagnostic, Source, Span};

/// The text of a file in UTF-8, or in UTF-16 with a byte order mark, less the mark.
pub fn decode(file: &str, bytes: &[u8]) -> Result<String, Diagnostic> {
    if matches!(bytes, [1..=0x7f, 0, ..] | [0, 1..=0x7f, ..]) {
        let message = "the file is not UTF-8: it has NUL bytes, as UTF-16 without a byte order mark does";
        return Err(Source::new(file, "").error(0..0, message).with_help("save it as UTF-8"));
    }
    let (text, encoding, is_malformed) = UTF_8.decode(bytes);
    if !is_malformed {
        return Ok(text.into_owned());
    }
    let (offset, message) = if encoding == UTF_8 {
        let unmarked = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        (encoding_rs::Encoding::utf8_valid_up_to(unmarked), "the file is not UTF-8")
    } else {
        (text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0), "the file is not UTF-8, and is broken as UTF-16")
    };
    let span = offset..offset + char::REPLACEMENT_CHARACTER.len_utf8();
    Err(Source::new(file, &text).error(span, message).with_help("save it as UTF-8"))
}

/// Undoes what editors and web pages do to text: a byte order mark, CRLF or CR, a Markdown code fence, and, outside
/// straight quotes, no-break spaces and curly quotes. Line numbers are kept; byte offsets are not.
pub fn clean(text: &str) -> String {
    let text = text.replace(if text.contains('\n') { "\r\n" } else { "\r" }, "\n");
    let text = without_fence(text.trim_start_matches('\u{feff}'));
    let mut cleaned = String::with_capacity(text.len());
    let (mut quoted, mut escaped) = (false, false);
    for character in text.chars() {
        cleaned.push(match character {
            _ if quoted => character,
            '“' | '”' => '"',
            _ if is_odd_space(character) => ' ',
            _ => character,
        });
        quoted = character != '\n' && quoted != (character == '"' && !escaped);
        escaped = character == '\\' && !escaped;
    }
    cleaned
}

/// Spaces that look like an ordinary one, or like nothing, and that no parser takes for one.
pub(crate) fn is_odd_space(character: char) -> bool {
    matches!(character, '\u{a0}' | '\u{2000}'..='\u{200b}' | '\u{202f}' | '\u{205f}' | '\u{3000}' | '\u{feff}')
}

/// The first and last lines that are not blank, where they are a Markdown code fence.
pub(crate) fn fence(text: &str) -> Vec<Span> {
    let is_fence = |line: &str| line.starts_with("```") || line.starts_with("~~~");
    let content = text.trim_start_matches(|character: char| character.is_whitespace() || character == '\u{feff}');
    let (start, end) = (text.len() - content.len(), text.trim_end().len());
    let mut spans = Vec::new();
    if is_fence(content) {
        spans.push(Span::new(start, start + content.lines().next().unwrap_or_default().len()));
    }
    let last = text[..end].rfind('\n').map_or(0, |offset| offset + 1);
    if start < last && is_fence(text[last..end].trim_start()) {
        spans.push(Span::new(last, end));
    }
    spans
}

/// The text with spaces in place of a code fence, so offsets are kept.
pub(crate) fn without_fence(text: &str) -> String {
    let mut blanked = text.to_owned();
    for span in fence(text) {
        blanked.replace_range(span.range(), &" ".repeat(span.range().len()));
    }
    blanked
}

/// The first placeholder that some other tool should have filled in, and that tool's name.
///
/// Ask only about a file that has failed: a good jobspec can hold any of these inside a template.
pub fn placeholder(text: &str) -> Option<(Span, &'static str)> {
    let pack = ["var ", "template ", "template\"", ".my.", "meta ", "nomad_pack"];
    let brackets: Vec<Span> = between(text, "[[", "]]").filter(|span| is_go_action(&text[span.range()])).collect();
    if let Some(&first) = brackets.first() {
        let is_pack = brackets.iter().any(|span| pack.iter().any(|word| text[span.range()].contains(word)));
        return Some((first, if is_pack { "nomad-pack" } else { "Levant or nomad-pack" }));
    }
    let jinja = between(text, "{%", "%}").next().map(|span| (span, "Jinja (Ansible)"));
    jinja.or_else(|| between(text, "<%", "%>").next().map(|span| (span, "ERB")))
}

fn between<'a>(text: &'a str, open: &'a str, close: &'a str) -> impl Iterator<Item = Span> + 'a {
    let mut from = 0;
    std::iter::from_fn(move || {
        let start = from + text[from..].find(open)?;
        from = start + open.len() + text[start + open.len()..].find(close)? + close.len();
        Some(Span::new(start, from))
    })
}

/// Tells `[[ .name ]]` from a nested list, a shell test and a TOML table.
fn is_go_action(text: &str) -> bool {
    let inside = text[2..text.len() - 2].trim_start_matches("- ").trim_start();
    let words = ["var ", "template ", "if ", "range ", "or ", "with ", "env ", "meta ", "define ", "consulKey", "/*"];
    inside.starts_with('.') || inside.contains(" := ") || words.iter().any(|word| inside.starts_with(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decodes_what_powershell_writes() {
        assert_eq!(decode("f", b"\xff\xfea\0=\0\xe9\0").unwrap(), "a=é");
        assert_eq!(decode("f", b"\xfe\xff\0a\0=").unwrap(), "a=");
        assert_eq!(decode("f", b"\xef\xbb\xbfa").unwrap(), "a");
    }

    #[test]
    fn other_encodings_are_refused_at_their_line() {
        let cases: [(&[u8], u32); 4] = [
            (b"a\n# caf\xe9\n", 2),
            (b"\xef\xbb\xbf\xef\xbf\xbd\n\n\xe9", 3),
            (b"a\0=\0", 1),
            (b"\xff\xfea\0\n\0=", 2),
        ];
        for (bytes, line) in cases {
            let error = decode("f", bytes).unwrap_err();
            assert_eq!(error.line(), Some(line), "{bytes:?}");
            assert!(error.to_string().contains("not UTF-8"), "{error}");
        }
    }

    #[test]
    fn cleaning_keeps_lines_and_quoted_text() {
        let pasted = "\u{feff}```hcl\r\na\u{a0}= “x”\r\nb = \"\\\"“y”\u{a0}\"\r\n```\r\n";
        assert_eq!(clean(pasted), "      \na = \"x\"\nb = \"\\\"“y”\u{a0}\"\n   \n");
    }

    #[test]
    fn names_the_tool_behind_a_placeholder() {
        let tool = |text| placeholder(text).map(|(_, tool)| tool);
        assert_eq!(tool("count = [[ var \"count\" . ]]"), Some("nomad-pack"));
        assert_eq!(tool("count = [[.count]]"), Some("Levant or nomad-pack"));
        assert_eq!(tool("a = [[1, 2]]\n[[ -f x ]] [[inputs.cpu]]"), None);
    }
}
