//! The text is that of `serde_json`, byte for byte. The npm package's tests read the tape.

use std::collections::BTreeMap;

use sandtable_json::{Unwritable, to_string, to_tape, to_value};
use serde::Serialize;
use serde_json::json;

fn check(value: impl Serialize) {
    assert_eq!(to_string(&value).unwrap(), serde_json::to_string(&value).unwrap());
    assert_eq!(to_value(&value).unwrap(), serde_json::to_value(&value).unwrap());
}

#[test]
fn scalars() {
    check((i64::MIN, u64::MAX, -1_i8, true, false, (), None::<u8>, Some(0), 'é'));
    check([0.0, -0.0, 1.0, 0.1 + 0.2, 1e21, 5e-324, f64::MAX, f64::NAN, f64::INFINITY]);
    check(["", ",", "a\"b", "\\", "\u{7f}\u{2028}🦀"]);
    (0..128_u8).for_each(|byte| check(char::from(byte)));
    (0..20).for_each(|place| check(format!("{}\"{}", "a".repeat(place), "b".repeat(19 - place))));
}

#[test]
fn containers_that_are_empty_or_end_in_a_comma() {
    check(json!({ "": {}, ",": [[], [{}], [","], { "a\n": null }] }));
}

#[test]
fn a_value_deeper_than_serde_json_reads() {
    check((0..150).fold(json!(1), |inner, _| json!([inner])));
}

#[test]
fn every_kind_of_struct_and_variant() {
    #[derive(Serialize)]
    enum Variant {
        Unit,
        Newtype(u8),
        Tuple(u8, u8),
        Struct { field: u8 },
    }
    #[derive(Serialize)]
    struct Pair(u8, Vec<Variant>);
    #[derive(Serialize)]
    struct Outer {
        pair: Pair,
        #[serde(flatten)]
        more: BTreeMap<&'static str, u8>,
    }
    let variants = vec![Variant::Unit, Variant::Newtype(1), Variant::Tuple(2, 3), Variant::Struct { field: 4 }];
    check(Outer { pair: Pair(0, variants), more: [("more", 5)].into() });
}

#[test]
fn keys_are_strings_or_are_refused() {
    check(BTreeMap::from([(-7, 1), (80, 2)]));
    check(BTreeMap::from([(true, 1)]));
    assert_eq!(to_string(&BTreeMap::from([((1, 2), 3)])), Err(Unwritable));
    assert_eq!(to_string(&BTreeMap::from([(None::<u8>, 3)])), Err(Unwritable));
    assert_eq!(to_tape(&BTreeMap::from([(80, 2)])).err(), Some(Unwritable));
}

#[test]
fn a_tape_holds_repeated_strings_and_keys_once() {
    #[derive(Serialize)]
    struct Port {
        label: &'static str,
        #[serde(skip_serializing_if = "Option::is_none")]
        to: Option<u16>,
    }
    let ports = [("http", None), ("https", Some(443)), ("http", Some(80)), ("https", None)];
    let tape = to_tape(&ports.map(|(label, to)| Port { label, to })).unwrap();
    assert_eq!(tape.strings, ["http".into(), "https".into()]);
    assert_eq!(tape.records, [vec!["label"], vec!["label", "to"]]);
}
