//! Artifacts. Nothing is fetched: one arrives unless its source is of a form that the client cannot fetch.

use sandtable_model::Provenance;
use sandtable_model::failure::{Cause, Failure, Mistake, Part};
use sandtable_syntax::did_you_mean;

use crate::names::{items, text};
use crate::{Environment, is_unsure};

const SCHEMES: [&str; 6] = ["https", "http", "git", "hg", "s3", "gcs"];
/// Sources at these need no scheme.
const FORGES: [&str; 3] = ["github.com", "gitlab.com", "bitbucket.org"];
const STORES: [&str; 2] = [".amazonaws.com/", "googleapis.com/"];

pub fn download(environment: Environment) -> Result<(), Failure> {
    for (position, artifact) in items(&environment.placement.task.artifacts).iter().enumerate() {
        let written = text(&artifact["GetterSource"]);
        let source = environment.replace(written);
        if is_unsure(&source) || source.starts_with("${") && may_be_set(environment, &source) {
            continue;
        }
        if let Some((reason, meant)) = fault(&source) {
            let message = format!("failed to download artifact {written:?}: {reason}");
            let meant = meant.filter(|meant| source == written && fault(meant).is_none());
            return Err(Failure::of(
                "",
                Mistake { message, part: Part::Artifact(position), cause: Cause::BadValue { meant } },
            ));
        }
    }
    Ok(())
}

/// Whether the real client may know the name that a source begins with.
fn may_be_set(environment: Environment, source: &str) -> bool {
    let placement = environment.placement;
    match source[2..].split_once('.') {
        Some(("meta" | "attr", _)) => placement.node.client.provenance == Provenance::Assumed,
        Some(("secret", _)) => environment.added.may_have_more_secrets,
        _ => !placement.runs_image() && !source.starts_with("${NOMAD_"),
    }
}

/// Why a source cannot be fetched, and what may have been meant.
fn fault(source: &str) -> Option<(String, Option<String>)> {
    let of_getter =
        |reason: &str| format!("getter subprocess failed: exit status 1: failed to download artifact: {reason}");
    let unsupported = |scheme: &str| of_getter(&format!("download not supported for scheme '{scheme}'"));
    let at_forge = source.strip_prefix("git@").unwrap_or(source);
    let is_short = FORGES.iter().any(|forge| at_forge.starts_with(forge));
    let is_scheme = |word: &str| {
        word.starts_with(|first: char| first.is_ascii_alphabetic())
            && word.chars().all(|letter| letter.is_ascii_alphanumeric() || "+-.".contains(letter))
    };
    match source.split_once(':').filter(|(before, _)| !before.contains(['/', '?'])) {
        Some((scheme, _)) if SCHEMES.contains(&&*scheme.to_ascii_lowercase()) => None,
        Some((scheme, rest)) if is_scheme(scheme) => {
            let meant = match did_you_mean(scheme, SCHEMES) {
                Some(near) => format!("{near}:{rest}"),
                None => format!("https://{source}"),
            };
            let is_port = rest.starts_with(|first: char| first.is_ascii_digit());
            let is_near = did_you_mean(scheme, SCHEMES).is_some();
            Some((unsupported(&scheme.to_ascii_lowercase()), if is_port || is_near { Some(meant) } else { None }))
        }
        _ if is_short => None,
        Some(_) => Some((
            format!(
                "failed to parse source URL {source:?}: parse {source:?}: first path segment in URL cannot contain colon"
            ),
            Some(format!("{}{source}", if source.starts_with("git@") { "git::" } else { "https://" })),
        )),
        None if STORES.iter().any(|store| source.contains(store)) => None,
        None if source.starts_with('/') => Some((unsupported("file"), None)),
        None => {
            let has_host = source.split_once('/').is_some_and(|(host, _)| host.trim_matches('.').contains('.'));
            let meant = if has_host { Some(format!("https://{source}")) } else { None };
            Some((of_getter("relative paths require a module with a pwd"), meant))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::fault;

    #[test]
    fn the_sources_of_nomads_manual_can_be_fetched() {
        for source in [
            "https://example.com/file.tar.gz",
            "git::https://github.com/hashicorp/nomad-guides",
            "git@github.com:hashicorp/nomad-guides.git",
            "github.com/hashicorp/nomad-guides",
            "s3::https://my-bucket.s3-us-west-2.amazonaws.com/app.tgz",
            "my-bucket.s3-eu-west-1.amazonaws.com/app.tgz",
        ] {
            assert_eq!(fault(source), None, "{source}");
        }
    }

    #[test]
    fn a_slip_in_the_scheme_has_a_cure() {
        let meant = |source| fault(source).unwrap().1;
        assert_eq!(meant("htps://files.example/a").as_deref(), Some("https://files.example/a"));
        assert_eq!(meant("files.example:8080/a").as_deref(), Some("https://files.example:8080/a"));
        assert_eq!(meant("./a.tgz"), None);
    }
}
