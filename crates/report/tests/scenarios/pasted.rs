//! Files as people save and paste them, and what is assumed where they are silent.

use sandtable_advice::{Session, Status};
use sandtable_scenario::Files;

use crate::{bundles, files, play, read};

const LISTING: &str = "2: eth2: <BROADCAST,UP,LOWER_UP> mtu 1500 state UP\n    inet 10.0.1.249/24 scope global eth2\n    \
                       inet 10.0.1.250/24 scope global secondary eth2\n";

fn ending(session: &Session) -> String {
    serde_json::to_string(&session.run().snapshot()).unwrap()
}

#[test]
fn each_file_gives_the_clean_ones_result_however_it_was_saved() {
    let clean = read("examples/report-static-port.txtar").with(&Files::from_iter([
        ("cluster.hcl", "machine \"db\" {\n  config = \"client.hcl\"\n  ip_addr = \"ip.txt\"\n}\n"),
        ("ip.txt", LISTING),
        ("steps.txt", "nomad job run -detach ring.nomad.hcl\nsleep 30s\n"),
    ]));
    let expected = play(&clean);
    assert_eq!(expected.verdict().text, "2 allocations running on 1 of 1 node");
    let variants: [fn(&str) -> String; 6] = [
        |text| format!("\u{feff}{text}"),
        |text| text.replace('\n', "\r\n"),
        |text| text.replace("  ", "\t"),
        |text| text.trim_end().to_owned(),
        |text| format!("```\n{text}```\n"),
        |text| text.replace(' ', "\u{a0}"),
    ];
    let prompted = ("ip.txt", format!("root@db:~# ip addr\n{LISTING}root@db:~# "));
    for (name, text) in clean.iter().flat_map(|(name, text)| variants.map(|vary| (name, vary(text)))).chain([prompted])
    {
        let session = play(&clean.with(&Files::from_iter([(name, &text)])));
        assert!(ending(&session) == ending(&expected), "{text:?}: {}", session.verdict().text);
    }
}

#[test]
fn a_bundle_reads_alike_with_any_line_ending() {
    let text = "title\n-- steps.txt --\nsleep 1s\n";
    assert_eq!(files(&text.replace('\n', "\r")), files(text));
    assert_eq!(files(&text.replace('\n', "\r\n")).get("steps.txt"), Some("sleep 1s\r\n"));
}

#[test]
fn pasted_text_needs_no_names() {
    let named = read("examples/report-static-port.txtar");
    let texts = [named.get("ring.nomad.hcl").unwrap(), named.get("client.hcl").unwrap(), LISTING];
    let session = play(&["a", "b", "c"].into_iter().zip(texts).collect());
    assert_eq!(session.verdict().text, "2 allocations running on 1 of 1 node");
}

#[test]
fn writing_the_assumptions_out_changes_nothing() {
    let mut written = 0;
    for (name, bundle) in bundles("examples", "") {
        let is_job = |(name, _): &(&str, &str)| name.ends_with(".nomad.hcl");
        let jobs: Files = bundle.files.iter().filter(is_job).collect();
        let assumed = play(&jobs);
        let Some(cluster) = assumed.run().written_assumptions() else { continue };
        // No machine suits a job whose mistake is its own.
        let has_mistake = name == "lesson-start";
        assert_eq!(assumed.verdict().status == Status::Error, has_mistake, "{name}: {}", assumed.verdict().text);
        assert!(ending(&play(&jobs.with(&cluster))) == ending(&assumed), "{name}");
        written += 1;
    }
    assert!(written > 10);
}
