//! Input variables: their declarations, the values that are supplied, and validation.

use std::collections::BTreeMap;

use sandtable_model::{Quirk, Release};
use sandtable_syntax::hcl::{self, Allowed, Block, Body, Evaluator, Expr, Mapping, Type, Value};
use sandtable_syntax::{Cause, Diagnostic, Message, Source, Span};
use serde::Serialize;

use crate::names::{check_labels, missing_argument, unsupported_argument, unsupported_block};
use crate::{MOST_ERRORS, Options, Syntax, json_syntax, or_errors, suggestion};

/// A variable, as a form would ask for it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Variable {
    pub name: String,
    /// Its type as HCL writes it, or `any`.
    pub kind: String,
    /// As `-var` would take it. Without one, a value must be supplied.
    pub default: Option<String>,
    pub description: String,
    pub line: u32,
}

/// The variables that a jobspec declares, in written order. Those that cannot be read are left out.
pub fn variables(file: &str, text: &str) -> Vec<Variable> {
    let source = Source::new(file, text);
    let Ok(Syntax::Hcl(body)) = crate::read(&source) else { return Vec::new() };
    // The newest release refuses the fewest.
    let newest = Release::all().last().unwrap_or_default();
    let (declared, _) = declare(&source, &body, newest, &mut Evaluator::new(&source, Allowed::Nothing));
    let mut declared: Vec<_> = declared.into_iter().collect();
    declared.sort_by_key(|(_, variable)| variable.span);
    let listed = |(name, variable): (&str, Declared)| Variable {
        name: name.to_owned(),
        kind: variable.kind.to_string(),
        default: variable.given.map(|given| given.value.to_text().unwrap_or_else(|| given.value.to_hcl())),
        description: variable.description,
        line: source.locate(variable.span).line,
    };
    declared.into_iter().map(listed).collect()
}

struct Declared<'a> {
    span: Span,
    kind: Type,
    description: String,
    rules: Vec<Rule<'a>>,
    given: Option<Given>,
}

struct Given {
    value: Value,
    /// `default`, `env`, `varfile` or `cmd`.
    origin: &'static str,
    /// Where the jobspec has it, or else the variable.
    span: Span,
}

struct Rule<'a> {
    condition: &'a Expr,
    message: String,
    span: Span,
}

type Declarations<'a> = BTreeMap<&'a str, Declared<'a>>;

/// The object `var`.
pub(crate) fn resolve(
    source: &Source,
    body: &Body,
    options: &Options,
    evaluator: &mut Evaluator,
) -> Result<Value, Vec<Diagnostic>> {
    let (mut declared, errors) = declare(source, body, options.release, evaluator);
    or_errors(errors)?;
    let mut errors = Vec::new();
    for (name, text) in &options.env_vars {
        errors.extend(declared.get_mut(name.as_str()).and_then(|variable| variable.set_text(name, text, "env").err()));
    }
    for (file, text) in &options.var_files {
        errors.extend(apply_file(&Source::new(file, text), &mut declared, options.lenient).err());
    }
    for (name, text) in &options.vars {
        match declared.get_mut(name.as_str()) {
            Some(variable) => errors.extend(variable.set_text(name, text, "cmd").err()),
            None if options.lenient => {}
            None => {
                let detail = format!(
                    "A \"{name}\" variable was passed in the command line but was not found in known variables."
                );
                let near = suggestion(name, &declared.keys().copied().collect::<Vec<_>>());
                errors.push(Diagnostic::error(source.name(), format!("Undefined -var variable; {detail}{near}")));
            }
        }
    }
    or_errors(errors)?;
    or_errors(
        declared
            .iter()
            .filter_map(|(name, variable)| variable.check(source, name, evaluator).err())
            .take(MOST_ERRORS)
            .collect(),
    )?;
    let values = declared.into_iter().filter_map(|(name, variable)| Some((name.to_owned(), variable.given?.value)));
    Ok(Value::mapping(Mapping::Object, values.collect()))
}

