//! `sandtable import`: a live cluster to a scenario's folder.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::tls::{create, read_pem};
use sandtable_commands::arguments::ImportArgs;
use sandtable_commands::output::{Exit, fail, finish, print};
use sandtable_commands::progress::Progress;
use sandtable_report::printable;
use sandtable_server::import::{Imported, Source, import};
use sandtable_server::tls::{self, Identity};

pub fn main(args: &ImportArgs) -> Exit {
    match run(args) {
        Ok(()) => {
            let out = args.out.display();
            let secrets = if args.keep_secrets {
                "It holds the jobs' env, templates, driver config and meta in the clear."
            } else {
                "The jobs' env, templates, driver config and meta are replaced by digests."
            };
            finish(print(&format!("Wrote {out}. {secrets}\nNext: sandtable run {out}\n")), 0)
        }
        Err(message) => fail(&format!("{message}\nNothing was written.")),
    }
}

fn run(args: &ImportArgs) -> Result<(), String> {
    let out = &args.out;
    if out.symlink_metadata().is_ok() && !out.read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
        return Err(format!("{} exists and is not an empty folder; import overwrites nothing", out.display()));
    }
    let line = std::cell::RefCell::new(Progress::on_terminal());
    let watcher = |what: &str, done, all| {
        if done < all {
            return line.borrow().show(|| format!("reading {what}: {done} of {all}"));
        }
        line.replace(Progress::on_terminal());
        let _ = writeln!(io::stderr(), "read {what}: {all}");
    };
    let Imported { files, warnings } = import(source(args)?, args.keep_secrets, crate::serve::wall_time(), &watcher)?;
    for warning in warnings {
        let _ = writeln!(io::stderr(), "warning: {}", printable(&warning));
    }
    save(out, &files).map_err(|error| format!("cannot write {}: {error}", out.display()))
}

fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_default()
}

fn source(args: &ImportArgs) -> Result<Source, String> {
    let from_environment = Some(variable("NOMAD_ADDR")).filter(|address| !address.is_empty());
    let address = args.address.clone().or(from_environment).unwrap_or_else(|| "http://127.0.0.1:4646".to_owned());
    Ok(Source {
        tls: address.to_ascii_lowercase().starts_with("https:").then(secure).transpose()?,
        address,
        region: variable("NOMAD_REGION"),
        token: variable("NOMAD_TOKEN").trim().to_owned(),
        basic_auth: variable("NOMAD_HTTP_AUTH"),
        server_name: variable("NOMAD_TLS_SERVER_NAME"),
    })
}

fn secure() -> Result<tls::ClientConfig, String> {
    let path = |name| Some(variable(name)).filter(|path| !path.is_empty()).map(PathBuf::from);
    let authorities: Vec<PathBuf> = match (path("NOMAD_CACERT"), path("NOMAD_CAPATH")) {
        (None, Some(folder)) => {
            let entries = folder.read_dir().map_err(|error| format!("cannot read {}: {error}", folder.display()))?;
            entries.flatten().map(|entry| entry.path()).filter(|path| path.is_file()).collect()
        }
        (file, _) => file.into_iter().collect(),
    };
    let authorities: Vec<_> = authorities.iter().map(|path| read_pem(path)).collect::<Result<_, _>>()?;
    let identity = match (path("NOMAD_CLIENT_CERT"), path("NOMAD_CLIENT_KEY")) {
        (Some(certificate), Some(key)) => Some(Identity { certificate: read_pem(&certificate)?, key: read_pem(&key)? }),
        (None, None) => None,
        _ => return Err("set both NOMAD_CLIENT_CERT and NOMAD_CLIENT_KEY, or neither".to_owned()),
    };
    let trusts_anyone = sandtable_model::parse_go_bool(&variable("NOMAD_SKIP_VERIFY")) == Some(true);
    tls::client(&authorities, identity.as_ref(), trusts_anyone)
}

/// The files are written under a hidden name, and appear only when they are whole.
fn save(out: &Path, files: &[(&str, String)]) -> io::Result<()> {
    let (is_there, hidden) = (out.is_dir(), format!(".sandtable-import-{}", std::process::id()));
    let draft = if is_there { out.join(hidden) } else { out.with_file_name(hidden) };
    fs::create_dir_all(&draft)?;
    let written = files.iter().try_for_each(|(name, text)| create(&draft.join(name), text, 0o600));
    let published = written.and_then(|()| {
        if is_there {
            // The folder may be someone's working directory, so it stays. A link, unlike a rename, replaces nothing.
            files.iter().try_for_each(|(name, _)| fs::hard_link(draft.join(name), out.join(name)))
        } else {
            fs::rename(&draft, out)
        }
    });
    let _ = fs::remove_dir_all(&draft);
    published
}
