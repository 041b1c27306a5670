//! Lists, sets and maps.

use std::collections::BTreeSet;

use super::{Answer, Arguments, Failure, Function, list, room_for_elements};
use crate::hcl::{Entries, Mapping, Number, Sequence, Type, Value};

pub(super) const FUNCTIONS: &[Function] = &[
    ("chunklist(list, size)", chunks),
    ("coalesce(values...)", coalesce),
    ("coalescelist(lists...)", coalesce_list),
    ("compact(list)", compact),
    ("concat(lists...)", concat),
    ("contains(list, value)", |args| Ok(args.items(0)?.contains(&args.values[1]).into())),
    ("distinct(list)", distinct),
    ("element(list, index)", element),
    ("flatten(list)", flatten),
    ("index(collection, key)", index),
    ("keys(map)", |args| Ok(like(&args.values[0], args.entries(0)?.keys().map(|key| key.as_str().into()).collect()))),
    ("length(collection)", length),
    ("lookup(map, key, default)", lookup),
    ("merge(maps...)", merge),
    ("range(params...)", range),
    ("setintersection(first_set, other_sets...)", |args| {
        combine(args, |kept, next| kept.retain(|item| next.contains(item)))
    }),
    ("setproduct(sets...)", product),
    ("setunion(first_set, other_sets...)", |args| combine(args, |kept, next| kept.extend(next))),
    ("slice(list, start_index, end_index)", slice),
    ("sort(list)", sort),
    ("values(map)", |args| Ok(like(&args.values[0], args.entries(0)?.values().cloned().collect()))),
    ("zipmap(keys, values)", zip),
];

const LONGEST_RANGE: usize = 1024;

/// Whether all the members of a collection are bound to have one type.
fn is_uniform(value: &Value) -> bool {
    matches!(value, Value::Sequence(Sequence::List | Sequence::Set, _) | Value::Mapping(Mapping::Map, _))
}

/// A list if `source` is uniform, and otherwise a tuple.
fn like(source: &Value, items: Vec<Value>) -> Value {
    Value::sequence(if is_uniform(source) { Sequence::List } else { Sequence::Tuple }, items)
}

fn ordered<'a>(args: &'a Arguments, index: usize) -> Result<&'a [Value], Failure> {
    match args.values[index] {
        Value::Sequence(Sequence::Set, _) => Err(args.wrong(index, "list or tuple")),
        _ => args.items(index),
    }
}

fn chunks(args: &Arguments) -> Answer {
    let items = args.items_as(0, &Type::Any)?;
    let size = match args.whole(1)? {
        ..0 => return Err(Failure::Argument(1, "the size argument must be positive".to_owned())),
        0 => usize::MAX,
        size => usize::try_from(size).unwrap_or(usize::MAX),
    };
    Ok(list(items.chunks(size).map(|chunk| list(chunk.to_vec()))))
}

fn coalesce(args: &Arguments) -> Answer {
    let values = Type::Any.convert_all(&args.values).map_err(|_| "all arguments must have the same type")?;
    Ok(values.into_iter().find(|value| !value.is_null()).ok_or("no non-null arguments")?)
}

fn coalesce_list(args: &Arguments) -> Answer {
    for index in args.positions().filter(|&index| !args.values[index].is_null()) {
        if !ordered(args, index)?.is_empty() {
            return Ok(args.values[index].clone());
        }
    }
    Err("no non-null arguments".into())
}

fn compact(args: &Arguments) -> Answer {
    Ok(list(
        args.items_as(0, &Type::String)?.into_iter().filter(|item| item.as_str().is_some_and(|text| !text.is_empty())),
    ))
}

fn concat(args: &Arguments) -> Answer {
    if args.values.is_empty() {
        return Err("at least one argument is required".into());
    }
    let items = args.positions().map(|index| ordered(args, index)).collect::<Result<Vec<_>, _>>()?.concat();
    let uniform = args.values.iter().all(is_uniform).then(|| Type::Any.convert_all(&items).ok()).flatten();
    Ok(uniform.map_or_else(|| Value::sequence(Sequence::Tuple, items), list))
}

fn distinct(args: &Arguments) -> Answer {
    let mut seen = BTreeSet::new();
    Ok(list(args.items_as(0, &Type::Any)?.into_iter().filter(|item| seen.insert(item.clone()))))
}

fn element(args: &Arguments) -> Answer {
    let items = ordered(args, 0)?;
    let position = args.whole(1)?.checked_rem_euclid(items.len() as i64);
    Ok(items[position.ok_or("cannot use element function with an empty list")? as usize].clone())
}

fn flatten(args: &Arguments) -> Answer {
    fn gather(items: &[Value], flat: &mut Vec<Value>) {
        for item in items {
            match item.as_list() {
                Some(inner) => gather(inner, flat),
                None => flat.push(item.clone()),
            }
        }
    }
    let mut flat = Vec::new();
    gather(args.items(0)?, &mut flat);
    Ok(Value::sequence(Sequence::Tuple, flat))
}

fn index(args: &Arguments) -> Answer {
    let key = &args.values[1];
    let found = match &args.values[0] {
        Value::Mapping(Mapping::Map, _) => args.entries(0)?.get(key.as_str().ok_or("key for map must be string")?),
        _ => {
            let position = key.as_i64().ok_or("key for list must be a whole number")?;
            ordered(args, 0)?.get(usize::try_from(position).unwrap_or(usize::MAX))
        }
    };
    Ok(found.ok_or("invalid index")?.clone())
}

