//! `sandtable console`: the scenario, then a prompt for more steps.

use std::cell::RefCell;
use std::io::{self, BufRead, IsTerminal};
use std::path::PathBuf;

use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::DefaultHistory;
use rustyline::{CompletionType, Config, Context, Editor, Helper, Highlighter, Hinter, Validator};
use sandtable_advice::{Session, Status};
use sandtable_commands::arguments::ConsoleArgs;
use sandtable_commands::load::{self, Origins};
use sandtable_commands::output::{Exit, fail, finish, print};
use sandtable_commands::refuse;
use sandtable_report::printable;
use sandtable_report::view;

const OWN_WORDS: [&str; 4] = ["report", "why", "help", "exit"];
const HELP: &str = "\
nomad ...                 any nomad command; a name stands for an id
sleep 30s, settle         let time pass
start M, stop M           a machine boots, or loses power
partition M, heal M       a machine loses its link to the servers, or regains it
expect \"text\"             the last nomad command printed this
report                    the groups, findings and fixes as they stand
why JOB.GROUP             every node against every check
exit
";

#[derive(Helper, Highlighter, Hinter, Validator)]
struct Console {
    session: RefCell<Session>,
    origins: Origins,
}

impl Console {
    /// What to print, and whether the line was an `expect` that failed. `None` to leave.
    fn answer(&self, line: &str) -> Option<(String, bool)> {
        let mut session = self.session.borrow_mut();
        let (verb, rest) = line.trim().split_once(' ').unwrap_or((line.trim(), ""));
        let text = match verb {
            "exit" | "quit" => return None,
            "help" => HELP.to_owned(),
            "report" => {
                sandtable_report::text::overview(&session)
                    + &sandtable_report::text::account(
                        &session,
                        &|file, line| self.origins.locate(file, line),
                        sandtable_report::Notes::Folded,
                    )
            }
            "why" => view::explain(session.run(), rest.trim())
                .map_or_else(|message| printable(&message) + "\n", |grid| grid.text()),
            _ => {
                let step = session.exec(line);
                let exit =
                    if step.exit_code == 0 { String::new() } else { format!("(exit code {})\n", step.exit_code) };
                return Some((printable(&step.output) + &exit, verb == "expect" && step.exit_code != 0));
            }
        };
        Some((text, false))
    }

    fn prompt(&self) -> String {
        let seconds = self.session.borrow().run().now_ms() / 1000;
        format!("{:02}:{:02} $ ", seconds / 60, seconds % 60)
    }
}

impl Completer for Console {
    type Candidate = String;

    fn complete(&self, line: &str, position: usize, _: &Context) -> rustyline::Result<(usize, Vec<String>)> {
        let (line, session) = (&line[..position], self.session.borrow());
        let start = line.rfind(' ').map_or(0, |space| space + 1);
        let mut words: Vec<String> = match line[..start].trim() {
            "" => OWN_WORDS.map(String::from).into(),
            "why" => view::picture(session.run()).groups.into_iter().map(|group| group.name).collect(),
            _ => Vec::new(),
        };
        words.retain(|word| word.starts_with(&line[start..]));
        words.extend(view::complete(session.run(), line));
        Ok((start, words.into_iter().map(|word| word + " ").collect()))
    }
}

/// Exits with 2 if an `expect` that was typed has failed, so that piped steps can serve as a check.
pub fn main(args: &ConsoleArgs) -> Exit {
    let (session, origins) = load::play(&args.paths, &args.scenario);
    if session.verdict().status == Status::Unreadable {
        return refuse(&session, &origins);
    }
    let console = Console { session: RefCell::new(session), origins };
    if io::stdin().is_terminal() {
        interact(console).unwrap_or_else(|error| fail(&error.to_string()))
    } else {
        follow(&console)
    }
}

fn follow(console: &Console) -> Exit {
    let mut exit_code = 0;
    for (line, number) in io::stdin().lock().split(b'\n').zip(1..) {
        let line = match line {
            Ok(bytes) => match sandtable_syntax::paste::decode("stdin", &bytes) {
                Ok(line) => line,
                Err(_) => return fail(&format!("line {number} of standard input is not UTF-8")),
            },
            Err(error) => return fail(&format!("cannot read standard input: {error}")),
        };
        let Some((text, has_failed)) = console.answer(&line) else { break };
        exit_code = if has_failed { 2 } else { exit_code };
        if let error @ Err(_) = print(&text) {
            return finish(error, exit_code);
        }
    }
    Exit(exit_code)
}

fn interact(console: Console) -> rustyline::Result<Exit> {
    let report = console.answer("report").unwrap_or_default().0;
    print(&format!("{report}\nType a step, `help` or `exit`. Tab completes.\n"))?;
    let config = Config::builder().completion_type(CompletionType::List).auto_add_history(true).build();
    let mut editor: Editor<Console, DefaultHistory> = Editor::with_config(config)?;
    // Without a history file, the console works all the same.
    let history = history_file();
    if let Some(path) = &history {
        let _ = editor.load_history(path);
    }
    editor.set_helper(Some(console));
    while let Some(prompt) = editor.helper().map(Console::prompt) {
        let answer = match editor.readline(&prompt) {
            Ok(line) => editor.helper().and_then(|console| console.answer(&line)),
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => None,
            Err(error) => return Err(error),
        };
        let Some((text, _)) = answer else { break };
        print(&text)?;
    }
    if let Some(path) = &history {
        let _ = editor.append_history(path);
    }
    Ok(Exit::SUCCESS)
}

fn history_file() -> Option<PathBuf> {
    let state = std::env::var_os("XDG_STATE_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(std::env::home_dir()?.join(".local/state")))?;
    std::fs::create_dir_all(state.join("sandtable")).ok()?;
    Some(state.join("sandtable/history"))
}
