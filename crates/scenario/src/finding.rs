//! What a run has to say: problems with their causes, and the fixes that were tried on them.

use sandtable_syntax::{Diagnostic, Location};
use serde::{Deserialize, Serialize, Serializer};

use crate::Files;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Something is wrong when the run ends.
    Error,
    /// Something went wrong for a while, or will not do what it seems to.
    Warning,
    Note,
}

impl Severity {
    pub fn word(self) -> &'static str {
        match self {
            Severity::Error => "error",
            Severity::Warning => "warning",
            Severity::Note => "note",
        }
    }
}

macro_rules! codes {
    ($($variant:ident = $text:literal,)*) => {
        /// The kind of a finding. Each has an entry in `docs/findings.md`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Code { $($variant,)* }

        impl Code {
            pub const ALL: &[Code] = &[$(Code::$variant,)*];

            pub fn as_str(self) -> &'static str {
                match self { $(Code::$variant => $text,)* }
            }
        }
    };
}

codes! {
    Unreadable = "unreadable",
    Limit = "limit",
    UnsetVariable = "unset-variable",
    InvalidJob = "invalid-job",
    StepFailed = "step-failed",
    ExpectFailed = "expect-failed",
    AgentFailed = "agent-failed",
    MetadataTimeout = "metadata-timeout",
    NoNodes = "no-nodes",
    NodeUnavailable = "node-unavailable",
    Datacenter = "datacenter",
    NodePool = "node-pool",
    Constraint = "constraint",
    MissingDriver = "missing-driver",
    MissingNetwork = "missing-network",
    MissingDevice = "missing-device",
    MissingVolume = "missing-volume",
    VolumeReadOnly = "volume-read-only",
    VolumeUnusable = "volume-unusable",
    VolumeClaimed = "volume-claimed",
    DistinctHosts = "distinct-hosts",
    DistinctProperty = "distinct-property",
    PortCollision = "port-collision",
    PortsExhausted = "ports-exhausted",
    CpuExhausted = "cpu-exhausted",
    MemoryExhausted = "memory-exhausted",
    DiskExhausted = "disk-exhausted",
    DevicesExhausted = "devices-exhausted",
    AllocationsExhausted = "allocations-exhausted",
    NotRetried = "not-retried",
    PlanRejected = "plan-rejected",
    Unplaced = "unplaced",
    TaskFailed = "task-failed",
    ServiceUnreachable = "service-unreachable",
    TaskWaiting = "task-waiting",
    VariableAccess = "variable-access",
    DependencyCycle = "dependency-cycle",
    TemplateRestart = "template-restart",
    Needs = "needs",
    Unhealthy = "unhealthy",
    DeploymentFailed = "deployment-failed",
    DeploymentWaiting = "deployment-waiting",
    UpdateStoppedJob = "update-stopped-job",
    UpdateStuck = "update-stuck",
    UpdateNotApplied = "update-not-applied",
    NotRunning = "not-running",
    WorkKilled = "work-killed",
    CapacityDropped = "capacity-dropped",
    OutdatedSetting = "outdated-setting",
    NoRollback = "no-rollback",
    Outage = "outage",
    Preempted = "preempted",
    SpreadIneffective = "spread-ineffective",
    AffinityIneffective = "affinity-ineffective",
    NotSettled = "not-settled",
    VersionBug = "version-bug",
    OtherVersions = "other-versions",
    FileWarning = "file-warning",
    NotChecked = "not-checked",
    SameJob = "same-job",
    AssumedCluster = "assumed-cluster",
    UnusedFile = "unused-file",
    NotSimulated = "not-simulated",
    Assumption = "assumption",
}

impl Code {
    /// An error of this kind means that the scenario was not played to its end.
    pub fn stops_the_run(self) -> bool {
        matches!(self, Code::Unreadable | Code::Limit | Code::UnsetVariable)
    }
}

impl std::str::FromStr for Code {
    type Err = String;

    fn from_str(text: &str) -> Result<Code, String> {
        Code::ALL.iter().copied().find(|code| code.as_str() == text).ok_or_else(|| {
            let near = sandtable_syntax::did_you_mean(text, Code::ALL.iter().map(|code| code.as_str()));
            let help = near.map(|near| format!("; did you mean {near:?}?")).unwrap_or_default();
            format!("no finding has the code {text:?}{help}")
        })
    }
}

