//! What a set of policies allows: the union of their rules, in which `deny` wins.

use std::sync::Arc;

use sandtable_model::glob_matches;

use super::rules::{Area, Level, Rule, Rules};

pub enum Rights {
    /// A management token's, and everyone's when ACLs are off.
    All,
    Of(Vec<Arc<Rules>>),
}

impl Rights {
    pub fn is_management(&self) -> bool {
        matches!(self, Rights::All)
    }

    pub fn has(&self, area: Area, wanted: Level) -> bool {
        let Rights::Of(policies) = self else { return true };
        let levels = policies.iter().filter_map(|rules| rules.areas.get(&area));
        levels.max().is_some_and(|level| (wanted..Level::Deny).contains(level))
    }

    /// Whether any of the capabilities is held there; with none given, whether any at all is. `*` is some namespace.
    pub fn in_namespace(&self, name: &str, capabilities: &[&str]) -> bool {
        let Rights::Of(policies) = self else { return true };
        let rules = || policies.iter().flat_map(|rules| &rules.namespaces);
        match name {
            "*" => rules().any(|one| grant(rules().filter(|other| other.pattern == one.pattern), capabilities)),
            _ => grant(closest(rules(), name), capabilities),
        }
    }

    /// Whether it is held in any namespace that there could be.
    pub fn in_every_namespace(&self, capabilities: &[&str]) -> bool {
        let Rights::Of(policies) = self else { return true };
        let rules = || policies.iter().flat_map(|rules| &rules.namespaces);
        let mut patterns = rules().map(|rule| rule.pattern.as_str()).chain(["*"]);
        patterns.all(|pattern| grant(rules().filter(|rule| rule.pattern == pattern), capabilities))
    }

    pub fn on_host_volume(&self, name: &str, capabilities: &[&str]) -> bool {
        let Rights::Of(policies) = self else { return true };
        grant(closest(policies.iter().flat_map(|rules| &rules.host_volumes), name), capabilities)
    }

    pub fn on_node_pool(&self, name: &str, capability: &str) -> bool {
        let Rights::Of(policies) = self else { return true };
        grant(closest(policies.iter().flat_map(|rules| &rules.node_pools), name), &[capability])
    }

    pub fn on_variable(&self, namespace: &str, path: &str, capability: &str) -> bool {
        let Rights::Of(policies) = self else { return true };
        let of_namespace = closest(policies.iter().flat_map(|rules| &rules.namespaces), namespace);
        !of_namespace.clone().any(Rule::denies)
            && grant(closest(of_namespace.flat_map(|rule| &rule.paths), path), &[capability])
    }
}

/// The rules that name it exactly, or else those whose glob leaves the least to its stars.
fn closest<'a>(rules: impl Iterator<Item = &'a Rule> + Clone, name: &str) -> impl Iterator<Item = &'a Rule> + Clone {
    let distance = |pattern: &&'a String| {
        let spelt = pattern.bytes().filter(|&byte| byte != b'*').count();
        (*pattern != name, name.len() - spelt, *pattern)
    };
    let patterns = rules.clone().map(|rule| &rule.pattern);
    let best = patterns.filter(|pattern| glob_matches(pattern, name)).min_by_key(distance);
    rules.filter(move |rule| Some(&rule.pattern) == best)
}

fn grant<'a>(rules: impl Iterator<Item = &'a Rule> + Clone, wanted: &[&str]) -> bool {
    !rules.clone().any(Rule::denies)
        && rules.flat_map(|rule| &rule.capabilities).any(|held| wanted.is_empty() || wanted.contains(held))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rights(policies: &[&str]) -> Rights {
        Rights::Of(policies.iter().map(|text| Arc::new(Rules::parse(text).unwrap())).collect())
    }

    #[test]
    fn the_closest_rule_decides_and_deny_wins() {
        let rights = rights(&[
            r#"namespace "*" { policy = "write" }  namespace "prod-*" { policy = "read" }  node { policy = "write" }"#,
            r#"namespace "prod-db" { policy = "write" }  namespace "prod-web" { capabilities = ["submit-job"] }"#,
            r#"{"namespace": {"prod-db": {"policy": "deny"}}, "node": {"policy": "deny"}, "agent": {"policy": "read"}}"#,
        ]);
        let held = |namespace| ["read-job", "submit-job"].map(|wanted| rights.in_namespace(namespace, &[wanted]));
        assert_eq!(
            ["dev", "prod-api", "prod-web", "prod-db"].map(held),
            [[true, true], [true, false], [false, true], [false, false]]
        );
        assert!(!rights.has(Area::Node, Level::Read));
        assert!(rights.has(Area::Agent, Level::Read) && !rights.has(Area::Agent, Level::Write));
    }

    #[test]
    fn variables_need_a_rule_for_their_path() {
        let rights = rights(&[r#"namespace "default" {
            variables {
              path "app/*" { capabilities = ["read"] }
              path "app/key" { capabilities = ["deny"] }
            }
        }"#]);
        let may = |(path, wanted)| rights.on_variable("default", path, wanted);
        assert_eq!(
            [("app/a", "list"), ("app/a", "write"), ("app/key", "read"), ("other", "read")].map(may),
            [true, false, false, false]
        );
    }
}
