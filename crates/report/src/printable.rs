//! Users' text, made safe to show.

/// Users' text must not drive the terminal that shows it.
pub fn printable(text: &str) -> String {
    text.chars()
        .map(
            |character| {
                if character.is_control() && character != '\n' && character != '\t' { '\u{fffd}' } else { character }
            },
        )
        .collect()
}
