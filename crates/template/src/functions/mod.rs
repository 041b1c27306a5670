//! The functions: which exist, what they take, and who evaluates them.

mod data;
mod go;
mod names;
mod printf;
mod sprig;
mod stores;
mod text;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use crate::run::Pass;
use crate::value::Value;
use crate::{ErrorKind, MOST_BYTES, Syntax, near};

pub enum Fault {
    Error(ErrorKind, String),
    TooLarge,
    /// The function, or this use of it, is not simulated.
    Unevaluated,
}

impl From<String> for Fault {
    fn from(message: String) -> Fault {
        Fault::Error(ErrorKind::Execution, message)
    }
}

type Called = Result<Value, Fault>;

/// Refuses to make `count` things of `size` bytes each if that is too much.
fn afford(count: usize, size: usize) -> Result<(), Fault> {
    if count.saturating_mul(size) > MOST_BYTES { Err(Fault::TooLarge) } else { Ok(()) }
}

#[derive(Clone, Copy)]
pub struct Signature(&'static str);

static OWN: LazyLock<BTreeMap<&str, &str>> =
    LazyLock::new(|| names::OWN.split(' ').filter_map(|entry| entry.split_once(':')).collect());

impl Signature {
    pub const ANY: Signature = Signature("a*");

    /// What it wants, if it does not take that many arguments.
    pub fn refuses(self, count: usize) -> Option<String> {
        match self.0.strip_suffix('*').map(|rest| rest.len() - 1) {
            Some(least) if count < least => Some(format!("want at least {least} got {count}")),
            None if count != self.0.len() => Some(format!("want {} got {count}", self.0.len())),
            _ => None,
        }
    }

    /// The type that it wants there, if the value is not of it.
    pub fn mismatch(self, position: usize, value: &Value) -> Option<&'static str> {
        let letters = self.0.trim_end_matches('*').as_bytes();
        match (letters.get(position).or(letters.last())?, value) {
            (_, Value::Unknown | Value::Pending)
            | (b's', Value::Text(_))
            | (b'i', Value::Int(_))
            | (b'l', Value::List(_) | Value::Absent | Value::Nil) => None,
            (b's', _) => Some("string"),
            (b'i', _) => Some("int"),
            (b'l', _) => Some("[]string"),
            _ => None,
        }
    }
}

pub fn signature(name: &str) -> Signature {
    OWN.get(name).map_or_else(|| sprig::signature(name), |letters| Signature(letters))
}

pub fn exists(name: &str, syntax: Syntax) -> bool {
    let is_among = |names: &str| name.strip_prefix("sprig_").is_some_and(|name| names.split(' ').any(|it| it == name));
    if name.starts_with("nomadService") && !syntax.has_nomad_services
        || name.starts_with("nomadVar") && !syntax.has_variables
    {
        return false;
    }
    OWN.contains_key(name) || is_among(names::SPRIG) || syntax.has_impure_sprig && is_among(names::IMPURE_SPRIG)
}

/// The function that a name which is none was probably meant for.
pub fn meant(name: &str) -> Option<String> {
    let bare = name.strip_prefix("sprig_").unwrap_or(name);
    let own = OWN.keys().copied();
    if let Some(same) = own.clone().find(|known| known.eq_ignore_ascii_case(bare)) {
        return if same == name { None } else { Some(same.to_owned()) };
    }
    if names::SPRIG.split(' ').any(|known| known == bare) {
        return Some(format!("sprig_{bare}"));
    }
    let stem = || own.clone().filter(|known| known.len() > 5 && name.starts_with(known)).max_by_key(|it| it.len());
    let of_sprig = || near(bare, names::SPRIG.split(' ')).map(|near| format!("sprig_{near}"));
    near(name, own.clone()).or_else(stem).map(str::to_owned).or_else(of_sprig)
}

fn holds(value: &Value, test: &dyn Fn(&Value) -> bool) -> bool {
    match value {
        Value::List(items) => items.iter().any(|item| holds(item, test)),
        Value::Map(entries) => entries.values().any(|item| holds(item, test)),
        _ => test(value),
    }
}

pub fn call(pass: &mut Pass, name: &str, arguments: &[Value]) -> Called {
    if arguments.contains(&Value::Pending) {
        return Ok(Value::Pending);
    }
    // These only pass their arguments on, or look for themselves at what is not known.
    let carries = ["index", "print", "printf", "println", "sprig_cat", "sprig_list", "sprig_dict", "sprig_append"];
    let is_unsure = |value: &Value| pass.is_unsure(value) || *value == Value::Items(None);
    if let Some(query) = stores::Function::named(name) {
        let is_unsure = arguments.iter().take(1).any(is_unsure);
        return query.call(pass, arguments, is_unsure);
    }
    if !carries.contains(&name) && arguments.iter().any(|value| holds(value, &is_unsure)) {
        return Ok(Value::Unknown);
    }
    if let Some(name) = name.strip_prefix("sprig_") {
        return sprig::call(pass, name, arguments);
    }
    let families = [go::call, text::call, data::call];
    let mut results = families.into_iter().map(|family| family(pass, name, arguments));
    results.find(|result| !matches!(result, Err(Fault::Unevaluated))).unwrap_or(Err(Fault::Unevaluated))
}
