//! `sandtable explain`: a finding's entry in the manual.

use sandtable_report::manual;
use sandtable_scenario::Code;

use crate::output::{Exit, fail, finish, print};

pub fn main(code: Option<&str>) -> Exit {
    let text = match code.map(str::parse::<Code>) {
        None => Code::ALL.iter().flat_map(|code| [code.as_str(), "\n"]).collect(),
        Some(Ok(code)) => format!("{}\n\n{}\n", code.as_str(), manual::entry(code)),
        Some(Err(message)) => return fail(&message),
    };
    finish(print(&text), 0)
}
