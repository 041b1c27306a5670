//! What a server needs of a session, to carry its cluster on under the wall clock.

use sandtable_cluster::{Cluster, Refusal};
use sandtable_fingerprint::AgentConfig;
use sandtable_model::SimTime;

use crate::session::Memo;
use crate::{FileKind, Options, Session, boot};

impl Session {
    /// What is done to it is no step, so a replay knows nothing of it.
    pub fn cluster_mut(&mut self) -> &mut Cluster {
        self.memo = Memo::default();
        &mut self.cluster
    }

    /// The same scenario, begun at another moment.
    #[must_use]
    pub fn begun_at(self, start: SimTime) -> Session {
        let (files, options) = (self.setup.files.clone(), Options { start: Some(start), ..self.setup.options.clone() });
        drop(self);
        Session::open(files, options)
    }

    /// Boots a machine, with the volumes that its block gives it.
    pub fn start_machine(&mut self, name: &str) -> Result<(), Refusal> {
        self.cluster_mut().start_machine(name)?;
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
