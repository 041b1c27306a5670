//! The functions that a jobspec may call, and how a call is checked and paid for.

mod collections;
mod digests;
mod encodings;
mod files;
mod format;
mod networks;
mod numbers;
mod strings;
mod time;
mod yaml;

pub use files::Files;

use super::ast::Call;
use super::eval::Outcome;
use super::{Allowed, Entries, Evaluator, Fault, Number, Sequence, Type, Value};
use crate::{Message, Span, did_you_mean, limits};

/// A signature such as `join(separator, lists...)`, and the function.
type Function = (&'static str, fn(&Arguments) -> Answer);
type Answer = Result<Value, Failure>;

const FAMILIES: [&[Function]; 10] = [
    collections::FUNCTIONS,
    digests::FUNCTIONS,
    encodings::FUNCTIONS,
    files::FUNCTIONS,
    format::FUNCTIONS,
    networks::FUNCTIONS,
    numbers::FUNCTIONS,
    strings::FUNCTIONS,
    time::FUNCTIONS,
    yaml::FUNCTIONS,
];
/// These take expressions, not values.
const SPECIAL_FORMS: [&str; 3] = ["can(expression)", "convert(value, type)", "try(expressions...)"];
/// These cost the same however large their arguments are.
const SELECTORS: [&str; 4] = ["element", "index", "length", "lookup"];

/// Every function, as `name(parameters)`.
pub fn function_signatures() -> impl Iterator<Item = &'static str> {
    FAMILIES.into_iter().flatten().map(|(signature, _)| *signature).chain(SPECIAL_FORMS)
}

fn name_of(signature: &str) -> &str {
    signature.split('(').next().unwrap_or_default()
}

enum Failure {
    Argument(usize, String),
    Call(Message),
    /// The result would have this many elements or bytes, so it was not made.
    Elements(u64),
    Bytes(u64),
}

impl<T: Into<Message>> From<T> for Failure {
    fn from(reason: T) -> Failure {
        Failure::Call(reason.into())
    }
}

fn room_for_bytes(bytes: u64) -> Result<(), Failure> {
    if bytes > limits::PRODUCED_BYTES { Err(Failure::Bytes(bytes)) } else { Ok(()) }
}

fn room_for_elements(elements: u64) -> Result<(), Failure> {
    if elements > limits::ELEMENTS { Err(Failure::Elements(elements)) } else { Ok(()) }
}

fn list(items: impl IntoIterator<Item = impl Into<Value>>) -> Value {
    Value::sequence(Sequence::List, items.into_iter().map(Into::into).collect())
}

/// As many values as the signature asks for. Each accessor converts one, and refuses null.
struct Arguments<'a> {
    values: Vec<Value>,
    files: Option<&'a dyn Files>,
    /// How many calls of random functions came before this one.
    serial: usize,
    /// Steps that the call took beyond reading its arguments and writing its result.
    extra_work: std::cell::Cell<u64>,
}

impl Arguments<'_> {
    fn wrong(&self, index: usize, wanted: &str) -> Failure {
        let reason = match &self.values[index] {
            Value::Null => "argument must not be null".to_owned(),
            other => format!("{wanted} required, but have {}", other.type_name()),
        };
        Failure::Argument(index, reason)
    }

    fn text(&self, index: usize) -> Result<String, Failure> {
        self.values[index].to_text().ok_or_else(|| self.wrong(index, "string"))
    }

    fn number(&self, index: usize) -> Result<Number, Failure> {
        self.values[index].to_number().ok_or_else(|| self.wrong(index, "number"))
    }

    fn whole(&self, index: usize) -> Result<i64, Failure> {
        self.number(index)?.as_i64().ok_or_else(|| Failure::Argument(index, "value must be a whole number".to_owned()))
    }

    fn items(&self, index: usize) -> Result<&[Value], Failure> {
        self.values[index].as_list().ok_or_else(|| self.wrong(index, "list"))
    }

    /// The items, all converted to `wanted`, or with `Type::Any` to the type that they have in common.
    fn items_as(&self, index: usize, wanted: &Type) -> Result<Vec<Value>, Failure> {
        wanted.convert_all(self.items(index)?).map_err(|reason| Failure::Argument(index, reason))
    }

    fn texts(&self, index: usize) -> Result<Vec<String>, Failure> {
        let texts = self.items_as(index, &Type::String)?.iter().map(Value::to_text).collect::<Option<_>>();
        texts.ok_or_else(|| Failure::Argument(index, "no element may be null".to_owned()))
    }

    fn entries(&self, index: usize) -> Result<&Entries, Failure> {
        self.values[index].as_map().ok_or_else(|| self.wrong(index, "map"))
    }

    fn positions(&self) -> std::ops::Range<usize> {
        0..self.values.len()
    }
}

