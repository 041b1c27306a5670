//! Types, and conversion to them.

use std::collections::BTreeMap;
use std::fmt;

use super::ast::Kind;
use super::{Entries, Expr, Fault, Mapping, Sequence, Value};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    /// The type of null, and of the items of an empty collection. Everything converts to it.
    Any,
    Bool,
    Number,
    String,
    List(Box<Type>),
    Set(Box<Type>),
    Map(Box<Type>),
    Tuple(Vec<Type>),
    Object(BTreeMap<String, Type>),
}

impl Type {
    pub fn of(value: &Value) -> Type {
        let common = |items: &mut dyn Iterator<Item = &Value>| {
            Box::new(Type::unify(&items.map(Type::of).collect::<Vec<_>>()).unwrap_or(Type::Any))
        };
        let (items, entries) = (value.as_list().unwrap_or_default(), value.as_map().into_iter().flatten());
        match value {
            Value::Null => Type::Any,
            Value::Bool(_) => Type::Bool,
            Value::Number(_) => Type::Number,
            Value::String(_) => Type::String,
            Value::Sequence(Sequence::Tuple, _) => Type::Tuple(items.iter().map(Type::of).collect()),
            Value::Sequence(Sequence::List, _) => Type::List(common(&mut items.iter())),
            Value::Sequence(Sequence::Set, _) => Type::Set(common(&mut items.iter())),
            Value::Mapping(Mapping::Map, _) => Type::Map(common(&mut entries.map(|(_, item)| item))),
            Value::Mapping(Mapping::Object, _) => {
                Type::Object(entries.map(|(key, item)| (key.clone(), Type::of(item))).collect())
            }
        }
    }

    /// The type that an expression such as `list(string)` names.
    pub(super) fn written(expr: &Expr, allows_any: bool) -> Result<Type, Fault> {
        let invalid = |detail: &str| Fault::new(expr.span, format!("Invalid type specification; {detail}"));
        let inner = |expr: &Expr| Type::written(expr, allows_any);
        match (expr.as_keyword(), &expr.kind) {
            (Some("bool"), _) => Ok(Type::Bool),
            (Some("number"), _) => Ok(Type::Number),
            (Some("string"), _) => Ok(Type::String),
            (Some("any"), _) if allows_any => Ok(Type::Any),
            (Some("any"), _) => Err(invalid(
                "The keyword \"any\" cannot be used in this type specification: an exact type is required.",
            )),
            (Some(name @ ("list" | "set" | "map")), _) => {
                Err(invalid(&format!("The {name} type constructor requires one argument specifying the element type.")))
            }
            (Some(name), _) => Err(invalid(&format!("The keyword \"{name}\" is not a valid type specification."))),
            (None, Kind::Call(call)) => match (call.name.as_str(), &call.arguments[..]) {
                ("list", [item]) => Ok(Type::List(Box::new(inner(item)?))),
                ("set", [item]) => Ok(Type::Set(Box::new(inner(item)?))),
                ("map", [item]) => Ok(Type::Map(Box::new(inner(item)?))),
                ("tuple", [Expr { kind: Kind::Tuple(items), .. }]) => {
                    items.iter().map(inner).collect::<Result<_, _>>().map(Type::Tuple)
                }
                ("object", [Expr { kind: Kind::Object(entries), .. }]) => {
                    let entry = |(key, item): &(Expr, Expr)| {
                        let is_bare = |name: &String| name.len() + 2 != key.span.range().len();
                        let name = key.as_literal().and_then(Value::to_text).filter(is_bare);
                        Ok((
                            name.ok_or_else(|| invalid("Object constructor map keys must be attribute names."))?,
                            inner(item)?,
                        ))
                    };
                    entries.iter().map(entry).collect::<Result<_, Fault>>().map(Type::Object)
                }
                (name, _) => Err(invalid(&format!("\"{name}\" with these arguments is not a valid type constructor."))),
            },
            _ => Err(invalid(
                "A type specification is either a primitive type keyword (bool, number, string) or a complex type \
                 constructor call, like list(string).",
            )),
        }
    }

    fn members(&self) -> Vec<Type> {
        match self {
            Type::List(item) | Type::Set(item) | Type::Map(item) => vec![(**item).clone()],
            Type::Tuple(items) => items.clone(),
            Type::Object(entries) => entries.values().cloned().collect(),
            _ => Vec::new(),
        }
    }

