//! Templates against Go's own results, which `go/main.go` records, and against values that are not known.
//!
//! `SANDTABLE_TEMPLATES` names another file of recorded cases.

use sandtable_template::{
    Answer, Instance, Outcome, Query, Rendering, Syntax, Template, Unchecked, World, parse_env_file,
};

/// Either all is known, as in `go/main.go`, or all is assumed.
struct Stores {
    are_known: bool,
}

impl World for Stores {
    fn env(&self, name: &str) -> Option<String> {
        Some(format!("env-{name}"))
    }

    fn answer(&self, query: &Query) -> Answer {
        let instance = |(id, address, port): (&str, &str, u16)| Instance {
            id: id.into(),
            name: "db".into(),
            address: address.into(),
            node: "n".into(),
            port,
            tags: vec!["x".into()],
            ..Instance::default()
        };
        match query {
            _ if !self.are_known => Answer::Assumed,
            Query::Variable { .. } | Query::Secret(_) => Answer::Items([("user".into(), "web".into())].into()),
            Query::Key { .. } => Answer::Text("value".into()),
            Query::NomadService { .. } | Query::ConsulService { .. } => {
                Answer::Instances([("a", "10.0.0.1", 80), ("b", "10.0.0.2", 81)].map(instance).into())
            }
            _ => Answer::Assumed,
        }
    }

    fn home(&self) -> (&str, &str) {
        ("default", "global")
    }

    fn denies(&self, _: &str) -> bool {
        false
    }

    fn stand_in(&self) -> &str {
        "assumed-value"
    }

    fn is_unsure(&self, text: &str) -> bool {
        text.contains(self.stand_in())
    }
}

fn assumed(text: &str) -> Rendering {
    Template::new(text, Syntax::default()).render(&Stores { are_known: false }, false)
}

#[test]
fn text_and_errors_are_those_of_go() {
    let own = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/go/cases.json").to_owned();
    let file = std::fs::read_to_string(std::env::var("SANDTABLE_TEMPLATES").unwrap_or(own)).unwrap();
    let cases: Vec<serde_json::Value> = serde_json::from_str(&file).unwrap();
    let mut differences = Vec::new();
    for case in &cases {
        let field = |key: &str| case[key].as_str().unwrap_or_default();
        let template =
            Template::new(field("text"), Syntax { left: field("left"), right: field("right"), ..Syntax::default() });
        let ours = match template.render(&Stores { are_known: true }, false).outcome {
            Outcome::Text(text) => text,
            Outcome::Fails(error) => format!("error: {}", error.message),
            Outcome::Waits(queries) => format!("waits: {queries:?}"),
        };
        if case["go"].as_str().map_or(template.syntax_error().is_some(), |theirs| theirs != ours) {
            differences.push(format!("{:?}\n  Go:   {:?}\n  ours: {ours:?}", field("text"), field("go")));
        }
    }
    assert!(
        !cases.is_empty() && differences.is_empty(),
        "{} of {}:\n{}",
        differences.len(),
        cases.len(),
        differences.join("\n")
    );
}

#[test]
fn an_assumed_value_causes_no_error() {
    for text in [
        r#"{{ key "a" | parseInt | add 1 | divide 2 }}"#,
        r#"{{ with $all := key "a" | parseJSON }}{{ range $all.hosts }}{{ .name | toUpper }}{{ end }}{{ end }}"#,
        r#"{{ with key "a" }}{{ index (split "," .) 3 }}{{ end }}"#,
        r#"{{ with service "db" }}{{ (index . 2).Port | add 1 }}{{ end }}"#,
        r#"{{ with secret "kv/a" }}{{ .Data.data.key | base64Decode | indent 2 }}{{ end }}"#,
        r#"{{ with nomadVar "a" }}{{ .port.Value | parseInt }}{{ range .Tuples }}{{ .K }}{{ end }}{{ . | toJSON }}{{ end }}"#,
        r#"{{ range nomadVarList "a" }}{{ with nomadVar .Path }}{{ .x }}{{ end }}{{ end }}"#,
        r#"{{ key (printf "%s/b" (key "a")) }}"#,
    ] {
        let rendering = assumed(text);
        assert!(
            matches!(&rendering.outcome, Outcome::Text(it) if it.contains("assumed-value")),
            "{text}: {rendering:?}"
        );
        assert_eq!(rendering.unchecked, None, "{text}");
    }
    let file =
        parse_env_file("assumed-value\nA=it's assumed-value\nB=1", |line| line.contains("assumed-value")).unwrap();
    assert!(file.may_have_more && file.variables["B"] == "1");
}

#[test]
fn a_mistake_that_no_value_could_mend_is_still_an_error() {
    for text in
        [r#"{{ with nomadVar "a" }}{{ .b | toUpper }}{{ end }}"#, r#"{{ with secret "a" }}{{ env "a" "b" }}{{ end }}"#]
    {
        assert!(matches!(assumed(text).outcome, Outcome::Fails(_)), "{text}");
    }
}

#[test]
fn what_cannot_be_evaluated_is_not_checked() {
    let deep = format!("{{{{ {}1{} }}}}", "(".repeat(10_000), ")".repeat(10_000));
    for (text, why) in [
        (r#"{{ sockaddr "GetPrivateIP" | toUpper }}"#, Unchecked::Function("sockaddr".into())),
        (r#"{{ if eq (key "a") "b" }}{{ env 1 }}{{ end }}"#, Unchecked::Guess(1)),
        ("{{ range loop 2000 }}{{ range loop 2000 }}{{ end }}{{ end }}", Unchecked::Limit("steps")),
        (r#"{{ $a := "ab" }}{{ range loop 64 }}{{ $a = print $a $a }}{{ end }}"#, Unchecked::Limit("output")),
        ("{{ loop 9999999999 }}", Unchecked::Limit("output")),
        (r#"{{ define "a" }}{{ template "a" }}{{ end }}{{ template "a" }}"#, Unchecked::Limit("nesting")),
        (&deep, Unchecked::Limit("nesting")),
    ] {
        let rendering = assumed(text);
        assert!(matches!(rendering.outcome, Outcome::Text(_)), "{text}");
        assert_eq!(rendering.unchecked, Some(why), "{text}");
    }
}
