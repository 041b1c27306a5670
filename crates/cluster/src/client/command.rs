//! Reads how long a plain command line runs and how it ends, as in `sleep 5 && echo done && exit 0`.

use sandtable_model::Dur;
use sandtable_model::job::Opaque;

/// What starting a process adds to its `sleep`.
const OVERHEAD: Dur = Dur::millis(20);

#[derive(Debug, PartialEq)]
pub(super) enum Command {
    Ends {
        after: Dur,
        exit_code: i32,
    },
    Forever,
    /// It runs something that cannot be judged, after sleeping this long.
    Unknown {
        after: Dur,
    },
}

pub(super) fn read(config: &Opaque) -> Command {
    let words = ["entrypoint", "command", "args"].into_iter().flat_map(|key| match &config[key] {
        Opaque::Array(items) => &items[..],
        Opaque::Null => &[],
        single => std::slice::from_ref(single),
    });
    let words: Vec<String> = words.map(|word| word.as_str().map_or_else(|| word.to_string(), str::to_owned)).collect();
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    match words[..] {
        [] => Command::Unknown { after: Dur::ZERO },
        [shell, flags, script, ..] if is_shell(shell) && flags.starts_with('-') && flags.ends_with('c') => {
            read_script(script, flags.contains('e'))
        }
        _ => match read_simple(&words) {
            Simple::Takes(duration, exit_code) => Command::Ends { after: duration + OVERHEAD, exit_code },
            Simple::Forever => Command::Forever,
            Simple::Exit(_) | Simple::Unknown => Command::Unknown { after: Dur::ZERO },
        },
    }
}

fn program(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn is_shell(path: &str) -> bool {
    matches!(program(path), "sh" | "bash" | "ash" | "dash" | "zsh")
}

fn read_script(script: &str, mut ends_on_error: bool) -> Command {
    let (mut after, mut exit_code) = (Dur::ZERO, 0);
    for list in split_unquoted(script, &[";", "\n"]) {
        let chain = split_unquoted(list, &["&&"]);
        for (position, simple) in chain.iter().enumerate() {
            let words: Vec<&str> = simple.split_whitespace().collect();
            let is_compound =
                split_unquoted(simple, &["|", " & ", "$(", "`", "<<"]).len() > 1 || simple.trim_end().ends_with('&');
            match read_simple(&words) {
                _ if words.first().is_none_or(|word| word.starts_with('#')) => break,
                _ if words[0] == "set" => {
                    ends_on_error |= words.iter().any(|word| word.starts_with('-') && word.contains('e'))
                }
                Simple::Forever => return Command::Forever,
                Simple::Takes(duration, code) if !is_compound => (after, exit_code) = (after + duration, code),
                Simple::Exit(code) => {
                    return Command::Ends { after: after + OVERHEAD, exit_code: code.unwrap_or(exit_code) };
                }
                _ => return Command::Unknown { after },
            }
            if exit_code != 0 && ends_on_error && position + 1 == chain.len() {
                return Command::Ends { after: after + OVERHEAD, exit_code };
            } else if exit_code != 0 {
                break;
            }
        }
    }
    Command::Ends { after: after + OVERHEAD, exit_code }
}

fn split_unquoted<'a>(text: &'a str, separators: &[&str]) -> Vec<&'a str> {
    let (mut parts, mut start, mut quote) = (Vec::new(), 0, None);
    for (position, character) in text.char_indices() {
        match (quote, character) {
            (None, '\'' | '"') => quote = Some(character),
            (Some(open), _) if character == open => quote = None,
            (Some(_), _) => {}
            (None, _) if position >= start => {
                if let Some(separator) = separators.iter().find(|separator| text[position..].starts_with(**separator)) {
                    parts.push(&text[start..position]);
                    start = position + separator.len();
                }
            }
            (None, _) => {}
        }
    }
    parts.push(&text[start..]);
    parts
}

enum Simple {
    /// How long, and its exit code.
    Takes(Dur, i32),
    Exit(Option<i32>),
    Forever,
    Unknown,
}

fn read_simple(words: &[&str]) -> Simple {
    let Some((name, arguments)) = words.split_first() else { return Simple::Unknown };
    match (program(name), arguments) {
        ("exec", _) => read_simple(arguments),
        ("sleep", ["infinity" | "inf"]) | ("tail", ["-f", "/dev/null"]) | ("while", ["true" | ":"]) => Simple::Forever,
        ("sleep", [_, ..]) => {
            let total = arguments.iter().try_fold(Dur::ZERO, |total, text| Some(total + sleep_time(text)?));
            total.map_or(Simple::Unknown, |total| Simple::Takes(total, 0))
        }
        ("echo" | "printf" | "true" | ":" | "date" | "env" | "hostname" | "pwd" | "touch" | "mkdir", _) => {
            Simple::Takes(Dur::ZERO, 0)
        }
        ("false", _) => Simple::Takes(Dur::ZERO, 1),
        ("exit", []) => Simple::Exit(None),
        ("exit", [code]) => code.parse::<u32>().map_or(Simple::Unknown, |code| Simple::Exit(Some(code as i32 & 255))),
        _ => Simple::Unknown,
    }
}

fn sleep_time(text: &str) -> Option<Dur> {
    let units = [("s", 1), ("m", 60), ("h", 3600), ("d", 86_400), ("", 1)];
    let (number, seconds) = units.into_iter().find_map(|(unit, seconds)| Some((text.strip_suffix(unit)?, seconds)))?;
    number.parse().ok().filter(|number: &f64| *number >= 0.0).map(|number| Dur::secs(seconds).scaled(number))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ends(seconds: i64, exit_code: i32) -> Command {
        Command::Ends { after: Dur::secs(seconds) + OVERHEAD, exit_code }
    }

    #[test]
    fn plain_scripts_are_followed_to_their_end() {
        assert_eq!(read_script("sleep 5 && echo done && exit 0", false), ends(5, 0));
        assert_eq!(read_script("echo 'a; exit 9'; sleep 1m\nexit 3", false), ends(60, 3));
        assert_eq!(read_script("false && sleep 9; sleep 2", false), ends(2, 0));
        assert_eq!(read_script("set -eu\nfalse\nsleep 9", false), ends(0, 1));
    }

    #[test]
    fn other_programs_are_not_guessed_at() {
        assert_eq!(read_script("sleep 2; exec nginx", false), Command::Unknown { after: Dur::secs(2) });
        assert_eq!(read_script("echo hi | nc -l 80", false), Command::Unknown { after: Dur::ZERO });
        assert_eq!(read_script("while true; do sleep 1; done", false), Command::Forever);
    }

    #[test]
    fn a_command_may_be_a_program_or_a_shell() {
        let config = |command: &str, args: &[&str]| {
            [("command", Opaque::from(command)), ("args", args.into())].into_iter().collect()
        };
        assert_eq!(read(&config("/bin/sleep", &["10"])), ends(10, 0));
        assert_eq!(read(&config("bash", &["-ec", "false; sleep 4"])), ends(0, 1));
    }
}