impl Evaluator<'_> {
    pub(super) fn call(&mut self, call: &Call, span: Span) -> Outcome {
        if self.allowed == Allowed::Nothing {
            return Err(Fault::new(span, "Function calls not allowed; Functions may not be called here."));
        }
        let name = call.name.as_str();
        let is_named = |signature: &str| signature.strip_prefix(name).is_some_and(|rest| rest.starts_with('('));
        if let Some(signature) = SPECIAL_FORMS.into_iter().find(|signature| is_named(signature)) {
            check_count(signature, call.arguments.len(), span)?;
            return self.special_form(call, span);
        }
        let Some(function) = FAMILIES.into_iter().flatten().find(|(signature, _)| is_named(signature)) else {
            self.budget.work(1000, span)?;
            return Err(unknown_function(call));
        };
        let values = self.arguments(call)?;
        check_count(function.0, values.len(), span)?;
        self.apply(function, call, values, span)
    }

    fn arguments(&mut self, call: &Call) -> Result<Vec<Value>, Fault> {
        let mut values = call.arguments.iter().map(|argument| self.eval(argument)).collect::<Result<Vec<_>, _>>()?;
        if let (true, Some(written)) = (call.expands_last, call.arguments.last()) {
            let last = values.pop().unwrap_or(Value::Null);
            let message = "Invalid expanding argument value; The expanding argument (indicated by ...) must be of a \
                           tuple, list, or set type.";
            self.budget.read(&last, written.span)?;
            values.extend_from_slice(last.as_list().ok_or_else(|| Fault::new(written.span, message))?);
        }
        Ok(values)
    }

    #[inline(never)]
    fn apply(&mut self, (signature, function): &Function, call: &Call, values: Vec<Value>, span: Span) -> Outcome {
        let name = call.name.as_str();
        let selects = SELECTORS.contains(&name);
        self.budget.work(10, span)?;
        values.iter().skip(usize::from(selects)).try_for_each(|value| self.budget.read(value, span))?;
        let arguments = Arguments { values, files: self.files, serial: self.random_calls.len(), extra_work: 0.into() };
        if matches!(name, "uuidv4" | "bcrypt") {
            self.random_calls.push(span);
        }
        let answer = function(&arguments);
        self.budget.work(arguments.extra_work.get(), span)?;
        match answer {
            Ok(value) if selects => Ok(value),
            Ok(value) => {
                let items = value.as_list().map(<[Value]>::len).or(value.as_map().map(Entries::len));
                self.budget.elements(items.unwrap_or(0) as u64, span)?;
                self.budget.bytes(value.as_str().map_or(0, str::len) as u64, span)?;
                let value = self.budget.admit(value, span)?;
                self.budget.read(&value, span).map(|()| value)
            }
            Err(Failure::Elements(count)) => self.budget.elements(count, span).map(|()| Value::Null),
            Err(Failure::Bytes(count)) => self.budget.bytes(count, span).map(|()| Value::Null),
            Err(Failure::Call(Message { text: reason, cause })) => {
                let text = format!("Error in function call; Call to function \"{name}\" failed: {reason}.");
                Err(Fault::new(span, Message { text, cause }))
            }
            Err(Failure::Argument(index, reason)) => {
                let parameter = parameters(signature).take(index + 1).last().unwrap_or_default().trim_end_matches('.');
                let span = call.arguments.get(index).or(call.arguments.last()).map_or(span, |argument| argument.span);
                Err(Fault::new(
                    span,
                    format!("Invalid function argument; Invalid value for \"{parameter}\" parameter: {reason}."),
                ))
            }
        }
    }

    fn special_form(&mut self, call: &Call, span: Span) -> Outcome {
        if let ("convert", [value, wanted]) = (call.name.as_str(), &call.arguments[..]) {
            let (given, wanted) = (self.eval(value)?, Type::written(wanted, true)?);
            self.budget.read(&given, span)?;
            let invalid =
                |reason| format!("Invalid function argument; Invalid value for \"value\" parameter: {reason}.");
            return wanted.convert(&given).map_err(|reason| Fault::new(value.span, invalid(reason)));
        }
        let mut last_reason = Message::from("at least one argument is required");
        let first =
            call.arguments.iter().find_map(|expr| self.eval(expr).map_err(|fault| last_reason = fault.message).ok());
        self.budget.work(10, span)?;
        match first {
            _ if call.name == "can" => Ok(Value::Bool(first.is_some())),
            Some(value) => Ok(value),
            None => {
                let Message { text: reason, cause } = last_reason;
                let text = format!(
                    "Error in function call; Call to function \"try\" failed: no expression succeeded.\n{reason}"
                );
                Err(Fault::new(span, Message { text, cause }))
            }
        }
    }
}

fn parameters(signature: &str) -> impl Iterator<Item = &str> {
    signature.split(['(', ')', ',', ' ']).skip(1).filter(|name| !name.is_empty())
}

fn check_count(signature: &str, given: usize, span: Span) -> Result<(), Fault> {
    let required = parameters(signature).filter(|name| !name.ends_with("...")).count();
    let summary = match given.cmp(&required) {
        std::cmp::Ordering::Less => "Not enough function arguments",
        std::cmp::Ordering::Greater if !signature.contains("...") => "Too many function arguments",
        _ => return Ok(()),
    };
    let detail = format!("Function \"{}\" expects {required} argument(s).", name_of(signature));
    Err(Fault::new(span, format!("{summary}; {detail}")).with_help(format!("it is called as {signature}")))
}

fn unknown_function(call: &Call) -> Fault {
    let name = call.name.as_str();
    let fault = Fault::new(call.name_span, format!("Call to unknown function; There is no function named \"{name}\"."));
    let advice = match name {
        "tostring" => "write convert(value, string)",
        "tonumber" => "write convert(value, number)",
        "tobool" => "write convert(value, bool)",
        "tolist" => "write convert(value, list(string))",
        "toset" => "write convert(value, set(string))",
        "tomap" => "write convert(value, map(string))",
        "templatefile" | "timestamp" | "regex" | "regexall" | "sum" | "startswith" | "endswith" | "one" => {
            "a jobspec has no such function"
        }
        _ => {
            let near = did_you_mean(name, function_signatures().map(name_of));
            return match near {
                Some(near) => fault.with_help(format!("did you mean \"{near}\"?")),
                None => fault,
            };
        }
    };
    fault.with_help(format!("{name} is Terraform's; {advice}"))
}
