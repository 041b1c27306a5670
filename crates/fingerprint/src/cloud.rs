//! The four fingerprinters that ask a cloud's metadata service.
//!
//! All four run on every host. One whose probe fails or takes over 2 s decides that the host is elsewhere.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use sandtable_model::{Dur, Quirk, Release};

use crate::config::{Settings, lists};
use crate::{Invalid, StartupError};

const FINGERPRINTERS: [&str; 4] = ["env_aws", "env_gce", "env_azure", "env_digitalocean"];
const TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cloud {
    pub provider: Provider,
    /// The time that the metadata service takes for one request.
    pub metadata_latency: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provider {
    Aws,
    Gce,
    Azure,
    DigitalOcean,
    /// It serves an EC2-compatible tree, so it passes for AWS.
    OpenStack,
}

impl Provider {
    pub const ALL: [Self; 5] = [Self::Aws, Self::Gce, Self::Azure, Self::DigitalOcean, Self::OpenStack];

    pub fn name(self) -> &'static str {
        match self {
            Self::Aws => "aws",
            Self::Gce => "gce",
            Self::Azure => "azure",
            Self::DigitalOcean => "digitalocean",
            Self::OpenStack => "openstack",
        }
    }

    fn fingerprinter(self) -> &'static str {
        match self {
            Self::Aws | Self::OpenStack => "env_aws",
            Self::Gce => "env_gce",
            Self::Azure => "env_azure",
            Self::DigitalOcean => "env_digitalocean",
        }
    }

    /// `KEY=VALUE` between spaces. A key that starts with `!` is unique, and its value may name facts of the machine.
    fn metadata(self) -> &'static str {
        match self {
            Self::Aws => {
                "ami-id=ami-0123456789abcdef0 instance-type=m5.large instance-life-cycle=on-demand \
                 placement.availability-zone=us-east-1a !hostname={host} !instance-id=i-{serial} \
                 !local-hostname={host} !local-ipv4={ip} !mac={mac}"
            }
            Self::OpenStack => {
                "ami-id=ami-00000001 instance-type=m1.medium placement.availability-zone=nova !hostname={host} \
                 !instance-id=i-{serial} !local-hostname={host} !local-ipv4={ip}"
            }
            Self::Gce => {
                "machine-type=n2-standard-2 zone=us-central1-a cpu-platform=Intel scheduling.automatic-restart=TRUE \
                 scheduling.on-host-maintenance=MIGRATE scheduling.preemptible=FALSE network.default=true \
                 !id={serial} !hostname={host} !network.default.ip={ip}"
            }
            Self::Azure => {
                "location=eastus zone=1 vm-size=Standard_D2s_v5 resource-group=nomad !id={serial} !name={host} \
                 !local-ipv4={ip} !mac={mac}"
            }
            Self::DigitalOcean => "region=nyc3 !id={serial} !hostname={host} !private-ipv4={ip} !mac={mac}",
        }
    }
}

impl fmt::Display for Provider {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl FromStr for Provider {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let unknown = || format!("`{name}` is not one of {}", Self::ALL.map(Self::name).join(", "));
        Self::ALL.into_iter().find(|provider| provider.name() == name).ok_or_else(unknown)
    }
}

enum Outcome {
    /// This many values were read.
    Answered(usize),
    ProbeFailed,
    /// Time ran out after this many values.
    TimedOut(usize),
}

/// Checks the `fingerprint` blocks of `client`.
pub(crate) fn check_retries(client: &Settings) -> Result<(), StartupError> {
    for (name, block, _) in client.block("fingerprint").labelled() {
        let known = |key: &&str| lists("retry_attempts retry_interval exit_on_failure", key);
        let unknown: Vec<_> = block.0.keys().map(String::as_str).filter(|key| !known(key)).collect();
        let why = if !FINGERPRINTERS.contains(&name) {
            "does not support configuration".to_owned()
        } else if block.text("retry_interval").and_then(|text| text.parse().ok()).is_some_and(|d: Dur| d < Dur::ZERO) {
            "retry interval cannot be negative".to_owned()
        } else if block.integer("retry_attempts").is_some_and(|attempts| attempts < -1) {
            "retry attempts cannot be less than -1".to_owned()
        } else if !unknown.is_empty() {
            format!("contains unknown configuration options: {}", unknown.join(","))
        } else {
            continue;
        };
        let invalid = Invalid::new(format!("client.fingerprint.{name}"), format!("fingerprint {name:?} {why}"));
        return Err(StartupError::Client(invalid));
    }
    Ok(())
}

/// The attributes that the cloud fingerprinters set. Unique ones hold `{host}`, `{ip}`, `{mac}` or `{serial}`.
pub(crate) fn attributes(
    cloud: Option<Cloud>,
    client: &Settings,
    runs: impl Fn(&str) -> bool,
    release: &Release,
) -> Result<Vec<(String, &'static str)>, StartupError> {
    let mut attributes = Vec::new();
    for fingerprinter in FINGERPRINTERS.into_iter().filter(|name| runs(name)) {
        let cloud = cloud.filter(|cloud| cloud.provider.fingerprinter() == fingerprinter);
        let retries = client.block("fingerprint").block(fingerprinter);
        // Each try meets the same service, so retries change nothing unless they never end.
        let outcome = cloud.map_or(Outcome::ProbeFailed, |cloud| ask(cloud, release));
        let (read, cloud) = match (outcome, retries.switch("exit_on_failure"), cloud) {
            (Outcome::Answered(read), _, Some(cloud)) => (read, cloud),
            _ if retries.integer("retry_attempts") == Some(-1) => {
                return Err(StartupError::RetriesForEver { fingerprinter });
            }
            (Outcome::TimedOut(read), Some(false), Some(cloud)) => (read, cloud),
            (Outcome::TimedOut(_), _, Some(Cloud { provider, metadata_latency: latency })) => {
                return Err(StartupError::MetadataDeadline { provider, latency });
            }
            (_, Some(true), _) => return Err(StartupError::ProbeFailed { fingerprinter }),
            _ => continue,
        };
        let platform = &fingerprinter["env_".len()..];
        for (key, value) in cloud.provider.metadata().split(' ').filter_map(|pair| pair.split_once('=')).take(read) {
            let (prefix, key) = key.strip_prefix('!').map_or(("", key), |key| ("unique.", key));
            attributes.push((format!("{prefix}platform.{platform}.{key}"), value));
        }
    }
    Ok(attributes)
}

fn ask(Cloud { provider, metadata_latency: latency }: Cloud, release: &Release) -> Outcome {
    if provider.fingerprinter() != "env_aws" || !release.has(Quirk::AwsMetadataDeadline) {
        return if latency < TIMEOUT { Outcome::Answered(usize::MAX) } else { Outcome::ProbeFailed };
    }
    // One deadline covers a token, the probe and 11 values, and one more value where the service gives a `mac`.
    let requests = if provider == Provider::Aws { 14 } else { 13 };
    match (1..=requests).take_while(|&count| latency.saturating_mul(count) <= TIMEOUT).count() {
        0 | 1 => Outcome::ProbeFailed,
        answered if answered < requests as usize => Outcome::TimedOut(answered - 2),
        _ => Outcome::Answered(usize::MAX),
    }
}
