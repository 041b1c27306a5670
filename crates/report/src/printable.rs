//! Users' text, made safe to show.

const IN_ITS_PLACE: char = '\u{fffd}';

/// Users' text must not drive the terminal that shows it, reorder what stands around it, or command a CI runner.
pub fn printable(text: &str) -> String {
    let text: String = text.chars().map(|character| if acts(character) { IN_ITS_PLACE } else { character }).collect();
    let disarmed = |line: &str| {
        let line = line.replace("##[", "##\u{fffd}").replace("##vso[", "##vso\u{fffd}");
        if is_workflow_command(&line) { line.replacen(':', "\u{fffd}", 1) } else { line }
    };
    text.split_inclusive('\n').map(disarmed).collect()
}

fn acts(character: char) -> bool {
    match character {
        '\n' | '\t' => false,
        // Line and paragraph separators, overrides and isolates of direction, and what XML cannot hold.
        '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}' => true,
        _ => character.is_control(),
    }
}

/// As in `::error::text`, and unlike the address `::1`.
fn is_workflow_command(line: &str) -> bool {
    let rest = line.trim_start().strip_prefix("::");
    rest.is_some_and(|rest| rest.starts_with(|first: char| first.is_ascii_alphabetic()) && rest.contains("::"))
}

#[cfg(test)]
mod tests {
    use super::printable;

    #[test]
    fn only_what_would_act_is_replaced() {
        let plain = "::1 dev lo\n\t[::]:80 é שלום\n## a\n";
        assert_eq!(printable(plain), plain);
        assert_eq!(printable("a\u{1b}[2J\u{9b}\u{202e}\n  ::error::b ##[group]"), "a�[2J��\n  �:error::b ##�group]");
    }
}
