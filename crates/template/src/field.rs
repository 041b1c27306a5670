//! `.Name`: the keys of maps, the fields of structures, and their methods.

use crate::run::{Pass, Stop};
use crate::value::{Value, quoted};
use crate::{ErrorKind, Unchecked, near};

impl Pass<'_> {
    pub fn field(&mut self, of: &Value, name: &str, arguments: &[Value]) -> Result<Value, Stop> {
        let stand_in = self.world.stand_in();
        Ok(match (of, name) {
            (Value::Unknown | Value::Pending, _) => of.clone(),
            (Value::Scratch, _) => self.scratch_method(name, arguments),
            (Value::Absent, _) if self.is_strict => {
                return self.fail(ErrorKind::Execution, format_args!("nil data; no entry for key {}", quoted(name)));
            }
            (Value::Absent, _) => Value::Absent,
            (Value::Nil, _) => {
                return self.fail(ErrorKind::Execution, format_args!("nil pointer evaluating interface {{}}.{name}"));
            }
            (Value::Record(fields, _), _) => fields.get(name).cloned().unwrap_or(Value::Unknown),
            (Value::Item { text, .. }, "Value" | "String") => Value::Text(text.clone()),
            (Value::Item { key, .. }, "Key") => Value::Text(key.clone()),
            (Value::Item { .. } | Value::Items(_), "Metadata" | "Parent")
            | (Value::Item { .. }, "MarshalJSON")
            | (Value::Items(None), "Keys" | "Values" | "Tuples" | "ItemsMap") => Value::Unknown,
            (Value::Items(Some(items)), "Keys") => items.keys().cloned().collect(),
            (Value::Items(Some(items)), "Values") => items.values().cloned().collect(),
            (Value::Items(Some(items)), "Tuples") => {
                let tuple = |(key, text): (&String, &String)| {
                    Value::record([("K", key.as_str().into()), ("V", text.as_str().into())], None)
                };
                items.iter().map(tuple).collect()
            }
            (Value::Items(Some(items)), "ItemsMap") => {
                Value::map(items.iter().map(|(key, text)| (key.clone(), text.as_str().into())))
            }
            (Value::Items(_) | Value::Map(_), _) if !arguments.is_empty() => {
                return self.fail(ErrorKind::Execution, format_args!("{name} is not a method but has arguments"));
            }
            (Value::Items(None), _) => Value::item(name, stand_in),
            (Value::Items(Some(items)), _) => match items.get(name) {
                Some(text) => Value::item(name, text),
                None => self.lack(name, items.keys(), Value::item("", ""))?,
            },
            (Value::Map(entries), _) => match entries.get(name) {
                Some(value) => value.clone(),
                None => self.lack(name, entries.keys(), Value::Nil)?,
            },
            // Lists from stores have methods of their own.
            (Value::List(_), "Contains") => Value::Unknown,
            _ => {
                let message = format!("can't evaluate field {name} in type {}", of.type_name());
                return self.fail(ErrorKind::Execution, message);
            }
        })
    }

    fn lack<'k>(&self, name: &str, keys: impl Iterator<Item = &'k String>, zero: Value) -> Result<Value, Stop> {
        if !self.is_strict {
            return Ok(zero);
        }
        let near = near(name, keys.map(String::as_str)).map(str::to_owned);
        let kind = ErrorKind::MissingKey { name: name.to_owned(), near };
        self.fail(kind, format_args!("map has no entry for key {}", quoted(name)))
    }

    fn scratch_method(&mut self, name: &str, arguments: &[Value]) -> Value {
        let key = arguments.first().map(|key| self.show(key)).unwrap_or_default();
        let held = self.scratch.get(&key).cloned();
        let stored = match (name, arguments, held) {
            ("Key", [_], Some(Value::Unknown)) => return Value::Unknown,
            ("Key", [_], held) => return Value::Bool(held.is_some()),
            ("Get", [_], held) => return held.unwrap_or(Value::Nil),
            ("MapValues", [_], Some(Value::Map(entries))) => return entries.values().cloned().collect(),
            ("MapValues", [_], held) => return held.unwrap_or(Value::Nil),
            ("SetX", [_, _], Some(held)) => held,
            ("Set" | "SetX", [_, value], _) => value.clone(),
            ("MapSet" | "MapSetX", [_, inner, value], held) => match held.unwrap_or(Value::map([])) {
                Value::Map(entries) if name == "MapSetX" && entries.contains_key(inner.text()) => Value::Map(entries),
                Value::Map(entries) if entries.len() < 1000 => {
                    Value::map((*entries).clone().into_iter().chain([(self.show(inner), value.clone())]))
                }
                _ => Value::Unknown,
            },
            _ => {
                self.unchecked.get_or_insert_with(|| Unchecked::Function(format!("scratch.{name}")));
                return Value::Unknown;
            }
        };
        self.scratch.insert(key, if self.is_guessing() { Value::Unknown } else { stored });
        "".into()
    }
}