fn declare<'a>(
    source: &Source,
    body: &'a Body,
    release: Release,
    evaluator: &mut Evaluator,
) -> (Declarations<'a>, Vec<Diagnostic>) {
    let (mut declared, mut errors) = (Declarations::new(), Vec::new());
    let mut add = |name: &'a str, read: &mut dyn FnMut() -> Result<Declared<'a>, Diagnostic>| match (errors.len()
        < MOST_ERRORS)
        .then(read)
    {
        Some(Ok(variable)) if declared.contains_key(name) => {
            errors.push(
                source.error(variable.span, format!("Duplicate variable; Duplicate {name} variable definition found.")),
            );
        }
        Some(Ok(variable)) => _ = declared.insert(name, variable),
        Some(Err(error)) => errors.push(error),
        None => {}
    };
    for block in &body.blocks {
        match (block.kind.as_str(), &block.labels[..]) {
            ("variable", [label]) => {
                add(&label.text, &mut || Declared::of_block(source, &label.text, block, release, evaluator))
            }
            ("variables", _) => {
                for attribute in &block.body.attributes {
                    add(&attribute.name, &mut || {
                        Declared::bare(attribute.name_span).with_default(source, &attribute.expr, evaluator)
                    });
                }
                if let Err(error) = attributes_only(source, &block.body) {
                    add("", &mut || Err(error.clone()));
                }
            }
            _ => {}
        }
    }
    (declared, errors)
}

pub(crate) fn attributes_only(source: &Source, body: &Body) -> Result<(), Diagnostic> {
    let unexpected = |block: &Block| {
        source.error(block.kind_span, format!("Unexpected \"{}\" block; Blocks are not allowed here.", block.kind))
    };
    body.blocks.first().map(unexpected).map_or(Ok(()), Err)
}

fn check_names(source: &Source, body: &Body, attributes: &[&str], blocks: &[&str]) -> Result<(), Diagnostic> {
    if let Some(unknown) = body.attributes.iter().find(|attribute| !attributes.contains(&attribute.name.as_str())) {
        return Err(unsupported_argument(source, unknown, attributes, blocks));
    }
    match body.blocks.iter().find(|block| !blocks.contains(&block.kind.as_str())) {
        Some(unknown) => Err(unsupported_block(source, &unknown.kind, unknown.kind_span, attributes, blocks, "")),
        None => body.blocks.iter().try_for_each(|block| check_labels(source, block, 0)),
    }
}

fn text_of(source: &Source, expr: &Expr, evaluator: &mut Evaluator) -> Result<String, Diagnostic> {
    evaluator
        .evaluate(expr)?
        .to_text()
        .ok_or_else(|| source.error(expr.span, "Unsuitable value type; Unsuitable value: string required"))
}

fn apply_file(file: &Source, declared: &mut Declarations, lenient: bool) -> Result<(), Diagnostic> {
    let body = if hcl::is_json(file.text()) {
        json_syntax::values(file, &hcl::parse_json(file)?)?.into()
    } else {
        hcl::parse(file)?
    };
    attributes_only(file, &body)
        .map_err(|error| error.with_help("a var file holds only lines of the form name = value"))?;
    let mut evaluator = Evaluator::new(file, Allowed::Nothing);
    for attribute in &body.attributes {
        let name = attribute.name.as_str();
        match declared.get_mut(name) {
            Some(variable) => {
                let value = evaluator.evaluate(&attribute.expr)?;
                variable.set(name, &value, "varfile").map_err(|message| file.error(attribute.expr.span, message))?;
            }
            None if lenient => {}
            None => {
                let near = suggestion(name, &declared.keys().copied().collect::<Vec<_>>());
                let message = format!(
                    "Undefined variable; A \"{name}\" variable was set but was not found in known variables.{near}"
                );
                return Err(file
                    .error(attribute.name_span, message)
                    .with_help("declare it in the jobspec, or pass -hcl2-strict=false"));
            }
        }
    }
    Ok(())
}

