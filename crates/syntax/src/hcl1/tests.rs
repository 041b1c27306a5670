use super::*;

fn show(object: &Object) -> String {
    let item = |item: &Item| {
        let keys: Vec<_> = item.keys.iter().map(|key| &*key.text).collect();
        format!("{}={}", keys.join("/"), show_value(&item.value))
    };
    object.items.iter().map(item).collect::<Vec<_>>().join(" ")
}

fn show_value(value: &Value) -> String {
    match &value.kind {
        Kind::Text(text) => format!("{text:?}"),
        Kind::Integer(text) | Kind::Fraction(text) => text.clone(),
        Kind::Bool(value) => value.to_string(),
        Kind::Null => "null".into(),
        Kind::List(values) => format!("[{}]", values.iter().map(show_value).collect::<Vec<_>>().join(",")),
        Kind::Object(object) => format!("{{{}}}", show(object)),
    }
}

#[test]
fn reads_every_spelling() {
    for (text, tree) in [
        ("a.b-c = 1, \"d e\" = -1.5e3 f\n=\ntrue", "a.b-c=1 d e=-1.5e3 f=true"),
        ("a b \"c\"\n{ d = [1,, \"x\", {e = 0x1F},] }", "a/b/c={d=[1,\"x\",{e=0x1F}]}"),
        ("# one\na = /* two */ {} // three", "a={}"),
        (r#"a = "\u00e9\x41\101\t ${f("\n")} %{x}""#, r#"a="éAA\t ${f(\"\\n\")} %{x}""#),
        ("a = <<-EOF\n  x\n    y\n  EOF\nb = <<EOF\n  x\n  EOF", r#"a="x\n  y\n" b="  x\n  ""#),
        (r#"{"a": {"b": {"c": 1}, "d": {}}, "e": null,}"#, "a/b={c=1} a/d={} e=null"),
        (r#"{"a": [{"x": 1}, {"b": [{"c": 2}]}], "l": ["p"]}"#, "a={x=1} a/b={c=2} l=[\"p\"]"),
    ] {
        assert_eq!(show(&parse(text).unwrap()), tree, "{text}");
    }
}

#[test]
fn refuses_in_nomads_words() {
    for (text, at, message) in [
        ("\nclass = web", "web", "Unknown token: 2:9 IDENT web"),
        ("a = 'x'", "'", "illegal char"),
        (r#"a = "C:\data""#, "\\", "illegal char escape"),
        ("a = \"x\nb = 1", "\"", "literal not terminated"),
        ("a { b = 1", "{", "object expected closing RBRACE got: EOF"),
        ("c { a \"b\" }", "a", "key 'a \"b\"' expected start of object ('{') or assignment ('=')"),
        ("a = [\"b\" \"c\"]", "\"c\"", "error parsing list, expected comma or list end, got: STRING"),
        ("a = 099", "099", "illegal octal number"),
        ("a = <<EOF\nx", "<<EOF", "heredoc not terminated"),
        ("{\"a\" 1}", "1", "expected: STRING got: NUMBER"),
    ] {
        let error = parse(text).unwrap_err();
        assert_eq!((&text[error.span.range()], error.message.text.as_str()), (at, message));
    }
}

#[test]
fn says_what_nomad_drops() {
    for (text, tree, dropped) in [("{\"a\": 1 \"b\": 2}", "a=1", "\"b\": 2}"), ("a = 1\nb =", "a=1", "b =")] {
        let file = parse(text).unwrap();
        assert_eq!((show(&file).as_str(), &text[file.dropped.unwrap().start as usize..]), (tree, dropped));
    }
}

#[test]
fn deep_nesting_is_refused_by_name() {
    for text in ["a {".repeat(100_000), format!("a = {}", "[".repeat(100_000)), "{\"a\":".repeat(100_000)] {
        assert!(parse(&text).unwrap_err().message.cause == crate::Cause::Limit);
    }
}

#[test]
fn every_cut_of_a_file_is_read_or_refused_within_it() {
    for text in ["é \"\\u00e9${\"\\x4é\"}\" { b = [-0x1, .5e] c = <<-E\n é\n E\n} /* é */", r#"{"é":[{"b":"\101é"}]}"#]
    {
        for (cut, _) in text.char_indices() {
            for part in [&text[..cut], &text[cut..]] {
                if let Err(error) = parse(part) {
                    assert!(part.get(error.span.range()).is_some(), "{part}");
                }
            }
        }
    }
}

#[test]
fn integers_take_gos_bases() {
    assert_eq!(["0x1000", "0100", "-7", "0"].map(parse_integer), [Ok(4096), Ok(64), Ok(-7), Ok(0)]);
    assert_eq!(parse_integer("2GHz").unwrap_err(), "strconv.ParseInt: parsing \"2GHz\": invalid syntax");
    assert!(parse_integer("99999999999999999999").unwrap_err().ends_with("value out of range"));
}
