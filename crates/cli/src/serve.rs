//! `sandtable serve`: a scenario's cluster behind Nomad's HTTP API.

use std::io::{self, Write};
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use sandtable_advice::{Session, Status};
use sandtable_commands::arguments::ServeArgs;
use sandtable_commands::load::{self, Origins, ScenarioArgs};
use sandtable_commands::output::{Exit, fail};
use sandtable_commands::{read_whole, refuse};
use sandtable_fingerprint::AgentConfig;
use sandtable_model::{Dur, SimTime};
use sandtable_scenario::{Files, Options};
use sandtable_server::tls::{self, Identity, Pem};
use sandtable_server::{Server, Settings, check_speed};

const USUAL_CLUSTER: &str = "machine \"node\" {\n  count = 3\n}\n";

pub fn wall_time() -> SimTime {
    SimTime(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64 * 1_000_000)
}

pub fn main(mut args: ServeArgs) -> Exit {
    if let Err(message) = check_speed(args.speed) {
        return fail(&format!("--speed: {message}"));
    }
    args.scenario.start = Some(wall_time());
    let (mut session, origins) = open(&args);
    // Clients compare times with their own clock, so the scenario must end now, not begin now.
    if session.run().cluster.now() > wall_time() + Dur::secs(1) {
        let length = session.run().cluster.elapsed();
        session = session.begun_at(wall_time() - length);
    }
    let verdict = session.verdict();
    if verdict.status == Status::Unreadable {
        return refuse(&session, &origins);
    }
    if verdict.exit_code != 0 {
        let _ = writeln!(
            io::stderr(),
            "warning: {}; `sandtable run` tells more",
            sandtable_report::printable(&verdict.text)
        );
    }
    serve(session, &origins, args).map_or_else(|message| fail(&message), |()| Exit::SUCCESS)
}

fn open(args: &ServeArgs) -> (Session, Origins) {
    if !args.paths.is_empty() {
        return load::play(&args.paths, &args.scenario);
    }
    let ScenarioArgs { seed, nomad_version, max_events, start, .. } = &args.scenario;
    let (seed, nomad_version, max_events, start) = (*seed, nomad_version.clone(), *max_events, *start);
    let options = Options { seed, nomad_version, max_events, start, ..Options::default() };
    (Session::open(Files::from_iter([("cluster.hcl", USUAL_CLUSTER)]), options), Origins::default())
}

fn serve(session: Session, origins: &Origins, ServeArgs { bind, speed, .. }: ServeArgs) -> Result<(), String> {
    let config = session.run().server_agent();
    let tls = config.flag("tls.http").then(|| secure(&config, &session.run().setup.files, origins)).transpose()?;
    let (scheme, state) = (if tls.is_some() { "https" } else { "http" }, session.run().cluster.state());
    let cluster = format!("Nomad {}; nodes: {}, jobs: {}", state.release, state.nodes().count(), state.jobs().count());
    let server = Server::bind(session.into_run(), Settings { bind: bind.clone(), speed, tls }).map_err(|error| {
        match error.kind() {
            io::ErrorKind::AddrInUse => {
                format!("cannot listen on {bind}: it is in use; choose another port with --bind")
            }
            _ => format!("cannot listen on {bind}: {error}"),
        }
    })?;
    let url = format!("{scheme}://{}", server.address());
    if !server.address().ip().to_canonical().is_loopback() && !config.acl_enabled() {
        let _ = writeln!(
            io::stderr(),
            "warning: ACLs are off, so anyone who can reach {url} can read and change everything"
        );
    }
    let acls = if config.acl_enabled() { "ACLs are on: begin with `nomad acl bootstrap`.\n" } else { "" };
    let page = if sandtable_server::has_page() {
        format!("The playground is at {url}/")
    } else {
        "This build has no playground; run `cargo xtask dist` in a checkout and build again to add it.".to_owned()
    };
    // Whoever started the server may have closed its output, and it serves all the same.
    let _ = sandtable_commands::output::print(&format!(
        "Serving {url} ({cluster}). State is in memory and is lost on exit; `sandtable import` saves it.\n\
         export NOMAD_ADDR={url}\n{acls}{page}\n"
    ));
    server.run().map_err(|error| format!("the server stopped: {error}"))
}

fn secure(config: &AgentConfig, files: &Files, origins: &Origins) -> Result<tls::ServerConfig, String> {
    let pem = |key: &str| {
        let setting = format!("tls.{key}");
        let path = config.text(&setting).filter(|path| !path.is_empty());
        let (path, place) =
            path.zip(config.place(&setting)).ok_or(format!("the tls block has http = true, and no {key}"))?;
        let (file, line) = origins.locate(&place.file, place.line);
        let beside = |file: &str| Path::new(file).with_file_name("").join(path);
        let of_scenario = files.get(&beside(&place.file).to_string_lossy()).or(files.get(path)).map(Vec::from);
        let on_disk = || read_whole(&beside(&file)).or_else(|_| read_whole(Path::new(path)));
        let text = of_scenario.map_or_else(on_disk, Ok).map_err(|error| format!("{file}:{line}: {}", error.message))?;
        Ok::<_, String>(Pem { name: path.to_owned(), text })
    };
    let identity = Identity { certificate: pem("cert_file")?, key: pem("key_file")? };
    let authority = config.flag("tls.verify_https_client").then(|| pem("ca_file")).transpose()?;
    tls::server(&identity, authority, config.text("tls.tls_min_version") == Some("tls13"))
}
