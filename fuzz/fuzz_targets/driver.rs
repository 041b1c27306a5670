//! A driver's name on the first line and any text after it as its `config`, in a task that is placed and started.

#![no_main]

use sandtable_scenario::{Files, Options, Run};

const CLUSTER: &str = r#"machine "m" { drivers = ["docker", "exec", "raw_exec", "java", "qemu", "podman", "exec2"] }"#;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Some((driver, config)) = text.split_once('\n') else { return };
    let task = format!("task \"t\" {{\ndriver = {driver:?}\nconfig {{\n{config}\n}}\n}}");
    let job = format!("job \"j\" {{\ngroup \"g\" {{\nnetwork {{\nport \"http\" {{}}\n}}\n{task}\n}}\n}}\n");
    let steps = "nomad job run -detach j.nomad.hcl\nsleep 2s\n";
    let files = Files::from_iter([("cluster.hcl", CLUSTER), ("j.nomad.hcl", &job), ("steps.txt", steps)]);
    _ = Run::open(files, Options::default());
});
