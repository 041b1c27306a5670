//! Any bytes as HCL1 or its JSON: as an agent config, and as a volume, node pool and namespace spec.

#![no_main]

use sandtable_fingerprint::AgentConfig;
use sandtable_model::Release;
use sandtable_syntax::paste;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(text) = paste::decode("fuzz.hcl", bytes) else { return };
    match AgentConfig::parse("fuzz.hcl", &text, &Release::default()) {
        Ok(config) => _ = (config.validate(), config.client(), config.server()),
        Err(error) => assert!(!error.diagnostic.to_string().is_empty()),
    }
    _ = sandtable_jobspec::parse_volume("fuzz.hcl", &text);
    _ = sandtable_jobspec::parse_node_pool("fuzz.hcl", &text);
    _ = sandtable_jobspec::parse_namespace("fuzz.hcl", &text);
});
