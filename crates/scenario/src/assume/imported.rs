//! A scenario that starts from Nomad's own objects: an imported cluster, or pasted nodes.

use sandtable_cluster::{Cluster, Settings};
use sandtable_syntax::{Diagnostic, Source, Span, paste};

use super::{agents, note, surroundings};
use crate::kind::after_prompt;
use crate::layout::Layout;
use crate::setup::Setup;
use crate::{limits, specs};

/// Pasted nodes say nothing of the cluster around them, so that is made to suit the jobs.
pub(super) fn fill(setup: &mut Setup) -> Result<(), Vec<Diagnostic>> {
    let any_has = |part: &str| setup.state_files.iter().any(|name| setup.text(name).contains(part));
    let (is_whole, has_digests) = (any_has("\"allocations\""), any_has("\"digest:"));
    let lacks_addresses =
        (any_has("\"HostNetworks\": {") || any_has("\"HostNetworks\":{")) && !any_has("\"NodeNetworks\"");
    let is_short =
        |name: &String| setup.text(name).contains("\"Address\"") && !setup.text(name).contains("\"NodeResources\"");
    if !is_whole && setup.state_files.iter().any(is_short) {
        let title = "A list of nodes gives no sizes, so each is taken to have 4000 MHz and 8192 MB, and no meta";
        setup.notes.push(note(title).details(["`nomad node status -json ID` prints all of a node.".to_owned()]));
    }
    if !is_whole {
        let title = "Pasted nodes begin empty: what already runs on them is not known";
        setup.notes.push(note(title).details(["`sandtable import` reads a cluster with its allocations.".to_owned()]));
    }
    if lacks_addresses {
        let title = "The CLI does not print the addresses of host networks, so each is taken to have one";
        setup.notes.push(note(title).details(["`nomad operator api /v1/node/ID` prints them.".to_owned()]));
    }
    if has_digests {
        let title = "Imported driver configs are digests, so services keep running and new batch tasks succeed at once";
        setup.notes.push(note(title).details(["A `workload` block in cluster.hcl says otherwise.".to_owned()]));
    }
    if setup.layout.machines.is_empty() {
        let jobs = if is_whole { Vec::new() } else { specs::jobs_of_steps(setup) };
        let server = agents(setup)?.server;
        setup.assumed = surroundings(setup, &jobs, server.as_ref());
        let assumed = Layout::parse("", &setup.assumed)?;
        setup.inventory.follow_layout(&setup.files, "", &assumed);
        setup.layout.server = setup.layout.server.take().or(assumed.server);
        setup.layout.namespaces.extend(assumed.namespaces);
        setup.layout.node_pools.extend(assumed.node_pools);
    }
    Ok(())
}

pub(crate) fn restore(setup: &Setup, settings: Settings) -> Result<Cluster, Diagnostic> {
    let cleaned = |name: &String| Some(setup.text(name)).filter(|text| text.len() <= limits::FILE_BYTES).map(as_pasted);
    let cleaned: Vec<Option<String>> = setup.state_files.iter().map(cleaned).collect();
    let files = setup.state_files.iter().zip(&cleaned);
    let files: Vec<(&str, &str)> =
        files.map(|(name, text)| (&**name, text.as_deref().unwrap_or(setup.text(name)))).collect();
    Cluster::restore(settings, &files).map_err(|error| {
        let text = files.iter().find(|(name, _)| *name == error.file).map_or("", |(_, text)| text);
        Source::new(&error.file, text).error(Span::new(error.offset, error.offset), error.message)
    })
}

/// Line numbers are kept.
fn as_pasted(text: &str) -> String {
    let text = paste::clean(text);
    let output = after_prompt(&text);
    "\n".repeat(text[..text.len() - output.len()].matches('\n').count()) + output
}
