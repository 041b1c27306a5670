//! `nomad var`. Its output is what the real command prints into a pipe, unless `-out` says otherwise.

use sandtable_cluster::Variable;
use sandtable_model::job::Meta;
use serde::Serialize;

use crate::call::{Call, Done, Exit, OrRefused};
use crate::{Command, text};

pub(crate) const COMMANDS: &[Command] = &[
    Command::new("var put", "PATH [KEY=VALUE...]", "force check-index= out=", put, "Create or update a variable"),
    Command::new("var get", "PATH", "item= out=", get, "Read a variable"),
    Command::new("var list", "[PREFIX]", "out=", list, "List variables"),
    Command::new("var purge", "PATH", "check-index=", purge, "Remove a variable"),
];

#[derive(Serialize)]
struct Whole<'a> {
    #[serde(flatten)]
    variable: &'a Variable,
    #[serde(rename = "Items")]
    items: &'a Meta,
}

fn stored<'a>(call: &'a Call) -> Option<&'a Variable> {
    call.cluster.variables().get(&(call.namespace().to_owned(), call.subject().trim_matches('/').to_owned()))
}

/// Refuses unless the variable's index is the one expected, which is 0 for one that does not exist.
fn check_index(call: &Call, expected: Option<u64>) -> Done {
    let index = stored(call).map_or(0, |variable| variable.modify_index);
    match expected {
        Some(expected) if expected != index => Err(format!(
            "Check-and-Set conflict\n\nYour provided check-index ({expected}) does not match the server-side index \
             ({index}).\nIf you are sure you want to perform this operation, add the -force or -check-index={index} \
             flag before the positional arguments."
        )
        .into()),
        _ => Ok(()),
    }
}

fn show(call: &mut Call, variable: &Variable) -> Done {
    match call.flags.value("out").unwrap_or("json") {
        "none" => Ok(()),
        "json" => {
            let whole = Whole { variable, items: &variable.items };
            call.finish(serde_json::to_string_pretty(&whole).unwrap_or_default())
        }
        "table" => {
            let head = [("Namespace", variable.namespace.clone()), ("Path", variable.path.clone())];
            let head = head.into_iter().chain([("Check Index", variable.modify_index.to_string())]);
            call.say(text::pairs(head.map(|(name, value)| vec![name.to_owned(), value])));
            let items = variable.items.iter().map(|(key, value)| vec![key.clone(), value.clone()]);
            call.finish(format!("\nItems\n{}", text::pairs(items)))
        }
        other => Err(format!("-out={other} is not simulated. There are json, table and none.").into()),
    }
}

fn put(call: &mut Call) -> Done {
    if call.subject().starts_with(['@', '-']) {
        return Err("A variable's specification is not simulated. Give its path, and then KEY=VALUE.".into());
    }
    let item = |pair: &String| -> Result<(String, String), Exit> {
        let (key, value) =
            pair.split_once('=').ok_or_else(|| format!("invalid key/value pair {pair:?}: format must be key=value"))?;
        let value = match value.strip_prefix('@') {
            Some(file) => call.read(file)?.1,
            None if value.starts_with("\\@") => &value[1..],
            None => value,
        };
        Ok((key.to_owned(), value.to_owned()))
    };
    let mut items: Meta = call.flags.operands[1..].iter().map(item).collect::<Result<_, _>>()?;
    items.retain(|_, value| !value.is_empty());
    if !call.flags.is_on("force") {
        check_index(call, Some(call.parsed("check-index")?.unwrap_or(0)))?;
    }
    let (namespace, path) = (call.namespace(), call.subject().trim_matches('/'));
    let variable = call.cluster.put_variable(namespace, path, items).or_refused("Error creating variable")?;
    show(call, &variable)
}

fn get(call: &mut Call) -> Done {
    let variable = stored(call).cloned().ok_or("Variable not found")?;
    match call.flags.value("item") {
        Some(key) => {
            call.finish(variable.items.get(key).ok_or_else(|| format!("Variable does not contain {key:?} item"))?)
        }
        None => show(call, &variable),
    }
}

fn list(call: &mut Call) -> Done {
    let is_shown = |it: &&Variable| call.sees(&it.namespace) && it.path.starts_with(call.subject());
    let shown: Vec<&Variable> = call.cluster.variables().values().filter(is_shown).collect();
    let row = |it: &&Variable| vec![it.namespace.clone(), it.path.clone(), it.modify_time.to_rfc3339()];
    let text = match call.flags.value("out").unwrap_or("json") {
        "json" => serde_json::to_string_pretty(&shown).unwrap_or_default(),
        "terse" => shown.iter().map(|it| it.path.as_str()).collect::<Vec<_>>().join("\n"),
        "table" => text::listing_or("Namespace|Path|Last Updated", shown.iter().map(row), "No variables found"),
        other => return Err(format!("-out={other} is not simulated. There are json, table and terse.").into()),
    };
    call.finish(text)
}

fn purge(call: &mut Call) -> Done {
    check_index(call, call.parsed("check-index")?)?;
    let (namespace, path) = (call.namespace(), call.subject().trim_matches('/'));
    call.cluster.delete_variable(namespace, path);
    call.finish(format!("Successfully purged variable {path:?}!"))
}
