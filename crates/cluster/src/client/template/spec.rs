//! A task's `template` blocks, and what its client's config says of them.

use std::sync::OnceLock;

use sandtable_model::job::{Opaque, Task};
use sandtable_model::{Dur, Quirk, Release};
use sandtable_template::{Answer, Query, Syntax, Template};

/// A task's templates, parsed when the first of its allocations needs them.
#[derive(Debug, Default)]
pub(crate) struct Specs(OnceLock<Vec<Spec>>);

#[derive(Debug)]
pub(super) struct Spec {
    pub source: String,
    pub destination: String,
    /// `None` without `data`.
    pub template: Option<Template>,
    /// Its `data` is a digest that `import` left.
    pub is_concealed: bool,
    pub is_env: bool,
    pub is_strict: bool,
    pub is_once: bool,
    pub on_change: OnChange,
    pub splay: Dur,
    least_wait: Option<Dur>,
    most_wait: Option<Dur>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum OnChange {
    Nothing,
    Restart,
    Signal(String),
    /// The command and its arguments, as Nomad's event shows them.
    Script(String),
}

impl Specs {
    pub(super) fn of(&self, task: &Task, release: Release) -> &[Spec] {
        self.0
            .get_or_init(|| task.templates.as_array().into_iter().flatten().map(|it| Spec::new(it, release)).collect())
    }
}

/// A duration of the client's config.
fn duration(setting: &Opaque) -> Option<Dur> {
    setting.as_str()?.parse().ok()
}

impl Spec {
    fn new(block: &Opaque, release: Release) -> Spec {
        let text = |key: &str| block[key].as_str().unwrap_or_default();
        let has_impure_sprig = release.has(Quirk::ImpureSprig);
        let syntax = Syntax {
            left: text("LeftDelim"),
            right: text("RightDelim"),
            has_impure_sprig,
            has_nomad_services: !release.has(Quirk::NoNomadServices),
            has_variables: !release.has(Quirk::NoVariables),
        };
        let (data, script) = (text("EmbeddedTmpl"), &block["ChangeScript"]);
        let arguments: Vec<&str> = script["Args"].as_array().into_iter().flatten().filter_map(Opaque::as_str).collect();
        Spec {
            source: text("SourcePath").to_owned(),
            destination: text("DestPath").to_owned(),
            template: if data.is_empty() { None } else { Some(Template::new(data, syntax)) },
            is_concealed: sandtable_model::job::holds_digest(data),
            is_env: block["Envvars"] == true,
            is_strict: block["ErrMissingKey"] == true,
            is_once: block["Once"] == true,
            on_change: match text("ChangeMode") {
                "restart" => OnChange::Restart,
                "signal" => OnChange::Signal(text("ChangeSignal").to_owned()),
                "script" => OnChange::Script(format!(
                    "{} with arguments [{}]",
                    script["Command"].as_str().unwrap_or_default(),
                    arguments.join(" ")
                )),
                _ => OnChange::Nothing,
            },
            splay: Dur(block["Splay"].as_i64().unwrap_or(0).max(0)),
            least_wait: block["Wait"]["Min"].as_i64().map(Dur),
            most_wait: block["Wait"]["Max"].as_i64().map(Dur),
        }
    }

    /// The quiet that a change waits for, and the longest that it waits.
    pub fn waits(&self, client: &Opaque) -> (Dur, Dur) {
        let least = self.least_wait.or(duration(&client["wait"]["min"])).unwrap_or(Dur::secs(5));
        let most = self.most_wait.or(duration(&client["wait"]["max"])).unwrap_or(Dur::minutes(4));
        (least.max(Dur::ZERO), most.max(least).max(Dur::ZERO))
    }
}

pub(super) fn denies(client: &Opaque, release: Release, function: &str) -> bool {
    match client["function_denylist"].as_array().or(client["function_blacklist"].as_array()) {
        Some(patterns) => {
            patterns.iter().filter_map(Opaque::as_str).any(|it| sandtable_model::glob_matches(it, function))
        }
        None if function == "executeTemplate" => !release.has(Quirk::ExecuteTemplateAllowed),
        None => matches!(function, "plugin" | "writeToFile"),
    }
}

/// Vault's own library tries each request again before it reports an error.
const VAULT_REQUEST_TIME: Dur = Dur::millis(4100);
/// More would outlast any run.
const MOST_RETRIES: i64 = 10_000;

/// For a query that is answered with an error: after how long the client gives up, and the error.
pub(super) fn giving_up(client: &Opaque, query: &Query, answer: &Answer) -> Option<(Dur, String)> {
    let refused = |url: String, port| format!("Get \"{url}\": dial tcp 127.0.0.1:{port}: connect: connection refused");
    let consul = |route: String| refused(format!("http://localhost:8500/v1/{route}stale=&wait=300000ms"), 8500);
    let error = match (answer, query) {
        (Answer::Forbidden, _) => "Unexpected response code: 403 (Permission denied)".to_owned(),
        (Answer::Missing, Query::Secret(path)) => format!("no secret exists at {path}"),
        (Answer::Unreachable, Query::Secret(path) | Query::VaultCall(path)) => {
            refused(format!("https://127.0.0.1:8200/v1/{path}"), 8200)
        }
        (Answer::Unreachable, Query::Key { path, .. } | Query::Keys { prefix: path, .. }) => {
            consul(format!("kv/{path}?"))
        }
        (Answer::Unreachable, Query::ConsulService { name, .. }) => consul(format!("health/service/{name}?passing=1&")),
        (Answer::Unreachable, _) => consul("catalog/services?".to_owned()),
        _ => return None,
    };
    let store = if query.is_of_consul() {
        "consul"
    } else if query.is_of_vault() {
        "vault"
    } else {
        "nomad"
    };
    let retry = &client[format!("{store}_retry")];
    let attempts = retry["attempts"].as_str().and_then(|it| it.parse().ok()).unwrap_or(12);
    if !(1..=MOST_RETRIES).contains(&attempts) {
        return None;
    }
    let longest = duration(&retry["max_backoff"]).filter(|it| it.is_positive()).unwrap_or(Dur::minutes(1));
    let first = duration(&retry["backoff"]).unwrap_or(Dur::millis(250)).max(Dur::ZERO);
    let request = if query.is_of_vault() && *answer == Answer::Unreachable { VAULT_REQUEST_TIME } else { Dur::ZERO };
    let pauses = std::iter::successors(Some(first.min(longest)), |pause| Some(pause.times(2).min(longest)));
    Some((pauses.take(attempts as usize).fold(request.times(attempts + 1), |sum, pause| sum + pause), error))
}
