//! What `cluster.hcl` says of Nomad's variables, Consul and Vault.

use std::collections::BTreeMap;

use sandtable_cluster::{Consul, Outside};
use sandtable_model::job::Meta;
use sandtable_syntax::hcl::Value;

use super::fields::Fields;
use crate::Place;

#[derive(Clone, Debug, Default)]
pub struct Stores {
    /// `variables = "none"`: there are none but those of the blocks.
    pub has_no_other_variables: bool,
    pub variables: Vec<Variable>,
    pub outside: Outside,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub namespace: String,
    pub path: String,
    /// Empty where they are not told, and any is taken to be there.
    pub items: Meta,
    pub place: Place,
}

impl Stores {
    pub fn variable(&self, namespace: &str, path: &str) -> Option<&Variable> {
        self.variables.iter().find(|variable| variable.namespace == namespace && variable.path == path)
    }

    /// Several `consul` or `vault` blocks add up.
    pub(super) fn read(fields: &mut Fields) -> Stores {
        let none = |value: &Value| match value.as_str() {
            Some("none") => Ok(()),
            _ => Err("`variables` can only be \"none\"; a `variable` block describes one that exists".to_owned()),
        };
        let mut stores =
            Stores { has_no_other_variables: fields.get("variables", none).is_some(), ..Stores::default() };
        fields.each("variable", "nomad/jobs/web", &mut |fields, path, span| {
            let namespace = fields.text("namespace").unwrap_or_else(|| "default".to_owned());
            let (path, items) = (path.trim_matches('/').to_owned(), fields.map("items").unwrap_or_default());
            if stores.variable(&namespace, &path).is_some() {
                fields.refuse(span, format!("there is already a variable {path:?} in the namespace {namespace:?}"));
            }
            stores.variables.push(Variable { namespace, path, items, place: fields.place(span) });
        });
        fields.each("consul", "", &mut |fields, _, _| {
            let Consul { keys, services } = stores.outside.consul.get_or_insert_default();
            let written = fields.map("keys").into_iter().flatten();
            keys.extend(written.map(|(path, value)| (path.trim_matches('/').to_owned(), value)));
            services.extend(fields.texts("services").into_iter().flatten());
        });
        fields.each("vault", "", &mut |fields, _, _| {
            stores.outside.vault.get_or_insert_default().extend(fields.get("secrets", secrets).into_iter().flatten());
        });
        stores
    }
}

fn secrets(value: &Value) -> Result<BTreeMap<String, Meta>, String> {
    let items = |value: &Value| -> Option<Meta> {
        value.as_map()?.iter().map(|(key, value)| Some((key.to_string(), value.to_text()?))).collect()
    };
    let all = value.as_map().and_then(|all| {
        all.iter().map(|(path, value)| Some((path.trim_matches('/').to_owned(), items(value)?))).collect()
    });
    all.ok_or_else(|| "`secrets` must be as in: secrets = { \"kv/data/web\" = { password = \"example\" } }".to_owned())
}
