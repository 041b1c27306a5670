//! The text that hcl-rs is given, and the way back from its offsets to tokens.
//!
//! A plain string or a key becomes `"N"` and a number `N`, where N is its token's index, so no two are alike.
//! A template becomes the list `[N,(a),(b),]` of the expressions in it.
//! hcl-rs takes quadratic time over an object's keys, so a wide object holds most of them in parts: `"#N"={...}`.

use std::fmt::Write;

use crate::hcl::Fault;
use crate::hcl::scan::{Tok, Tokens};
use crate::limits;

const KEYS_IN_A_PART: usize = 64;

/// Begins the key of a part.
pub(super) const PART_MARK: char = '#';

pub(super) struct Skeleton {
    pub text: String,
    /// Where each piece of the text starts, and the token that it stands for.
    pieces: Vec<(u32, u32)>,
}

impl Skeleton {
    pub fn of(tokens: &Tokens, makes_parts: bool) -> Result<Skeleton, Fault> {
        let mut skeleton = Skeleton { text: String::new(), pieces: Vec::new() };
        // By the token that opens an object: how many of its items have begun.
        let mut items = vec![0; tokens.list.len()];
        let mut index = 0;
        while index < tokens.list.len() {
            if makes_parts {
                skeleton.divide(tokens, index, &mut items);
            }
            let follows_gap = index > 0 && tokens.at(index - 1).span.end < tokens.at(index).span.start;
            if follows_gap && tokens.at(index).kind != Tok::End {
                skeleton.text.push(' ');
            }
            skeleton.pieces.push((skeleton.text.len() as u32, index as u32));
            index = skeleton.write(tokens, index)? + 1;
        }
        Ok(skeleton)
    }

    pub fn token_at(&self, offset: usize) -> usize {
        let after = self.pieces.partition_point(|&(start, _)| start as usize <= offset);
        self.pieces[after.saturating_sub(1)].1 as usize
    }

    /// Ends or begins a part, if one does so before the token at `index`.
    fn divide(&mut self, tokens: &Tokens, index: usize, items: &mut [usize]) {
        let token = tokens.at(index);
        if token.kind == Tok::CloseBrace {
            self.text.extend(token.partner.filter(|&open| items[open as usize] > KEYS_IN_A_PART).map(|_| '}'));
        } else if let Some(open) = token.parent
            && begins_item(tokens, index)
        {
            let earlier = items[open as usize];
            items[open as usize] += 1;
            if earlier > 0 && earlier.is_multiple_of(KEYS_IN_A_PART) {
                let end = if earlier > KEYS_IN_A_PART { "}," } else { "" };
                _ = write!(self.text, "{end}\"{PART_MARK}{index}\"={{");
            }
        }
    }

    /// Writes what stands for the token at `index`, and returns the last token that this covers.
    fn write(&mut self, tokens: &Tokens, index: usize) -> Result<usize, Fault> {
        let token = tokens.at(index);
        let mut numbered = |before: &str, after: &str| _ = write!(self.text, "{before}{index}{after}");
        match token.kind {
            Tok::OpenQuote if is_plain_string(tokens, index) => {
                numbered("\"", "\"");
                return Ok(tokens.last_of(index));
            }
            Tok::Name if is_bare_key(tokens, index) => numbered("\"", "\""),
            Tok::Number => numbered("", if tokens.is(index + 1, ".") { " " } else { "" }),
            Tok::OpenQuote | Tok::OpenHeredoc => numbered("[", ","),
            Tok::CloseQuote | Tok::CloseHeredoc => self.text.push(']'),
            Tok::OpenInterpolation => self.text.push('('),
            Tok::OpenDirective => {
                let last = directive_head(tokens, index)?;
                if tokens.at(last).kind != Tok::CloseSequence {
                    self.text.push('(');
                }
                return Ok(last);
            }
            Tok::CloseSequence | Tok::CloseParen | Tok::CloseBracket | Tok::CloseBrace if token.partner.is_none() => {
                self.text.push('@');
            }
            Tok::CloseSequence => self.text.push_str("),"),
            Tok::Newline => self.text.push('\n'),
            Tok::Text | Tok::Comment | Tok::End => {}
            Tok::OpenObject => {
                if tokens.is(index + 1, "for") && tokens.at(index + 2).kind != Tok::Name {
                    let message = "Invalid 'for' expression; For expression requires variable name after 'for'.";
                    return Err(
                        Fault::new(tokens.at(index + 2).span, message).with_help("a first key named for needs quotes")
                    );
                }
                check_key_count(tokens, index)?;
                self.text.push('{');
            }
            _ => self.text.push_str(tokens.text_of(index)),
        }
        Ok(index)
    }
}

fn is_plain_string(tokens: &Tokens, index: usize) -> bool {
    let last = tokens.last_of(index);
    last == index + 1 || (last == index + 2 && tokens.at(index + 1).kind == Tok::Text)
}

fn begins_item(tokens: &Tokens, index: usize) -> bool {
    tokens.in_object(index)
        && !matches!(tokens.at(index).kind, Tok::Newline | Tok::End)
        && (matches!(tokens.at(index - 1).kind, Tok::OpenObject | Tok::Newline) || tokens.is(index - 1, ","))
}

fn is_bare_key(tokens: &Tokens, index: usize) -> bool {
    begins_item(tokens, index) && (tokens.is(index + 1, "=") || tokens.is(index + 1, ":"))
}

fn check_key_count(tokens: &Tokens, open: usize) -> Result<(), Fault> {
    let mut keys = 0_isize;
    let mut index = open + 1;
    while tokens.at(index).parent == Some(open as u32) && tokens.at(index).kind != Tok::End {
        keys += isize::from(tokens.is(index, "=") || tokens.is(index, ":")) - isize::from(tokens.is(index, "?"));
        index = tokens.last_of(index) + 1;
    }
    if keys > limits::OBJECT_KEYS as isize {
        Err(Fault::new(tokens.at(open).span, limits::TOO_MANY_KEYS))
    } else {
        Ok(())
    }
}

/// The last token of a directive before its expression, or its closing brace if it takes none.
pub(super) fn directive_head(tokens: &Tokens, open: usize) -> Result<usize, Fault> {
    let keyword = open + 1;
    let fault = |index: usize, message: &str| Err(Fault::new(tokens.at(index).span, message));
    let is_name = |index: usize| tokens.at(index).kind == Tok::Name;
    match tokens.text_of(keyword) {
        "if" => Ok(keyword),
        "else" | "endif" | "endfor" if tokens.last_of(open) == keyword + 1 => Ok(keyword + 1),
        "else" | "endif" | "endfor" => {
            fault(keyword + 1, "Extra characters in directive; Expected a closing brace to end the sequence.")
        }
        "for" => {
            let last_name = if tokens.is(keyword + 2, ",") { keyword + 3 } else { keyword + 1 };
            if is_name(keyword + 1) && is_name(last_name) && tokens.is(last_name + 1, "in") {
                return Ok(last_name + 1);
            }
            fault(keyword, "Invalid 'for' directive; For directive requires one or two names and then 'in'.")
        }
        word if is_name(keyword) => Err(Fault::new(
            tokens.at(keyword).span,
            format!("Invalid template control keyword; {word:?} is not a valid template control keyword."),
        )
        .with_help("for a literal %{, write %%{")),
        _ => Err(Fault::new(
            tokens.at(keyword).span,
            "Invalid template control keyword; A template control keyword (\"if\", \"for\", etc) is required at the \
             beginning of a %{ sequence.",
        )
        .with_help("for a literal %{, write %%{")),
    }
}
