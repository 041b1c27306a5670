//! A finding, with what is needed to follow it through a run and to try fixes on it.

use sandtable_model::SimTime;
use sandtable_scenario::{Code, Finding, Severity};

use crate::edit::Idea;
use crate::site::Site;

#[derive(Clone, Debug)]
pub struct Problem {
    pub finding: Finding,
    /// What it is about: a group, a machine or a step.
    pub subject: String,
    /// Tells apart problems of one subject and code, such as two constraints.
    pub facet: String,
    pub since: SimTime,
    /// It is not worth telling once it has passed.
    pub is_routine: bool,
    /// It is not worth telling beside another problem of its subject, from which it follows.
    pub is_secondary: bool,
    /// Its last detail is a workaround, which gives way to that of a row of the version table.
    pub ends_with_workaround: bool,
    pub ideas: Vec<Idea>,
}

pub type Key = (String, Code, String);

impl Problem {
    pub fn new(subject: impl Into<String>, finding: Finding) -> Problem {
        let (subject, facet, since) = (subject.into(), String::new(), SimTime::NEVER);
        Problem {
            finding,
            subject,
            facet,
            since,
            is_routine: false,
            is_secondary: false,
            ends_with_workaround: false,
            ideas: Vec::new(),
        }
    }

    pub(crate) fn of_group(site: Site, finding: Finding) -> Problem {
        Problem::new(site.name(), Finding { group: Some(site.name()), ..finding })
    }

    pub fn key(&self) -> Key {
        (self.subject.clone(), self.finding.code, self.facet.clone())
    }

    pub fn is_error(&self) -> bool {
        self.finding.severity == Severity::Error
    }

    /// An error or a warning.
    pub fn matters(&self) -> bool {
        self.finding.severity != Severity::Note
    }
}
