//! Each evaluation reads all of its job's allocations, so a slow rollout of a large group is the costliest step.

use sandtable_model::alloc::ClientStatus;
use sandtable_scenario::{Bundle, Options, Run};

const ROLLOUT: &str = r#"-- cluster.hcl --
machine "m" { count = 200 }
-- web.nomad.hcl --
variable "tag" { default = "1" }
job "web" {
  group "app" {
    count = 2000
    update { max_parallel = 1 }
    task "app" {
      driver = "docker"
      config { image = "app:${var.tag}" }
    }
  }
}
-- steps.txt --
nomad job run web.nomad.hcl
nomad job run -detach -var tag=2 web.nomad.hcl
sleep 24h
"#;

#[test]
fn two_thousand_allocations_are_updated_one_at_a_time_within_the_limit_on_events() {
    let run = Run::open(Bundle::parse("", ROLLOUT).unwrap().files, Options::default()).unwrap();
    let failed: Vec<_> = run.steps.iter().filter(|step| step.exit_code != 0).map(|step| &step.output).collect();
    assert!(failed.is_empty(), "{failed:?}");
    let allocs = run.cluster.state().allocs();
    let updated = allocs.iter().filter(|alloc| alloc.client == ClientStatus::Running && alloc.job.version == 1);
    assert_eq!(updated.count(), 2000);
}
