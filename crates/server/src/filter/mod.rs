//! The language of the `filter` parameter, evaluated on an object's JSON.

mod parse;

use regex_lite::Regex;
use serde_json::Value;

/// Fields that are maps, in which a key may be absent. Anywhere else an unknown name is an error.
const MAPS: &str = "Meta CanaryMeta Attributes Env Config Drivers HostVolumes HostNetworks CSINodePlugins TaskStates \
    TaskGroups Tasks TaskResources Volumes FailedTGAllocs QueuedAllocations Parameters Context Target TaggedAddresses";

#[derive(Debug)]
pub(crate) enum Filter {
    Any(Vec<Filter>),
    All(Vec<Filter>),
    Not(Box<Filter>),
    Test(Vec<String>, Test),
    /// `any` or `all` over a list or a map, with names for each entry's key and value.
    Each {
        needs_all: bool,
        path: Vec<String>,
        names: (String, Option<String>),
        body: Box<Filter>,
    },
}

#[derive(Debug)]
pub(crate) enum Test {
    Equals(String),
    Contains(String),
    Matches(Regex),
    IsEmpty,
    IsNil,
}

/// The names that the enclosing `any` and `all` have bound, innermost first.
struct Scope<'a> {
    name: &'a str,
    value: &'a Value,
    outer: Option<&'a Scope<'a>>,
}

/// Nested `any` and `all` multiply, so the tests of one object are counted.
const MOST_TESTS: u32 = 100_000;

impl Filter {
    pub fn parse(text: &str) -> Result<Filter, String> {
        parse::filter(text)
    }

    pub fn matches(&self, object: &Value) -> Result<bool, String> {
        self.holds(object, None, &mut 0)
    }

    fn holds(&self, object: &Value, scope: Option<&Scope>, tests: &mut u32) -> Result<bool, String> {
        *tests += 1;
        if *tests > MOST_TESTS {
            return Err(format!("the filter passed the limit of {MOST_TESTS} tests of one object"));
        }
        match self {
            Filter::Any(parts) => decide(parts.iter().map(|part| part.holds(object, scope, tests)), false),
            Filter::All(parts) => decide(parts.iter().map(|part| part.holds(object, scope, tests)), true),
            Filter::Not(inner) => inner.holds(object, scope, tests).map(|holds| !holds),
            Filter::Test(path, test) => match select(object, scope, path)? {
                Some(value) => test.holds(value, path),
                None => Ok(matches!(test, Test::IsEmpty | Test::IsNil)),
            },
            Filter::Each { needs_all, path, names: (first, second), body } => {
                let selected = select(object, scope, path)?.unwrap_or(&Value::Null);
                let entries: Vec<(Value, &Value)> = match selected {
                    Value::Null => Vec::new(),
                    Value::Array(items) => (0_u64..).map(Value::from).zip(items).collect(),
                    Value::Object(map) => map.iter().map(|(key, value)| (key.as_str().into(), value)).collect(),
                    _ => return Err(format!("{} is not a list or a map", path.join("."))),
                };
                let verdicts = entries.iter().map(|(key, value)| {
                    let alone = if second.is_none() && selected.is_array() { value } else { key };
                    let outer = Scope { name: first, value: alone, outer: scope };
                    let inner = second.as_ref().map(|name| Scope { name, value, outer: Some(&outer) });
                    body.holds(object, Some(inner.as_ref().unwrap_or(&outer)), tests)
                });
                decide(verdicts, *needs_all)
            }
        }
    }
}

/// Stops at the first verdict that settles the matter, so that a test can guard those after it.
fn decide(mut verdicts: impl Iterator<Item = Result<bool, String>>, needs_all: bool) -> Result<bool, String> {
    verdicts.find(|verdict| verdict.as_ref() != Ok(&needs_all)).unwrap_or(Ok(needs_all))
}

/// `None` for a key that its map lacks.
fn select<'a>(object: &'a Value, scope: Option<&'a Scope>, path: &[String]) -> Result<Option<&'a Value>, String> {
    let bound = std::iter::successors(scope, |scope| scope.outer).find(|scope| scope.name == path[0]);
    let mut value = bound.map_or(object, |scope| scope.value);
    for (part, name) in path.iter().enumerate().skip(usize::from(bound.is_some())) {
        let is_map = part > 0 && !value.is_array() && MAPS.split_whitespace().any(|map| map == path[part - 1]);
        let inner =
            if value.is_array() { name.parse().ok().and_then(|n: usize| value.get(n)) } else { value.get(name) };
        match inner {
            Some(inner) => value = inner,
            None if is_map => return Ok(None),
            None => {
                let cause = format!("couldn't find key: struct field with name {name:?}");
                return Err(format!("error finding value in datum: /{} at part {part}: {cause}", path.join("/")));
            }
        }
    }
    Ok(Some(value))
}

