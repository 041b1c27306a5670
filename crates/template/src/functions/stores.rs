//! The functions that ask Nomad, Consul or Vault.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use sha2::Digest;

use super::{Called, Fault};
use crate::run::Pass;
use crate::value::{Value, quoted};
use crate::{Answer, Instance, Query};

const NAMES: &str = "nomadVar nomadVarExists nomadVarList nomadVarListSafe nomadService nomadServices key keyExists \
    keyOrDefault ls safeLs tree safeTree service connect services node nodes datacenters caRoots caLeaf peerings \
    partitions exportedServices importedServices secret secrets pkiCert";

#[derive(Clone, Copy)]
pub struct Function(&'static str);

impl Function {
    pub fn named(name: &str) -> Option<Function> {
        NAMES.split(' ').find(|known| *known == name).map(Function)
    }

    /// `is_unsure` if what it asks for is not known.
    pub fn call(self, pass: &mut Pass, arguments: &[Value], is_unsure: bool) -> Called {
        if is_unsure {
            return Ok(Value::Unknown);
        }
        let Some(query) = self.query(pass, arguments)? else { return Ok(self.empty(arguments)) };
        match pass.answers.get(&query) {
            Some((_, answer)) if !query.is_held_up_by(answer) => Ok(self.value(&query, answer, arguments)),
            // On Nomad this branch may never be taken.
            Some(_) if pass.is_guessing() => Ok(Value::Unknown),
            _ => {
                if !pass.noted.contains_key(&query) {
                    pass.noted.insert(query, pass.line());
                }
                Ok(self.empty(arguments))
            }
        }
    }

    /// `None` where it is given an empty name, for which it asks nothing.
    fn query(self, pass: &Pass, arguments: &[Value]) -> Result<Option<Query>, Fault> {
        let given = if self.0 == "nomadService" { arguments.last() } else { arguments.first() };
        let whole = match given {
            Some(Value::Text(text)) => &**text,
            Some(_) if self.0 == "nomadService" => return Err(Fault::Unevaluated),
            _ => "",
        };
        let (subject, place) = whole.split_once('@').unwrap_or((whole, ""));
        let path = subject.trim_matches('/').to_owned();
        let (namespace, region) = place.split_once('.').unwrap_or((place, ""));
        let or = |given: &str, usual: &str| if given.is_empty() { usual } else { given }.to_owned();
        let (namespace, region) = (or(namespace, pass.world.home().0), or(region, pass.world.home().1));
        let service = subject.split(['|', '~', '?']).next().unwrap_or_default();
        let (tag, name) = service.rsplit_once('.').map_or((None, service), |(tag, name)| (Some(tag.to_owned()), name));
        let is_valid = name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_".contains(letter));
        Ok(Some(match self.0 {
            "nomadVarList" | "nomadVarListSafe" => {
                let prefix = subject.trim_start_matches('/').to_owned();
                Query::Variables { prefix, namespace, region, waits: self.0 == "nomadVarListSafe" }
            }
            "nomadServices" => Query::NomadServices,
            "services" => Query::ConsulServices,
            "node" | "nodes" | "datacenters" | "caRoots" | "caLeaf" | "peerings" | "partitions"
            | "exportedServices" | "importedServices" => Query::Catalog(self.0.to_owned()),
            _ if whole.is_empty() => return Ok(None),
            "nomadVar" | "nomadVarExists" => Query::Variable { path, namespace, region, waits: self.0 == "nomadVar" },
            "nomadService" if !is_valid => {
                return Err(format!("nomad.service: invalid format: {}", quoted(whole)).into());
            }
            "nomadService" => Query::NomadService { name: name.to_owned(), tag },
            "service" if !is_valid => return Err(format!("health.service: invalid format: {}", quoted(whole)).into()),
            "service" | "connect" => Query::ConsulService { name: name.to_owned(), tag },
            "key" | "keyExists" | "keyOrDefault" => Query::Key { path, waits: self.0 == "key" },
            "ls" | "safeLs" | "tree" | "safeTree" => Query::Keys { prefix: path, waits: self.0.starts_with("safe") },
            "secret" if arguments.len() == 1 => {
                Query::Secret(whole.split('?').next().unwrap_or_default().trim_matches('/').to_owned())
            }
            _ => Query::VaultCall(path),
        }))
    }

    /// What it gives until there is an answer.
    fn empty(self, arguments: &[Value]) -> Value {
        match self.0 {
            "nomadVar" | "secret" | "pkiCert" | "node" | "caLeaf" => Value::Pending,
            "nomadVarExists" | "keyExists" => Value::Bool(false),
            "key" => "".into(),
            "keyOrDefault" => arguments[1].clone(),
            _ => Value::List([].into()),
        }
    }

    fn value(self, query: &Query, answer: &Answer, arguments: &[Value]) -> Value {
        match (answer, query) {
            (Answer::Missing, _) => self.empty(arguments),
            _ if matches!(self.0, "nomadVarExists" | "keyExists") => {
                if *answer == Answer::Assumed {
                    Value::Unknown
                } else {
                    Value::Bool(true)
                }
            }
            (Answer::Assumed, Query::Variable { .. }) => Value::Items(None),
            (Answer::Assumed, Query::Secret(_) | Query::VaultCall(_)) if self.0 != "secrets" => Value::record([], None),
            (Answer::Assumed, Query::ConsulService { .. }) => Value::List([Value::Unknown].into()),
            (Answer::Text(text), _) if text.is_empty() => self.empty(arguments),
            (Answer::Text(text), _) => text.as_str().into(),
            (Answer::Items(items), Query::Variable { .. }) => Value::Items(Some(Rc::new(items.clone()))),
            (Answer::Items(items), Query::Variables { namespace, .. }) => {
                let fields = |path: &str| [("Path", path.into()), ("Namespace", namespace.as_str().into())];
                items.keys().map(|path| Value::record(fields(path), Some(path))).collect()
            }
            (Answer::Items(items), Query::Keys { prefix, .. }) => self.pairs(prefix, items),
            (Answer::Items(items), _) => {
                // The files do not say which version the engine has, so the items are found in both places.
                let entries = || items.iter().map(|(key, text)| (key.clone(), Value::from(text.as_str())));
                let nested = [("data".to_owned(), Value::map(entries())), ("metadata".to_owned(), Value::Unknown)];
                Value::record([("Data", Value::map(nested.into_iter().chain(entries())))], None)
            }
            (Answer::Instances(all), Query::NomadServices | Query::ConsulServices) => catalog(all),
            (Answer::Instances(all), _) => match arguments {
                [Value::Int(count), key, _] => {
                    let mut ranked: Vec<&Instance> = all.iter().collect();
                    ranked.sort_by_cached_key(|it| sha2::Sha256::digest([key.text(), &it.id].concat()));
                    ranked.into_iter().take(usize::try_from(*count).unwrap_or(0)).map(instance).collect()
                }
                _ => all.iter().map(instance).collect(),
            },
            _ => Value::Unknown,
        }
    }

    fn pairs(self, prefix: &str, items: &BTreeMap<String, String>) -> Value {
        let is_deep = matches!(self.0, "tree" | "safeTree");
        let keyed = items.iter().filter_map(|(path, text)| {
            let key = path.strip_prefix(prefix)?.trim_start_matches('/');
            let fields = [("Path", path.as_str().into()), ("Key", key.into()), ("Value", text.as_str().into())];
            if key.is_empty() || key.contains('/') && !is_deep { None } else { Some(Value::record(fields, None)) }
        });
        keyed.collect()
    }
}

fn instance(it: &Instance) -> Value {
    let fields = [
        ("ID", it.id.as_str().into()),
        ("Name", it.name.as_str().into()),
        ("Address", it.address.as_str().into()),
        ("Port", Value::Int(it.port.into())),
        ("Node", it.node.as_str().into()),
        ("Datacenter", it.datacenter.as_str().into()),
        ("Tags", it.tags.iter().cloned().collect()),
        ("JobID", it.job.as_str().into()),
        ("AllocID", it.alloc.as_str().into()),
    ];
    Value::record(fields, None)
}

fn catalog(instances: &[Instance]) -> Value {
    let mut tags: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for instance in instances {
        tags.entry(&instance.name).or_default().extend(instance.tags.iter().map(String::as_str));
    }
    let fields = |name: &str, tags: BTreeSet<&str>| [("Name", name.into()), ("Tags", tags.into_iter().collect())];
    tags.into_iter().map(|(name, tags)| Value::record(fields(name, tags), None)).collect()
}
