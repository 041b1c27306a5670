//! `sandtable tls ca create` and `tls cert create`, with the flags and file names of Nomad's.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::net::IpAddr;
use std::path::Path;
use std::time::{Duration, SystemTime};

use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, GeneralSubtree, IsCa,
    Issuer, KeyPair, KeyUsagePurpose, NameConstraints, SanType,
};
use sandtable_commands::output::{Exit, finish, print};
use sandtable_commands::read_whole;
use sandtable_console::Flags;
use sandtable_server::tls::{Identity, Pem};

const USAGE: &str = "\
Usage: sandtable tls ca create [OPTIONS]                        Write DOMAIN-agent-ca.pem and its key
       sandtable tls cert create -server|-client|-cli [OPTIONS]  Write REGION-ROLE-DOMAIN.pem and its key

Options of both:
  -days N                   How long it is valid [default: 1825 for a CA, 365 for a certificate]
  -domain NAME              [default: nomad]

Options of `ca create`:
  -name-constraint          Let it sign only for localhost, the domain and each -additional-domain NAME
  -common-name TEXT         Likewise -country, -province, -locality, -street-address, -postal-code,
                            -organization and -organizational-unit

Options of `cert create`:
  -ca FILE, -key FILE       The authority [default: DOMAIN-agent-ca.pem and DOMAIN-agent-ca-key.pem]
  -region NAME              [default: global]
  -additional-dnsname NAME  Besides localhost; may be repeated, as may -additional-ipaddress IP

No file is ever overwritten.
";

const CA_OPTIONS: &str = "days domain additional-domain common-name country province locality street-address \
                          postal-code organization organizational-unit";
const CERT_OPTIONS: &str = "days domain ca key region cluster-region additional-dnsname additional-ipaddress";
/// A certificate's years have four digits.
const MOST_DAYS: u64 = 365_000;

pub fn main(words: &[String]) -> Exit {
    match run(words) {
        Ok(output) => finish(print(&output), 0),
        Err(complaint) => {
            let _ = writeln!(io::stderr(), "{}", complaint.trim_end());
            Exit::FAILURE
        }
    }
}

fn run(words: &[String]) -> Result<String, String> {
    if words.iter().any(|word| matches!(word.as_str(), "-h" | "-help" | "--help")) {
        return Ok(USAGE.to_owned());
    }
    let parse = |rest, switches, options| match Flags::parse(rest, switches, options) {
        Ok(flags) if flags.operands.is_empty() => Ok(flags),
        Ok(_) => Err(format!("This command takes no arguments\n\n{USAGE}")),
        Err(mistake) => Err(format!("{mistake}\n\n{USAGE}")),
    };
    match words {
        [noun, verb, rest @ ..] if noun == "ca" && verb == "create" => {
            create_authority(&parse(rest, "name-constraint", CA_OPTIONS)?)
        }
        [noun, verb, rest @ ..] if noun == "cert" && verb == "create" => {
            create_certificate(&parse(rest, "server client cli", CERT_OPTIONS)?)
        }
        _ => Err(USAGE.to_owned()),
    }
}

/// A value that becomes part of a file's name and of a DNS name.
fn label<'a>(given: Option<&'a str>, default: &'a str) -> Result<&'a str, String> {
    let is_valid =
        |name: &str| !name.is_empty() && name.chars().all(|it| it.is_ascii_alphanumeric() || "-_.".contains(it));
    Some(given.unwrap_or(default))
        .filter(|name| is_valid(name))
        .ok_or(format!("{:?} is not a DNS name", given.unwrap_or("")))
}

fn parameters(flags: &Flags, usual_days: u64, common_name: &str) -> Result<CertificateParams, String> {
    let days = flags.value("days").map_or(Some(usual_days), |text| text.parse().ok());
    let days = days.filter(|days| (1..=MOST_DAYS).contains(days)).ok_or(format!("-days is from 1 to {MOST_DAYS}"))?;
    let mut parameters = CertificateParams::default();
    parameters.not_before = SystemTime::now().into();
    parameters.not_after = parameters.not_before + Duration::from_secs(days * 86_400);
    parameters.distinguished_name = DistinguishedName::new();
    parameters.distinguished_name.push(DnType::CommonName, common_name);
    Ok(parameters)
}