impl<'a> Declared<'a> {
    fn bare(span: Span) -> Declared<'a> {
        Declared { span, kind: Type::Any, description: String::new(), rules: Vec::new(), given: None }
    }

    fn of_block(
        source: &Source,
        name: &str,
        block: &'a Block,
        release: Release,
        evaluator: &mut Evaluator,
    ) -> Result<Declared<'a>, Diagnostic> {
        check_names(source, &block.body, &["type", "default", "description"], &["validation"])?;
        if !hcl::is_name(name) {
            let detail = "A name must start with a letter or underscore and may contain only letters, digits, underscores, and dashes.";
            return Err(source.error(block.header(), format!("Invalid variable name; {detail}")));
        }
        let mut variable = Declared::bare(block.header());
        if let Some(description) = block.body.attribute("description") {
            variable.description = text_of(source, &description.expr, evaluator)?;
        }
        if let Some(kind) = block.body.attribute("type") {
            variable.kind = hcl::written_type(source, &kind.expr)?;
        }
        if let Some(default) = block.body.attribute("default") {
            variable = variable.with_default(source, &default.expr, evaluator)?;
        }
        variable.rules = block
            .body
            .blocks
            .iter()
            .map(|rule| Rule::of(source, name, rule, release, evaluator))
            .collect::<Result<_, _>>()?;
        Ok(variable)
    }

    fn with_default(
        mut self,
        source: &Source,
        expr: &Expr,
        evaluator: &mut Evaluator,
    ) -> Result<Declared<'a>, Diagnostic> {
        let value = self.kind.convert(&evaluator.evaluate(expr)?).map_err(|reason| {
            let detail = format!("This default value is not compatible with the variable's type constraint: {reason}.");
            source.error(expr.span, format!("Invalid default value for variable; {detail}"))
        })?;
        if self.kind == Type::Any {
            self.kind = Type::of(&value);
        }
        self.given = Some(Given { value, origin: "default", span: expr.span });
        Ok(self)
    }

    fn set(&mut self, name: &str, value: &Value, origin: &'static str) -> Result<(), String> {
        let value = self.kind.convert(value).map_err(|reason| {
            format!("Invalid value for variable; The value for {name} is not compatible with the variable's type constraint: {reason}.")
        })?;
        self.given = Some(Given { value, origin, span: self.span });
        Ok(())
    }

    fn set_text(&mut self, name: &str, text: &str, origin: &'static str) -> Result<(), Diagnostic> {
        let source = Source::new(&format!("<value for var.{name}>"), text);
        let value = match self.kind {
            Type::String | Type::Number | Type::Any => text.into(),
            _ => Evaluator::new(&source, Allowed::Nothing).evaluate(&hcl::parse_expression(&source)?)?,
        };
        self.set(name, &value, origin).map_err(|message| source.error(0..text.len(), message))
    }

    fn check(&self, source: &Source, name: &str, evaluator: &mut Evaluator) -> Result<(), Diagnostic> {
        let Some(given) = &self.given else {
            let text = format!("Unset variable \"{name}\"; A used variable must be set or have a default value.");
            let help =
                format!("give it a default, or supply it with -var {name}=VALUE, a -var-file or NOMAD_VAR_{name}");
            let message = Message { text, cause: Cause::UnsetVariable(name.to_owned()) };
            return Err(source.error(self.span, message).with_help(help));
        };
        evaluator.allowed = Allowed::Functions;
        evaluator.bind("var", Value::mapping(Mapping::Object, [(name.to_owned(), given.value.clone())].into()));
        let verdict = self.rules.iter().try_for_each(|rule| match evaluator.evaluate(rule.condition)?.to_bool() {
            Some(true) => Ok(()),
            Some(false) => {
                let checked = format!(
                    "This was checked by the validation rule at {}.",
                    source.locate(rule.span).in_file(source.name())
                );
                Err(source.error(
                    given.span,
                    format!("Invalid value for {} variable; {}\n\n{checked}", given.origin, rule.message),
                ))
            }
            None => Err(source.error(
                rule.condition.span,
                "Invalid variable validation result; The condition must be either true or false.",
            )),
        });
        evaluator.unbind();
        verdict
    }
}

impl<'a> Rule<'a> {
    fn of(
        source: &Source,
        name: &str,
        block: &'a Block,
        release: Release,
        evaluator: &mut Evaluator,
    ) -> Result<Rule<'a>, Diagnostic> {
        let required = |name| {
            block.body.attribute(name).map(|it| &it.expr).ok_or_else(|| missing_argument(source, block.header(), name))
        };
        let (condition, written) = (required("condition")?, required("error_message")?);
        check_names(source, &block.body, &["condition", "error_message"], &[])?;
        let mentions = condition.mentions();
        let other = mentions.iter().find(|mention| (mention.root, mention.member) != ("var", Some(name)));
        if other.is_some() || mentions.is_empty() {
            let detail = format!(
                "The condition for variable \"{name}\" must refer to var.{name}, and can refer to nothing else."
            );
            return Err(source.error(
                other.map_or(condition.span, |it| it.span),
                format!("Invalid reference in variable validation; {detail}"),
            ));
        }
        let message = text_of(source, written, evaluator)?;
        let is_sentence = !message.starts_with(char::is_lowercase) && message.ends_with(['.', '?', '!']);
        if !is_sentence && release.has(Quirk::ErrorMessageIsSentence) {
            let detail = "Validation error message must be at least one full sentence starting with an uppercase \
                          letter and ending with a period or question mark.";
            return Err(source.error(written.span, format!("Invalid validation error message; {detail}")));
        }
        Ok(Rule { condition, message, span: block.header() })
    }
}
