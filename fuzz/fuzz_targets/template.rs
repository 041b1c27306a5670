//! Any text as a template: parsed, rendered with stores that are described and that are not, and read as an env file.

#![no_main]

use sandtable_template::{Answer, Instance, MOST_BYTES, Outcome, Query, Syntax, Template, World, parse_env_file};

struct Stores {
    are_described: bool,
}

impl World for Stores {
    fn env(&self, name: &str) -> Option<String> {
        name.starts_with("NOMAD").then(|| "8080".to_owned())
    }

    fn answer(&self, query: &Query) -> Answer {
        match query {
            _ if !self.are_described => Answer::Assumed,
            Query::Key { path, .. } if path.is_empty() => Answer::Missing,
            Query::Key { .. } => Answer::Text(r#"{"a": [1, "é"]}"#.to_owned()),
            Query::NomadService { .. } | Query::NomadServices => Answer::Instances(vec![Instance::default(); 2]),
            _ => Answer::Items([("a".to_owned(), "1".to_owned()), ("b/c".to_owned(), "é".to_owned())].into()),
        }
    }

    fn home(&self) -> (&str, &str) {
        ("default", "global")
    }

    fn denies(&self, function: &str) -> bool {
        function == "plugin"
    }

    fn stand_in(&self) -> &str {
        "unknown"
    }

    fn is_unsure(&self, text: &str) -> bool {
        text.contains(self.stand_in())
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let template = Template::new(text, Syntax::default());
    for are_described in [false, true] {
        match template.render(&Stores { are_described }, are_described).outcome {
            Outcome::Text(rendered) => {
                assert!(rendered.len() <= MOST_BYTES);
                _ = parse_env_file(&rendered, |text| text.contains("unknown"));
            }
            Outcome::Fails(error) => assert!((1..=text.lines().count() + 1).contains(&error.line)),
            Outcome::Waits(queries) => assert!(!queries.is_empty()),
        }
    }
});
