//! What a task is shown to get, and how it follows a service.

use sandtable_report::view::{self, StoredValues};
use sandtable_scenario::Code;

use crate::{files, play, read};

#[test]
fn a_service_that_moves_restarts_the_task_whose_template_names_it() {
    let session = play(&read("examples/lesson-templates.txtar"));
    let [api] = &session.run().cluster.services()[..] else { panic!("there should be one instance") };
    let proxy = view::task(session.run(), "proxy.proxy.nginx", StoredValues::Shown).unwrap();
    assert_eq!(proxy.files[0].text, Some(format!("upstream api {{\n  server {}:{};\n}}\n", api.address, api.port)));
    assert!(
        session
            .findings()
            .iter()
            .any(|it| it.code == Code::TemplateRestart && it.group.as_deref() == Some("proxy.proxy"))
    );
}

#[test]
fn masking_hides_a_stored_value_and_all_that_is_made_from_it() {
    let session = play(&files(
        r#"-- cluster.hcl --
machine "node" {}
variable "nomad/jobs/web" { items = { word = "hunter2" } }
-- web.nomad.hcl --
job "web" {
  task "app" {
    driver = "docker"
    config {
      image = "example/app:1"
      args  = ["${LOUD}"]
    }
    template {
      destination = "local/env"
      env         = true
      data        = "{{ with nomadVar `nomad/jobs/web` }}WORD={{ .word }}\nLOUD={{ .word.Value | toUpper }}{{ end }}"
    }
  }
}
"#,
    ));
    let shown = view::task(session.run(), "web.app.app", StoredValues::Shown).unwrap();
    assert_eq!((shown.environment["WORD"].as_str(), shown.config["args"][0].as_str()), ("hunter2", Some("HUNTER2")));
    let masked = view::task(session.run(), "web.app.app", StoredValues::Masked).unwrap();
    for text in [masked.markdown(), masked.github()] {
        assert!(text.contains("LOUD=***") && !text.to_lowercase().contains("hunter2"), "{text}");
    }
}