    /// A type to which values of all of `types` convert, if there is one.
    pub(super) fn unify(types: &[Type]) -> Option<Type> {
        let known: Vec<&Type> = types.iter().filter(|each| **each != Type::Any).collect();
        let Some(&first) = known.first() else { return Some(Type::Any) };
        let all = |test: &dyn Fn(&Type) -> bool| known.iter().all(|each| test(each));
        if all(&|each| each == first) {
            return Some(first.clone());
        }
        let members: Vec<Vec<Type>> = known.iter().map(|each| each.members()).collect();
        let column = |index: usize| Type::unify(&members.iter().map(|row| row[index].clone()).collect::<Vec<_>>());
        let common = || Type::unify(&members.concat()).map(Box::new);
        match first {
            _ if all(&|each| matches!(each, Type::Bool | Type::Number | Type::String)) => {
                known.contains(&&Type::String).then_some(Type::String)
            }
            Type::Tuple(items) if all(&|each| matches!(each, Type::Tuple(other) if other.len() == items.len())) => {
                (0..items.len()).map(column).collect::<Option<_>>().map(Type::Tuple)
            }
            Type::Object(entries)
                if all(&|each| matches!(each, Type::Object(other) if other.keys().eq(entries.keys()))) =>
            {
                let entry = |(index, key): (usize, &String)| Some((key.clone(), column(index)?));
                entries.keys().enumerate().map(entry).collect::<Option<_>>().map(Type::Object)
            }
            _ if all(&|each| matches!(each, Type::Object(_) | Type::Map(_))) => common().map(Type::Map),
            _ if all(&|each| matches!(each, Type::Tuple(_) | Type::List(_) | Type::Set(_))) => {
                let is_set =
                    all(&|each| !matches!(each, Type::List(_))) && !all(&|each| matches!(each, Type::Tuple(_)));
                common().map(if is_set { Type::Set } else { Type::List })
            }
            _ => None,
        }
    }

    /// The value as this type, or the reason in HCL's words: `a number is required`.
    pub fn convert(&self, value: &Value) -> Result<Value, String> {
        let converted = match (self, value) {
            (Type::Any, _) | (_, Value::Null) | (Type::String, Value::String(_)) => Some(value.clone()),
            (Type::String, _) => value.to_text().map(Value::from),
            (Type::Number, Value::String(_)) => Some(value.to_number().ok_or("a number is required")?.into()),
            (Type::Number, _) => value.to_number().map(Value::from),
            (Type::Bool, Value::String(_)) => Some(value.to_bool().ok_or("a bool is required")?.into()),
            (Type::Bool, _) => value.as_bool().map(Value::from),
            (Type::List(item) | Type::Set(item), Value::Sequence(..)) => {
                let kind = if matches!(self, Type::List(_)) { Sequence::List } else { Sequence::Set };
                Some(Value::sequence(kind, item.convert_all(value.as_list().unwrap_or_default())?))
            }
            (Type::Tuple(types), Value::Sequence(Sequence::Tuple, _)) => {
                let items = value.as_list().unwrap_or_default();
                if items.len() != types.len() {
                    return Err("tuple required".to_owned());
                }
                let items = types.iter().zip(items).map(|(wanted, item)| wanted.convert(item));
                Some(Value::sequence(Sequence::Tuple, items.collect::<Result<_, _>>()?))
            }
            (Type::Map(_) | Type::Object(_), _) => {
                value.as_map().map(|entries| self.convert_entries(entries)).transpose()?
            }
            _ => None,
        };
        converted.ok_or_else(|| format!("{} required, but have {}", self.described(), value.type_name()))
    }

    /// Converts each item. Where this type leaves something open, the items settle it among themselves.
    pub(super) fn convert_all(&self, items: &[Value]) -> Result<Vec<Value>, String> {
        let each = |wanted: &Type, items: &[Value]| -> Result<Vec<Value>, String> {
            let one = |(index, item)| wanted.convert(item).map_err(|reason| format!("element {index}: {reason}"));
            items.iter().enumerate().map(one).collect()
        };
        if *self != Type::Any {
            return each(self, items);
        }
        let common = Type::unify(&items.iter().map(Type::of).collect::<Vec<_>>());
        each(&common.ok_or("all elements must have the same type")?, items)
    }

    fn convert_entries(&self, entries: &Entries) -> Result<Value, String> {
        let Type::Object(wanted) = self else {
            let items = self.members()[0].convert_all(&entries.values().cloned().collect::<Vec<_>>())?;
            return Ok(Value::mapping(Mapping::Map, entries.keys().cloned().zip(items).collect()));
        };
        let entry = |(key, wanted): (&String, &Type)| {
            let item = entries.get(key).ok_or_else(|| format!("attribute \"{key}\" is required"))?;
            Ok((key.clone(), wanted.convert(item).map_err(|reason| format!("attribute \"{key}\": {reason}"))?))
        };
        Ok(Value::mapping(Mapping::Object, wanted.iter().map(entry).collect::<Result<_, String>>()?))
    }

    fn described(&self) -> String {
        match self {
            Type::List(item) => format!("list of {}", item.described()),
            Type::Set(item) => format!("set of {}", item.described()),
            Type::Map(item) => format!("map of {}", item.described()),
            Type::Tuple(_) => "tuple".to_owned(),
            Type::Object(_) => "object".to_owned(),
            _ => self.to_string(),
        }
    }
}

/// As it is written in a `variable` block.
impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Any => formatter.write_str("any"),
            Type::Bool => formatter.write_str("bool"),
            Type::Number => formatter.write_str("number"),
            Type::String => formatter.write_str("string"),
            Type::List(item) => write!(formatter, "list({item})"),
            Type::Set(item) => write!(formatter, "set({item})"),
            Type::Map(item) => write!(formatter, "map({item})"),
            Type::Tuple(items) => {
                write!(formatter, "tuple([{}])", items.iter().map(Type::to_string).collect::<Vec<_>>().join(", "))
            }
            Type::Object(entries) => {
                let entries: Vec<String> = entries.iter().map(|(key, item)| format!("{key} = {item}")).collect();
                write!(formatter, "object({{{}}})", entries.join(", "))
            }
        }
    }
}
