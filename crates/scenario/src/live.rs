//! What a server needs of a run, to carry its cluster on under the wall clock.

use sandtable_cluster::Refusal;
use sandtable_fingerprint::AgentConfig;

use crate::{FileKind, Run, boot};

impl Run {
    /// Boots a machine, with the volumes that its block gives it.
    pub fn start_machine(&mut self, name: &str) -> Result<(), Refusal> {
        self.cluster.start_machine(name)?;
        let block = self.setup.layout.machine_of(name);
        block.map_or(Ok(()), |block| boot::provide_volumes(&mut self.cluster, block, name).map_err(Refusal::failed))
    }

    /// The server's config. If the layout names none, it is all that are not a client's alone, so that an `acl` or
    /// `tls` block is never passed over.
    pub fn server_agent(&self) -> AgentConfig {
        let mut config = (*self.agents.server.config).clone();
        if self.setup.layout.server.as_ref().is_none_or(|server| server.config.is_empty()) {
            let names = self.setup.all(FileKind::AgentConfig).into_iter();
            let parsed =
                names.filter_map(|name| AgentConfig::parse(name, self.setup.text(name), &self.setup.release).ok());
            parsed.filter(|other| other.has_server() || !other.has_client()).for_each(|other| config.merge(&other));
        }
        config
    }
}
