//! Any bytes as a jobspec and as one expression: parsed, evaluated, formatted and admitted.

#![no_main]

use sandtable_admission::{admit_anywhere, next_launch};
use sandtable_jobspec::{Options, parse_job};
use sandtable_model::Release;
use sandtable_syntax::{Source, hcl, paste};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(text) = paste::decode("fuzz.hcl", bytes) else { return };
    let source = Source::new("fuzz.hcl", &text);
    if let Ok(expr) = hcl::parse_expression(&source) {
        _ = hcl::Evaluator::new(&source, hcl::Allowed::RunTimeNames).evaluate(&expr).map(|value| value.to_hcl());
    }
    if let Ok(formatted) = hcl::format(&source) {
        assert!(hcl::parse(&Source::new("formatted.hcl", &formatted)).is_ok(), "formatting broke the file");
    }
    match parse_job("fuzz.hcl", &text, &Options::default()) {
        Err(errors) => assert!(!errors[0].to_string().is_empty()),
        Ok(parsed) => match admit_anywhere(&parsed.job, Release::default()) {
            Ok(admitted) => _ = admitted.job.periodic.map(|periodic| next_launch(&periodic, 4_000_000_000)),
            Err(rejection) => rejection.problems().iter().for_each(|problem| _ = parsed.source_map.find(&problem.path)),
        },
    }
});
