//! Nomad's variables.

use std::collections::BTreeMap;
use std::sync::Arc;

use sandtable_model::SimTime;
use sandtable_model::job::Meta;
use sandtable_template::Query;
use serde::Serialize;

use crate::{Cluster, Refusal};

const MOST_BYTES: usize = 65_536;

#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "PascalCase")]
pub struct Variable {
    pub namespace: String,
    pub path: String,
    pub create_index: u64,
    pub modify_index: u64,
    pub create_time: SimTime,
    pub modify_time: SimTime,
    /// Empty for one of which only the path is known.
    #[serde(skip)]
    pub items: Meta,
}

impl Cluster {
    /// By namespace and path.
    pub fn variables(&self) -> &BTreeMap<(String, String), Variable> {
        &self.stores.variables
    }

    /// From now on, a variable that has not been put is missing.
    pub fn describe_variables(&mut self) {
        self.stores.are_variables_described = true;
    }

    pub fn are_variables_described(&self) -> bool {
        self.stores.are_variables_described
    }

    pub fn put_variable(&mut self, namespace: &str, path: &str, items: Meta) -> Result<Variable, Refusal> {
        if items.is_empty() {
            return Err(Refusal::bad_request("variable missing required Items object"));
        }
        self.declare_variable(namespace, path, items)
    }

    /// As `put_variable`, but no items stand for any.
    pub fn declare_variable(&mut self, namespace: &str, path: &str, items: Meta) -> Result<Variable, Refusal> {
        if !(1..=128).contains(&path.len()) || !path.chars().all(|it| it.is_ascii_alphanumeric() || "-_~/".contains(it))
        {
            return Err(Refusal::bad_request(format!("invalid path {path:?}")));
        } else if items.iter().map(|(key, value)| key.len() + value.len()).sum::<usize>() > MOST_BYTES {
            return Err(Refusal::bad_request("variables are limited to 64KiB in total size"));
        } else if !self.state.namespaces().contains_key(namespace) {
            return Err(Refusal::bad_request(format!("namespace {namespace:?} does not exist")));
        }
        let (modify_index, modify_time) = (self.reserve_index(), self.now());
        let key = (namespace.to_owned(), path.to_owned());
        let (create_index, create_time) =
            self.variables().get(&key).map_or((modify_index, modify_time), |old| (old.create_index, old.create_time));
        let (namespace, path) = key.clone();
        let variable = Variable { namespace, path, create_index, modify_index, create_time, modify_time, items };
        Arc::make_mut(&mut self.stores.variables).insert(key, variable.clone());
        self.describe_variables();
        self.stir_variable_readers(|namespace, path| {
            namespace == variable.namespace && variable.path.starts_with(path)
        });
        Ok(variable)
    }

    pub fn delete_variable(&mut self, namespace: &str, path: &str) {
        Arc::make_mut(&mut self.stores.variables).remove(&(namespace.to_owned(), path.to_owned()));
        self.describe_variables();
        self.stir_variable_readers(|own, prefix| own == namespace && path.starts_with(prefix));
    }

    /// `is_touched` takes the namespace that was asked for, and the path or the prefix.
    pub(crate) fn stir_variable_readers(&mut self, is_touched: impl Fn(&str, &str) -> bool) {
        self.stir(|query| match query {
            Query::Variable { namespace, path, .. } | Query::Variables { namespace, prefix: path, .. } => {
                is_touched(namespace, path)
            }
            _ => false,
        });
    }
}
