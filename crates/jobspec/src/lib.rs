//! Text to a job as written, with a map back to the text; and volume, node pool and namespace specs.
//!
//! This crate does what Nomad's CLI does before it sends a job. It applies no server's default and knows no cluster.
//! It reads no file: what `file()` may see is passed in.

mod api;
mod decode;
mod dynamic;
mod fold;
mod help;
mod json_syntax;
mod locals;
mod names;
mod placeholders;
mod source_map;
mod specs;
mod values;
mod variables;

use std::sync::Arc;

use sandtable_model::Release;
use sandtable_model::written::Job;
pub use sandtable_syntax::hcl::Files;
use sandtable_syntax::hcl::{self, Allowed, Block, Body, Evaluator};
use sandtable_syntax::{Diagnostic, Source, did_you_mean};

pub use help::{BlockHelp, EntryHelp, schema};
pub use source_map::{Place, SourceMap};
pub use specs::{parse_namespace, parse_node_pool, parse_volume, volume_warnings};
pub use variables::{Variable, variables};

/// Past this many errors, more would only bury the first.
const MOST_ERRORS: usize = 50;

#[derive(Clone, Default)]
pub struct Options<'a> {
    /// As `-var` gives them. They win over var files.
    pub vars: Vec<(String, String)>,
    /// From the environment, without `NOMAD_VAR_`. Var files win over them.
    pub env_vars: Vec<(String, String)>,
    /// Names and texts. Later ones win.
    pub var_files: Vec<(String, String)>,
    /// Pass over values for variables that the job does not declare, as `-hcl2-strict=false` does.
    pub lenient: bool,
    /// Without these, `file()` is refused, as it is by Nomad's HTTP API.
    pub files: Option<&'a dyn Files>,
    pub release: Release,
}

#[derive(Clone, Debug)]
pub struct Parsed {
    pub job: Job,
    pub source_map: SourceMap,
    /// What Nomad passes over in silence, or would refuse although it was understood here.
    pub warnings: Vec<Diagnostic>,
}

/// Reads a jobspec in HCL, in HCL's JSON syntax or in the API's JSON. Spans index `text` as it is given.
pub fn parse_job(file: &str, text: &str, options: &Options) -> Result<Parsed, Vec<Diagnostic>> {
    let source = Arc::new(Source::new(file, text));
    let mut parsed = match read(&source).map_err(|error| vec![error])? {
        Syntax::Api(json) => api::read(&source, &json).map_err(|error| vec![error])?,
        Syntax::Hcl(body) => {
            evaluate(&source, &body, options).map_err(|errors| placeholders::name_tool(&source, errors))?
        }
    };
    parsed.warnings.extend(hcl::paste_warnings(&source));
    parsed.warnings.extend(placeholders::left_in(&parsed.job, &parsed.source_map));
    parsed.warnings.truncate(MOST_ERRORS);
    Ok(parsed)
}

enum Syntax {
    Hcl(Arc<Body>),
    Api(hcl::Expr),
}

fn read(source: &Source) -> Result<Syntax, Diagnostic> {
    if !hcl::is_json(source.text()) {
        return hcl::parse(source).map(Syntax::Hcl);
    }
    let json = hcl::parse_json(source).map_err(|error| hcl::name_the_tool(source, error))?;
    if json_syntax::is_jobspec(&json) {
        json_syntax::file(source, &json).map(|body| Syntax::Hcl(body.into()))
    } else {
        Ok(Syntax::Api(json))
    }
}

fn evaluate(source: &Arc<Source>, body: &Body, options: &Options) -> Result<Parsed, Vec<Diagnostic>> {
    let block = job_block(source, body)?;
    let mut evaluator = Evaluator::new(source, Allowed::Nothing);
    let variables = variables::resolve(source, body, options, &mut evaluator)?;
    evaluator.bind("var", variables);
    (evaluator.allowed, evaluator.files) = (Allowed::RunTimeNames, options.files);
    locals::define(source, body, &mut evaluator)?;
    decode::job(source, block, evaluator, options.release)
}

fn job_block<'a>(source: &Source, body: &'a Body) -> Result<&'a Block, Vec<Diagnostic>> {
    const KINDS: [&str; 4] = ["job", "variable", "variables", "locals"];
    let attributes =
        body.attributes.iter().map(|attribute| names::unsupported_argument(source, attribute, &[], &KINDS));
    let blocks = body.blocks.iter().filter_map(|block| match block.kind.as_str() {
        "job" | "variable" => names::check_labels(source, block, 1).err(),
        "variables" | "locals" => names::check_labels(source, block, 0).err(),
        _ => Some(names::unsupported_block(source, &block.kind, block.kind_span, &[], &KINDS, "File")),
    });
    or_errors(attributes.chain(blocks).take(MOST_ERRORS).collect())?;
    let mut jobs = body.blocks_of("job");
    match (jobs.next(), jobs.next()) {
        (Some(only), None) => Ok(only),
        (Some(first), Some(second)) => {
            let earlier = source.locate(first.header()).in_file(source.name());
            let detail = format!("Only one block of type \"job\" is allowed. Previous definition was at {earlier}.");
            Err(vec![
                source
                    .error(second.header(), format!("Duplicate job block; {detail}"))
                    .with_help("give each job a file"),
            ])
        }
        (None, _) => Err(vec![Diagnostic::error(source.name(), "Missing job block; A job block is required")]),
    }
}

fn or_errors(mut errors: Vec<Diagnostic>) -> Result<(), Vec<Diagnostic>> {
    errors.truncate(MOST_ERRORS);
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}

/// Nomad's ` Did you mean "x"?`, or nothing.
fn suggestion(name: &str, known: &[&str]) -> String {
    did_you_mean(name, known.iter().copied()).map(|near| format!(" Did you mean \"{near}\"?")).unwrap_or_default()
}
