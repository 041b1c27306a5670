//! Runs the examples of `docs/server.md`.

use crate::harness::{Desk, Response, SANDTABLE, real_nomad};

const MANUAL: &str = include_str!("../../../../docs/server.md");

#[test]
#[ignore = "needs the real Nomad CLI"]
fn the_examples_work() {
    let nomad = real_nomad();
    let (mut desk, mut servers) = (Desk::new("manual"), Vec::new());
    let blocks = MANUAL.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    for (language, text) in blocks {
        if language == "hcl" {
            desk.write(text.lines().next().unwrap().trim_start_matches("# "), text);
            continue;
        }
        for line in text.lines().map(|line| line.split(" #").next().unwrap().trim_end_matches([' ', '&'])) {
            match line.split_once(' ').unwrap() {
                ("sandtable", words) if words.starts_with("serve") => servers.push(desk.serve(&words[5..])),
                ("sandtable", words) => drop(desk.expect(SANDTABLE, words, 0, "")),
                ("nomad", words) => drop(desk.expect(&nomad, words, 0, "")),
                // The server's own address is set already.
                ("export", pair) if pair.starts_with("NOMAD_ADDR=") => {}
                ("export", pair) => pair.split_once('=').into_iter().for_each(|(name, value)| desk.set(name, value)),
                ("curl", words) => {
                    let (method, body) =
                        (if words.contains("-X PUT") { "PUT" } else { "GET" }, words.split('\'').nth(1));
                    let request = format!("{method} {}", words.split_once("$NOMAD_ADDR").unwrap().1);
                    Response::from(servers.last().unwrap().send(&request, "", body.unwrap_or_default())).json();
                }
                _ => panic!("the manual has a line that is not run: {line}"),
            }
        }
    }
    assert_eq!(servers.len(), 2);
}