impl Test {
    fn holds(&self, value: &Value, path: &[String]) -> Result<bool, String> {
        Ok(match (self, value) {
            (Test::IsEmpty | Test::IsNil, Value::Null) => true,
            (_, Value::Null) => false,
            (Test::IsNil, Value::Array(_) | Value::Object(_)) => false,
            (Test::IsEmpty, Value::String(text)) => text.is_empty(),
            (Test::IsEmpty, Value::Array(items)) => items.is_empty(),
            (Test::IsEmpty, Value::Object(map)) => map.is_empty(),
            (Test::Equals(wanted), Value::String(_) | Value::Number(_) | Value::Bool(_)) => equals(value, wanted)?,
            (Test::Contains(part), Value::String(text)) => text.contains(part),
            (Test::Contains(key), Value::Object(map)) => map.contains_key(key),
            (Test::Contains(wanted), Value::Array(items)) => {
                decide(items.iter().map(|item| equals(item, wanted)), false)?
            }
            (Test::Matches(pattern), Value::String(text)) => pattern.is_match(text),
            _ => return Err(format!("cannot perform this operation on the type of selector {:?}", path.join("."))),
        })
    }
}

fn equals(value: &Value, wanted: &str) -> Result<bool, String> {
    let verdict = match value {
        Value::String(text) => Some(text == wanted),
        Value::Bool(flag) => sandtable_model::parse_go_bool(wanted).map(|wanted| wanted == *flag),
        Value::Number(number) => match number.as_i128() {
            Some(whole) => wanted.parse().ok().map(|wanted: i128| wanted == whole),
            None => wanted.parse().ok().map(|wanted: f64| number.as_f64() == Some(wanted)),
        },
        _ => None,
    };
    verdict.ok_or_else(|| format!("error getting match value in expression: parsing {wanted:?}: invalid syntax"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(text: &str) -> Result<bool, String> {
        let job = serde_json::json!({
            "ID": "web", "ParentID": "", "Priority": 50, "Stop": false, "Periodic": null, "Datacenters": ["dc1"],
            "Meta": { "pack.name": "shop" }, "TaskGroups": [{ "Name": "app", "Count": 2, "Meta": null }],
        });
        Filter::parse(text)?.matches(&job)
    }

    #[test]
    fn filters_hold_as_on_nomad() {
        for (text, expected) in [
            (r#"ParentID == "" and Periodic is not nil"#, false),
            (r#"Meta["pack.name"] == "shop""#, true),
            (r#""/Meta/pack.name" == `shop`"#, true),
            ("Meta.absent == a", false),
            ("Meta.absent != a", true),
            ("Meta.absent not matches a", true),
            ("Meta.absent is empty", true),
            ("TaskGroups.0.Meta.absent is not empty", false),
            ("we in ID", true),
            ("dc1 not in Datacenters", false),
            (r#"Meta contains "pack.name""#, true),
            (r#"ID matches "^w\\w+$""#, true),
            ("Priority==50 and Stop==false", true),
            ("ID == a and ID == b or ID == web", true),
            ("not (ID == a or ID == web)", false),
            ("Periodic is not nil and Periodic.Spec == x", false),
            ("any TaskGroups as g { g.Count == 2 }", true),
            ("all Meta as key, value { key contains pack and value == other }", false),
        ] {
            assert_eq!(verdict(text), Ok(expected), "{text}");
        }
    }

    #[test]
    fn what_cannot_be_evaluated_is_refused() {
        let (deep, nested) = ("(".repeat(10_000), "any Datacenters as d {".repeat(1000));
        let texts = ["Nope == 1", "ID ==", "Priority > 2", "Priority == a", "Priority is empty", "Periodic.Spec == a"];
        let more =
            ["ID == a b", "TaskGroups.Name == app", "ID matches \"(\"", "ID == \"a", "\"\" == a", &deep, &nested];
        for text in texts.into_iter().chain(more) {
            assert!(verdict(text).is_err(), "{text}");
        }
    }
}
