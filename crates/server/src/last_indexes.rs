//! When each kind of object last changed, which is the index of its list.

use sandtable_model::state::Object;

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Jobs,
    Evals,
    Allocs,
    Deployments,
    Nodes,
    HostVolumes,
    Claims,
    CsiVolumes,
    NodePools,
    Namespaces,
    SchedulerConfig,
    Services,
    Variables,
    Policies,
    Roles,
    Tokens,
}

impl Kind {
    pub fn of(object: &Object) -> Kind {
        match object {
            Object::Job(_) => Kind::Jobs,
            Object::Eval(_) => Kind::Evals,
            Object::Alloc(_) => Kind::Allocs,
            Object::Deployment(_) => Kind::Deployments,
            Object::Node(_) => Kind::Nodes,
            Object::HostVolume(_) => Kind::HostVolumes,
            Object::Claim(_) => Kind::Claims,
            Object::CsiVolume(_) => Kind::CsiVolumes,
            Object::NodePool(_) => Kind::NodePools,
            Object::Namespace(_) => Kind::Namespaces,
            Object::SchedulerConfig => Kind::SchedulerConfig,
        }
    }
}

pub(crate) struct LastIndexes([u64; Kind::Tokens as usize + 1]);

impl LastIndexes {
    pub fn new(index: u64) -> LastIndexes {
        LastIndexes([index; Kind::Tokens as usize + 1])
    }

    pub fn last(&self, kind: Kind) -> u64 {
        self.0[kind as usize]
    }

    pub fn note(&mut self, kind: Kind, index: u64) {
        self.0[kind as usize] = index;
    }
}
