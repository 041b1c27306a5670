//! Tells a template for Ansible, Levant, nomad-pack or Terraform from a file that is meant for Nomad as it stands.
//!
//! A good jobspec has `{{ }}`, `[[ ]]` and `${ }` of its own, in templates and scripts, and a broken one must stay an
//! error. So a placeholder counts only on the line at which reading fails, or in a place where nothing would fill it in.

use sandtable_fingerprint::AgentConfig;
use sandtable_jobspec::parse_job;
use sandtable_model::Release;
use sandtable_syntax::{Diagnostic, hcl, paste};

use crate::kind::token_length;
use crate::{FileKind, sift};

const ENDINGS: [&str; 8] = ["j2", "jinja", "jinja2", "tpl", "tmpl", "tftpl", "template", "erb"];
const MARKS: [&str; 6] = ["{{", "[[", "${", "%{", "{%", "<%"];
/// What consul-template and go-sockaddr take with no argument, apart from `GetPrivateIP` and its kin.
const OF_GO_TEMPLATES: [&str; 10] = [
    "end",
    "else",
    "break",
    "continue",
    "timestamp",
    "services",
    "nodes",
    "datacenters",
    "nomadServices",
    "nomadVarList",
];
/// What Nomad itself resolves begins with one of these.
const OF_NOMAD: [&str; 7] = ["var.", "local.", "attr.", "meta.", "node.", "device.", "NOMAD_"];

/// How sure it is that a file is a template.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Evidence {
    /// Its name says so, or Nomad could not read it.
    Certain,
    /// Nomad would take the placeholders for text.
    Likely,
}

pub(crate) fn evidence(name: &str, text: &str, kind: FileKind) -> Option<Evidence> {
    if !MARKS.iter().any(|mark| text.contains(mark)) {
        return None;
    }
    if name.rsplit('.').take(2).any(|ending| ENDINGS.contains(&ending)) && name.contains('.') {
        return Some(Evidence::Certain);
    }
    let text = paste::clean(text);
    let line = |error: &Diagnostic| text.lines().nth(error.line()?.checked_sub(1)? as usize);
    let is_job = kind == FileKind::Jobspec;
    let unreadable = match kind {
        FileKind::AgentConfig => AgentConfig::parse(name, &text, &Release::default()).err().map(|it| *it.diagnostic),
        _ => sift::syntax_error(name, &text),
    };
    if unreadable.as_ref().and_then(line).is_some_and(breaks_syntax) {
        return Some(Evidence::Certain);
    }
    let settings = settings(&text);
    if settings.lines().any(|line| has_jinja(line) || has_go_action(line) || !is_job && has_input(line, "")) {
        return Some(if unreadable.is_some() { Evidence::Certain } else { Evidence::Likely });
    }
    if !is_job || unreadable.is_some() || !has_input(&settings, &text) {
        return None;
    }
    match parse_job(name, &text, &Default::default()) {
        Ok(parsed) => parsed.has_placeholders().then_some(Evidence::Likely),
        Err(errors) => errors.iter().filter_map(line).any(|line| has_input(line, &text)).then_some(Evidence::Certain),
    }
}

/// The paths that a Terraform file renders, from its own folder.
pub(crate) fn rendered_by<'a>(name: &str, text: &'a str) -> impl Iterator<Item = &'a str> {
    let text = if name.ends_with(".tf") { text } else { "" };
    let calls = text.split("templatefile(").skip(1);
    let sources = text.split("\"template_file\"").skip(1).filter_map(|block| Some(block.split_once("file(")?.1));
    let paths = calls.chain(sources).filter_map(|rest| Some(rest.trim_start().strip_prefix('"')?.split_once('"')?.0));
    paths.map(|path| path.split_once("}/").map_or(path, |(_, inside)| inside))
}

/// Whether Terraform would change the text in rendering it.
pub(crate) fn has_terraform_marks(text: &str) -> bool {
    text.contains("${") || text.contains("%{")
}

fn breaks_syntax(line: &str) -> bool {
    let unquoted: String = tokens(line).filter(|token| !token.starts_with(['"', '#'])).collect();
    has_go_action(line)
        || has_jinja(line)
        || ["{{", "{%", "{#", "%{", "<%"].iter().any(|mark| unquoted.contains(mark))
        || unquoted.split("${").skip(1).any(|rest| !OF_NOMAD.iter().any(|root| rest.starts_with(root)))
}

