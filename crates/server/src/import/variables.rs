//! The paths and the keys of a cluster's variables, as blocks for `cluster.hcl`. Their values are never kept.

use sandtable_cluster::STAND_IN;
use sandtable_syntax::hcl::quote;

use super::{EVERY_NAMESPACE, Importer, text_of};

impl Importer<'_> {
    /// Nothing, unless the list is whole: in a described store, a variable that is left out would count as missing.
    pub(super) fn variable_blocks(&mut self) -> String {
        let token = self.client.get("acl/token/self", &[]).unwrap_or_default();
        if token["Type"] == "client" {
            return "# Only a management token is sure to see every variable, so each is assumed to exist.\n"
                .to_owned();
        }
        let Ok(stubs) = self.client.list("vars", EVERY_NAMESPACE) else { return String::new() };
        if stubs.is_empty() {
            return "variables = \"none\"\n".to_owned();
        }
        let mut blocks = String::new();
        for (done, stub) in stubs.iter().enumerate() {
            (self.watcher)("variables", done, stubs.len());
            let (namespace, path) = (text_of(&stub["Namespace"]), text_of(&stub["Path"]));
            let steps: Vec<String> = path.split('/').map(|step| super::escaped(&step.into())).collect();
            let variable = self.client.get(&format!("var/{}", steps.join("/")), &[("namespace", namespace)]);
            let variable = variable.unwrap_or_default();
            let keys = variable["Items"].as_object().into_iter().flat_map(|items| items.keys());
            let items: Vec<String> = keys.map(|key| format!("{} = {}", quote(key), quote(STAND_IN))).collect();
            let (path, namespace, items) = (quote(path), quote(namespace), items.join(", "));
            blocks += &format!("\nvariable {path} {{\n  namespace = {namespace}\n  items     = {{ {items} }}\n}}\n");
        }
        blocks
    }
}
