//! What HCL needs of Unicode's tables. In wasm they are the JavaScript engine's, which saves 64 kB of the download.
//!
//! Unicode never changes how an assigned character composes, so the two agree on all that both of them know.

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

#[cfg(not(target_family = "wasm"))]
mod tables {
    use unicode_normalization::UnicodeNormalization;
    pub use unicode_normalization::char::is_combining_mark as is_mark;

    pub fn composed(text: &str) -> String {
        text.nfc().collect()
    }
}

#[cfg(target_family = "wasm")]
mod tables {
    use js_sys::{JsString, RegExp};

    thread_local! {
        static MARK: RegExp = RegExp::new(r"\p{M}", "u");
    }

    pub fn composed(text: &str) -> String {
        JsString::from(text).normalize("NFC").into()
    }

    pub fn is_mark(character: char) -> bool {
        character >= '\u{300}' && MARK.with(|mark| mark.test(character.encode_utf8(&mut [0; 4])))
    }
}
