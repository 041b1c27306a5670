//! What HCL needs of Unicode's tables. In wasm they are the JavaScript engine's, which keeps them out of the download.
//!
//! Unicode never changes how an assigned character composes, and seldom its case, so the two agree on all that both of
//! them know.

pub(super) use tables::is_mark;

/// JavaScript engines take quadratic time to put a run of marks in order. No script piles up nearly so many.
const MARKS_AT_ONCE: usize = 256;

/// The text in normal form C.
pub(super) fn composed(text: &str) -> String {
    if text.len() < MARKS_AT_ONCE {
        return tables::composed(text);
    }
    let mut marks = 0;
    let ends_piece = |character| {
        marks = if is_mark(character) { marks % MARKS_AT_ONCE + 1 } else { 0 };
        marks == MARKS_AT_ONCE
    };
    text.split_inclusive(ends_piece).map(tables::composed).collect()
}

/// One character for one, so `ß` stays as it is.
pub(super) fn capital(character: char) -> char {
    if character.is_ascii() {
        return character.to_ascii_uppercase();
    }
    let (capital, length) = tables::recased(character, true);
    if length == 1 { capital } else { character }
}

pub(super) fn small(character: char) -> char {
    if character.is_ascii() { character.to_ascii_lowercase() } else { tables::recased(character, false).0 }
}

#[cfg(not(target_family = "wasm"))]
mod tables {
    use unicode_normalization::UnicodeNormalization;
    pub use unicode_normalization::char::is_combining_mark as is_mark;

    pub fn composed(text: &str) -> String {
        text.nfc().collect()
    }

    /// The first of the characters that it becomes, and how many they are.
    pub fn recased(character: char, is_upper: bool) -> (char, usize) {
        let (upper, lower) = (character.to_uppercase(), character.to_lowercase());
        let (length, first) = if is_upper { (upper.len(), { upper }.next()) } else { (lower.len(), { lower }.next()) };
        (first.unwrap_or(character), length)
    }
}

#[cfg(target_family = "wasm")]
mod tables {
    use std::cell::RefCell;

    use js_sys::{JsString, RegExp};
    use sandtable_sorted::BTreeMap;

    thread_local! {
        static MARK: RegExp = RegExp::new(r"\p{M}", "u");
        /// A call to JavaScript for each character of a long text would be slow.
        static CASES: RefCell<BTreeMap<(char, bool), (char, usize)>> = const { RefCell::new(BTreeMap::new()) };
    }

    pub fn composed(text: &str) -> String {
        JsString::from(text).normalize("NFC").into()
    }

    pub fn recased(character: char, is_upper: bool) -> (char, usize) {
        let look_up = || {
            let text = JsString::from(&*character.encode_utf8(&mut [0; 4]));
            let text = String::from(if is_upper { text.to_upper_case() } else { text.to_lower_case() });
            (text.chars().next().unwrap_or(character), text.chars().count())
        };
        CASES.with_borrow_mut(|cases| *cases.entry((character, is_upper)).or_insert_with(look_up))
    }

    pub fn is_mark(character: char) -> bool {
        character >= '\u{300}' && MARK.with(|mark| mark.test(character.encode_utf8(&mut [0; 4])))
    }
}