fn length(args: &Arguments) -> Answer {
    let length = match &args.values[0] {
        Value::Mapping(Mapping::Map, _) => args.entries(0)?.len(),
        other => other.as_list().ok_or("collection must be a list, a map or a tuple")?.len(),
    };
    Ok((length as i64).into())
}

fn lookup(args: &Arguments) -> Answer {
    let (entries, default) = (args.entries(0)?, &args.values[2]);
    if default.is_null() {
        return Err(args.wrong(2, "a default"));
    }
    let wanted = match entries.values().next() {
        Some(first) if is_uniform(&args.values[0]) => Type::of(first),
        _ => Type::Any,
    };
    let mismatch = |_| Failure::Argument(2, "the default value must have the same type as the map elements".to_owned());
    let default = wanted.convert(default).map_err(mismatch)?;
    Ok(entries.get(&args.text(1)?).cloned().unwrap_or(default))
}

fn merge(args: &Arguments) -> Answer {
    let mut merged = Entries::new();
    for index in args.positions().filter(|&index| !args.values[index].is_null()) {
        merged.extend(args.entries(index)?.clone());
    }
    let types: Vec<Type> = merged.values().map(Type::of).collect();
    let is_map = !args.values.is_empty()
        && args.values.iter().all(is_uniform)
        && types.windows(2).all(|pair| pair[0] == pair[1]);
    Ok(Value::mapping(if is_map { Mapping::Map } else { Mapping::Object }, merged))
}

fn range(args: &Arguments) -> Answer {
    let zero = Number::from(0);
    let (mut next, end) = match args.values.len() {
        1 => (zero.clone(), args.number(0)?),
        2 | 3 => (args.number(0)?, args.number(1)?),
        _ => return Err("must have one, two, or three arguments".into()),
    };
    let step = if args.values.len() == 3 { args.number(2)? } else { Number::from(if end < next { -1 } else { 1 }) };
    if step == zero || (end != next && (end < next) != (step < zero)) {
        return Err("step must lead from the start towards the end".into());
    }
    let mut numbers = Vec::new();
    while if step < zero { next > end } else { next < end } {
        if numbers.len() == LONGEST_RANGE {
            args.extra_work.set(LONGEST_RANGE as u64);
            return Err("more than 1024 values were generated; either decrease the difference between start and end or use a smaller step".into());
        }
        numbers.push(next.clone());
        next = next.plus(&step).ok_or("the result is not a number")?;
    }
    Ok(list(numbers))
}

fn combine(args: &Arguments, step: fn(&mut BTreeSet<Value>, BTreeSet<Value>)) -> Answer {
    let sets =
        args.positions().map(|index| args.items_as(index, &Type::Any).map(list)).collect::<Result<Vec<_>, _>>()?;
    let sets = Type::Any.convert_all(&sets).map_err(|_| "given sets must all have compatible element types")?;
    let mut sets = sets.iter().map(|set| set.as_list().unwrap_or_default().iter().cloned().collect::<BTreeSet<_>>());
    let mut kept = sets.next().unwrap_or_default();
    for next in sets {
        step(&mut kept, next);
    }
    Ok(Value::sequence(Sequence::Set, kept.into_iter().collect()))
}

fn product(args: &Arguments) -> Answer {
    if args.values.len() < 2 {
        return Err("at least two arguments are required".into());
    }
    let sets = args.positions().map(|index| args.items_as(index, &Type::Any)).collect::<Result<Vec<_>, _>>()?;
    let count = sets.iter().fold(1_u64, |count, set| count.saturating_mul(set.len() as u64));
    room_for_elements(count.saturating_mul(sets.len() as u64 + 1))?;
    let row = |mut number: usize| {
        let mut row = Vec::new();
        for set in sets.iter().rev() {
            row.push(set[number % set.len()].clone());
            number /= set.len();
        }
        row.reverse();
        Value::sequence(Sequence::Tuple, row)
    };
    let has_set = args.values.iter().any(|value| matches!(value, Value::Sequence(Sequence::Set, _)));
    Ok(Value::sequence(if has_set { Sequence::Set } else { Sequence::List }, (0..count as usize).map(row).collect()))
}

fn slice(args: &Arguments) -> Answer {
    let position = |index| args.whole(index).map(|position| usize::try_from(position).unwrap_or(usize::MAX));
    let items = ordered(args, 0)?.get(position(1)?..position(2)?);
    Ok(like(&args.values[0], items.ok_or("the indexes must be in order and within the list")?.to_vec()))
}

fn sort(args: &Arguments) -> Answer {
    let mut texts: Vec<Value> = args.texts(0)?.into_iter().map(Value::from).collect();
    texts.sort();
    Ok(list(texts))
}

fn zip(args: &Arguments) -> Answer {
    let (keys, values) = (args.texts(0)?, ordered(args, 1)?);
    if keys.len() != values.len() {
        return Err(
            format!("number of keys ({}) does not match number of values ({})", keys.len(), values.len()).into()
        );
    }
    let kind = if is_uniform(&args.values[1]) { Mapping::Map } else { Mapping::Object };
    Ok(Value::mapping(kind, keys.into_iter().zip(values.iter().cloned()).collect()))
}