/// `[[ .name ]]` or `[[ fileContents "x" ]]`, and neither a nested list nor a shell's test.
fn has_go_action(line: &str) -> bool {
    let is_action = |rest: &str| {
        let inside = rest.split_once("]]").map_or("", |(inside, _)| inside).trim_start_matches("- ").trim();
        let (first, arguments) = inside.split_once(' ').unwrap_or((inside, ""));
        let is_variable = first.starts_with('$') && (arguments.is_empty() || arguments.starts_with('|'));
        let is_call = hcl::is_name(first) && !first.starts_with('-') && arguments.starts_with(['"', '.', '$', '(']);
        is_variable || is_call
    };
    paste::placeholder(line).is_some() || line.split("[[").skip(1).any(is_action)
}

/// `{{ name }}`, `{{ a.b | filter }}` or `{{ lookup(...) }}`. In Go's templates a name is followed by arguments.
fn has_jinja(line: &str) -> bool {
    line.split("{{").skip(1).map(|rest| rest.trim_start_matches(['-', ' '])).any(|rest| {
        let end = rest.find(|it: char| !it.is_alphanumeric() && !"_.".contains(it)).unwrap_or(rest.len());
        let (name, after) = rest.split_at(end);
        name.starts_with(char::is_alphabetic)
            && !name.starts_with("Get")
            && !OF_GO_TEMPLATES.contains(&name)
            && (after.starts_with(['(', '[']) || after.trim_start().starts_with(['|', '}']))
    })
}

/// `${name}`, unless the job `whole` declares that name, and so has only left out `var.` or `local.`, or a `for` binds it.
fn has_input(text: &str, whole: &str) -> bool {
    let mut names = text.split("${").skip(1).filter_map(|rest| Some(rest.split_once('}')?.0.trim()));
    let loops = whole.split("for ").skip(1).filter_map(|rest| rest.split_once(" in "));
    let bound: Vec<&str> = loops.flat_map(|(names, _)| names.split(',').map(str::trim)).collect();
    let is_declared = |name: &str| bound.contains(&name) || whole.contains(&format!("variable \"{name}\""));
    names.any(|name| hcl::is_name(name) && !name.starts_with("NOMAD_") && !is_declared(name))
}

/// The text without comments, heredocs and the `data` of templates.
fn settings(text: &str) -> String {
    let is_code = |token: &&str| !["#", "//", "/*", "<<"].iter().any(|start| token.starts_with(start));
    let code: String = tokens(text).filter(is_code).collect();
    let is_data =
        |line: &&str| line.split([' ', '=', '\t']).any(|word| word == "data") || line.contains("\"EmbeddedTmpl\"");
    code.split_inclusive('\n').filter(|line| !is_data(line)).collect()
}

fn tokens(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (token, rest) = text.split_at(token_length(text, text.chars().next()?));
        text = rest;
        Some(token)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(line: &str) -> Option<Evidence> {
        let text =
            format!("job \"a\" {{\n group \"g\" {{\n  task \"t\" {{\n   driver = \"docker\"\n{line}\n  }}\n }}\n}}\n");
        evidence("a.nomad", &text, FileKind::Jobspec)
    }

    #[test]
    fn placeholders_make_a_template() {
        for line in [
            "user = [[ .user ]]",
            "user = \"[[ var \"user\" . ]]\"",
            "[[ fileContents \"env.hcl\" ]]",
            "user = \"[[ $user ]]\"",
            "user = {{ user }}",
            "user = \"{{ user | default(\"x\") }}\"",
            "env { A = \"{{ vault_a }}\" }",
            "{% if x %}",
            "%{ for x in xs }",
            "resources { cpu = ${cpu} }",
            "resources { cpu = \"${cpu}\" }",
            "config { image = \"web:${tag}\" }",
        ] {
            assert!(of(line).is_some(), "{line}");
        }
    }

    #[test]
    fn a_job_of_its_own_is_none_even_when_broken() {
        for line in [
            "template {\n data = \"{{ key \"a\" }}\"\n}",
            "template {\n data = <<EOF\n{{ instance }} [[ .Name ]] ${x}\nEOF\n}\nuser = = 1",
            "config { args = [\"--format\", \"{{.Name}}\", \"[[ -f x ]] && echo ${x}\"] }",
            "config { args = [[\"a\"], [\"b\"]] }",
            "resources { cpu = ${var.cpu} }",
            "# image = {{ image }}\nuesr = \"${NOMAD_TASK_NAME}\"",
        ] {
            assert_eq!(of(line), None, "{line}");
        }
    }
}