fn create_authority(flags: &Flags) -> Result<String, String> {
    let domain = label(flags.value("domain"), "nomad")?;
    let key = KeyPair::generate().map_err(|error| error.to_string())?;
    // Two authorities of one name would be taken for each other.
    let mark: String = key.public_key_raw().iter().skip(1).take(8).map(|byte| format!("{byte:02x}")).collect();
    let name = flags.value("common-name").map_or(format!("Nomad Agent CA {mark}"), str::to_owned);
    let mut parameters = parameters(flags, 1825, &name)?;
    for (flag, field) in [
        ("country", DnType::CountryName),
        ("province", DnType::StateOrProvinceName),
        ("locality", DnType::LocalityName),
        ("street-address", DnType::CustomDnType(vec![2, 5, 4, 9])),
        ("postal-code", DnType::CustomDnType(vec![2, 5, 4, 17])),
        ("organization", DnType::OrganizationName),
        ("organizational-unit", DnType::OrganizationalUnitName),
    ] {
        if let Some(text) = flags.value(flag) {
            parameters.distinguished_name.push(field.clone(), text);
        }
    }
    parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    parameters.key_usages =
        vec![KeyUsagePurpose::DigitalSignature, KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
    if flags.is_on("name-constraint") {
        let zones = [domain, "localhost", "nomad"].into_iter().chain(flags.values("additional-domain"));
        let permitted_subtrees =
            zones.map(|zone| label(Some(zone), "").map(|zone| GeneralSubtree::DnsName(zone.into())));
        let permitted_subtrees = permitted_subtrees.collect::<Result<_, _>>()?;
        parameters.name_constraints = Some(NameConstraints { permitted_subtrees, excluded_subtrees: Vec::new() });
    } else if flags.values("additional-domain").next().is_some() {
        return Err("Please provide the -name-constraint flag to use -additional-domain".to_owned());
    }
    let certificate = parameters.self_signed(&key).map_err(|error| error.to_string())?;
    let [file, key_file] = save(&format!("{domain}-agent-ca"), &certificate.pem(), &key)?;
    Ok(format!("==> CA certificate saved to: {file}\n==> CA certificate key saved to: {key_file}\n"))
}

fn create_certificate(flags: &Flags) -> Result<String, String> {
    let roles = [("server", "Server"), ("client", "Client"), ("cli", "CLI")].into_iter();
    let [(role, title)] = roles.filter(|(role, _)| flags.is_on(role)).collect::<Vec<_>>()[..] else {
        return Err("Please provide either -server, -client, or -cli".to_owned());
    };
    let domain = label(flags.value("domain"), "nomad")?;
    let region = label(flags.values("cluster-region").chain(flags.values("region")).last(), "global")?;
    let name = format!("{role}.{region}.{domain}");
    let mut parameters = parameters(flags, 365, &name)?;
    let of_any_region = (role == "server" && region != "global").then(|| format!("server.global.{domain}"));
    for name in
        [&name, "localhost"].into_iter().chain(of_any_region.as_deref()).chain(flags.values("additional-dnsname"))
    {
        let name = name.try_into().map_err(|_| format!("{name:?} is not a DNS name"))?;
        parameters.subject_alt_names.push(SanType::DnsName(name));
    }
    for address in (role != "cli").then_some("127.0.0.1").into_iter().chain(flags.values("additional-ipaddress")) {
        let address: IpAddr = address.parse().map_err(|_| format!("{address:?} is not an IP address"))?;
        parameters.subject_alt_names.push(SanType::IpAddress(address));
    }
    parameters.is_ca = IsCa::ExplicitNoCa;
    parameters.use_authority_key_identifier_extension = true;
    parameters.key_usages = vec![KeyUsagePurpose::DigitalSignature, KeyUsagePurpose::KeyEncipherment];
    parameters.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
    let path = |flag, ending| flags.value(flag).map_or(format!("{domain}-agent-ca{ending}"), str::to_owned);
    let (ca_file, ca_key_file) = (path("ca", ".pem"), path("key", "-key.pem"));
    let (issuer, key) = (issuer(&ca_file, &ca_key_file)?, KeyPair::generate().map_err(|error| error.to_string())?);
    let certificate = parameters.signed_by(&key, &issuer).map_err(|error| error.to_string())?;
    let [file, key_file] = save(&format!("{region}-{role}-{domain}"), &certificate.pem(), &key)?;
    Ok(format!(
        "==> Using CA file {ca_file} and CA key {ca_key_file}\n\
         ==> {title} Certificate saved to {file}\n==> {title} Certificate key saved to {key_file}\n"
    ))
}

fn issuer(file: &str, key_file: &str) -> Result<Issuer<'static, KeyPair>, String> {
    let pem = |name| read_pem(Path::new(name)).map_err(|message| format!("Error reading CA: {message}"));
    let identity = Identity { certificate: pem(file)?, key: pem(key_file)? };
    let key = KeyPair::try_from(identity.key_as_pkcs8()?).map_err(|error| format!("{key_file}: {error}"))?;
    let certificate = String::from_utf8_lossy(&identity.certificate.text);
    Issuer::from_ca_cert_pem(&certificate, key).map_err(|error| format!("{file}: {error}"))
}

/// Writes both files or neither. Only its owner may read the key.
fn save(stem: &str, certificate: &str, key: &KeyPair) -> Result<[String; 2], String> {
    let (file, key_file) = (format!("{stem}.pem"), format!("{stem}-key.pem"));
    let write = |name: &str, text: &str, mode| {
        create(Path::new(name), text, mode).map_err(|error| match error.kind() {
            io::ErrorKind::AlreadyExists => format!("File '{name}' already exists"),
            _ => format!("Error writing {name}: {error}"),
        })
    };
    write(&file, certificate, 0o644)?;
    write(&key_file, &key.serialize_pem(), 0o600).inspect_err(|_| drop(fs::remove_file(&file)))?;
    Ok([file, key_file])
}

/// Writes a file that does not exist yet, whole or not at all.
pub fn create(path: &Path, text: &str, #[cfg_attr(not(unix), expect(unused_variables))] mode: u32) -> io::Result<()> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, mode);
    let mut file = options.write(true).create_new(true).open(path)?;
    file.write_all(text.as_bytes()).inspect_err(|_| drop(fs::remove_file(path)))
}

pub fn read_pem(path: &Path) -> Result<Pem, String> {
    Ok(Pem { name: path.display().to_string(), text: read_whole(path).map_err(|error| error.message)? })
}