impl Serialize for Code {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

/// A stretch of one of the scenario's files. Lines and columns count from 1, and the end is exclusive.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub struct Place {
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub end_line: u32,
    pub end_column: u32,
}

impl Place {
    pub fn new(file: &str, at: Location) -> Place {
        let Location { line, column, end_line, end_column, .. } = at;
        Place { file: file.to_owned(), line, column, end_line, end_column }
    }

    pub fn line(file: &str, line: u32) -> Place {
        Place { file: file.to_owned(), line, column: 1, end_line: line + 1, end_column: 1 }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub struct Finding {
    pub severity: Severity,
    #[cfg_attr(feature = "ts", ts(type = "string"))]
    pub code: Code,
    /// The whole finding as text: `title`, `details` and `nomad`, a line each.
    pub message: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// The exact stretch of `file`, where there is one.
    pub place: Option<Place>,
    pub title: String,
    pub details: Vec<String>,
    /// What Nomad itself says, word for word.
    pub nomad: Option<String>,
    /// The group concerned, as `explain` takes it.
    pub group: Option<String>,
    /// When it was seen, in milliseconds since the run began.
    pub time_ms: Option<u64>,
    /// A release on which the run would go otherwise.
    pub try_version: Option<String>,
    /// What the run did not check, such as files or groups. The verdict counts each name once.
    pub not_checked: Vec<String>,
    pub fixes: Vec<Fix>,
}

/// An edit with which the scenario was run again: the problem went, and no new one came.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub struct Fix {
    pub title: String,
    pub gives_up: String,
    /// The whole new text of each file that changes.
    #[cfg_attr(feature = "ts", ts(type = "Record<string, string>"))]
    pub files: Files,
    /// The same change as a unified diff.
    pub diff: String,
    /// The release that `files` names, which takes effect only if no option names another.
    pub nomad_version: Option<String>,
}

impl Finding {
    pub fn new(severity: Severity, code: Code, title: impl Into<String>) -> Finding {
        let title = title.into();
        Finding {
            severity,
            code,
            message: title.clone(),
            file: None,
            line: None,
            place: None,
            title,
            details: Vec::new(),
            nomad: None,
            group: None,
            time_ms: None,
            try_version: None,
            not_checked: Vec::new(),
            fixes: Vec::new(),
        }
    }

    pub fn not_checked(title: impl Into<String>, names: impl IntoIterator<Item = impl Into<String>>) -> Finding {
        let not_checked = names.into_iter().map(Into::into).collect();
        Finding { not_checked, ..Finding::new(Severity::Warning, Code::NotChecked, title) }
    }

    pub fn from_diagnostic(code: Code, diagnostic: &Diagnostic) -> Finding {
        let severity = match diagnostic.severity {
            sandtable_syntax::Severity::Error => Severity::Error,
            sandtable_syntax::Severity::Warning => Severity::Warning,
            sandtable_syntax::Severity::Note => Severity::Note,
        };
        let finding = Finding::new(severity, code, &diagnostic.message).details(diagnostic.help.clone());
        match diagnostic.location {
            Some(location) => finding.at(Some(Place::new(&diagnostic.file, location))),
            None => Finding { file: Some(diagnostic.file.clone()).filter(|file| !file.is_empty()), ..finding },
        }
    }

    pub fn at(self, place: Option<Place>) -> Finding {
        // What was assumed stands in no file.
        let Some(place) = place.filter(|place| !place.file.is_empty()) else { return self };
        Finding { file: Some(place.file.clone()), line: Some(place.line), place: Some(place), ..self }
    }

    pub fn details(mut self, lines: impl IntoIterator<Item = String>) -> Finding {
        self.details.extend(lines);
        self.worded()
    }

    pub fn detail(self, line: impl Into<String>) -> Finding {
        self.details([line.into()])
    }

    pub fn nomad_says(self, words: &str) -> Finding {
        Finding { nomad: Some(words.trim().to_owned()).filter(|words| !words.is_empty()), ..self }.worded()
    }

    /// Brings `message` up to date with the parts.
    pub fn worded(self) -> Finding {
        let nomad = self.nomad.iter().map(|words| format!("Nomad says: {words}"));
        let lines: Vec<String> = [self.title.clone()].into_iter().chain(self.details.clone()).chain(nomad).collect();
        Finding { message: lines.join("\n"), ..self }
    }
}
