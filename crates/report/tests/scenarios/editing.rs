//! What the page does to a scenario for its user, and what its views say of allocations that move.

use sandtable_advice::{Session, Status};
use sandtable_report::view;
use sandtable_scenario::Files;
use sandtable_scenario::{editor::follow_removal, editor::follow_rename, editor::own_files, editor::with_applied};

use crate::{files, play, read};

fn job(name: &str, inside: &str) -> String {
    format!(
        "job \"{name}\" {{\n{inside}\n  group \"app\" {{\n    task \"main\" {{\n      driver = \"exec\"\n      \
         config {{ command = \"serve\" }}\n    }}\n  }}\n}}\n"
    )
}

fn web_and(rest: &str) -> Files {
    files(&format!("-- web.hcl --\n{}{rest}", job("web", "")))
}

#[test]
fn references_follow_a_renamed_file() {
    let reader = job("web", "meta { a = \"${file(\"a.tpl\")}\" }");
    let all = files(&format!(
        "-- web --\n{reader}-- a.tpl --\n-- v.hcl --\n-- c.hcl --\nclient {{}}\n\
         -- cluster.hcl --\nmachine \"m\" {{ config = [\"./c.hcl\"] }} # c.hcl\n\
         -- steps.txt --\n$ nomad job run -var-file=v.hcl \\\r\n  'web' # web\nnomad job status web\nslep\napply web\n"
    ));
    let followed = |from, to| follow_rename(&all, from, to).iter().map(|(_, text)| text.to_owned()).collect::<Vec<_>>();
    let steps = all.get("steps.txt").unwrap();
    let expected = steps.replace("'web'", "'my job'").replace("apply web", "apply 'my job'");
    // With a step that cannot be read, too.
    assert_eq!(followed("web", "my job"), [expected]);
    assert_eq!(followed("v.hcl", "vars/w.hcl"), [steps.replace("v.hcl", "vars/w.hcl")]);
    assert_eq!(followed("c.hcl", "d.hcl"), ["machine \"m\" { config = [\"d.hcl\"] } # c.hcl\n"]);
    assert_eq!(followed("a.tpl", "b.tpl"), [reader.replace("a.tpl", "b.tpl")]);
}

#[test]
fn a_file_that_leaves_its_folder_still_finds_its_neighbours() {
    let all = files("-- a/steps.txt --\napply web.hcl\n-- a/web.hcl --\n");
    assert_eq!(follow_rename(&all, "a/steps.txt", "b/steps.txt").get("a/steps.txt"), Some("apply ../a/web.hcl\n"));
    assert_eq!(own_files(&all).steps, "a/steps.txt");
}

#[test]
fn a_removed_file_leaves_each_apply() {
    let all = web_and("-- b.hcl --\n-- steps.txt --\napply web.hcl b.hcl # both\napply b.hcl\nsleep 1s\n");
    assert_eq!(follow_removal(&all, "b.hcl").get("steps.txt"), Some("apply web.hcl # both\nsleep 1s\n"));
}

#[test]
fn a_job_that_arrives_is_run_after_the_steps_so_far() {
    let arrive = |steps: &str, name: &str, text: &str| {
        let all = web_and(&format!("-- steps.txt --\n{steps}-- {name} --\n{text}"));
        with_applied(&all, &[name.to_owned()]).get("steps.txt").map(str::to_owned)
    };
    let next = job("web", "meta { a = 1 }");
    assert_eq!(arrive("apply\nsleep 1s\n", "n.hcl", &next).unwrap(), "apply web.hcl\nsleep 1s\napply n.hcl\n");
    assert_eq!(arrive("nomad run web.hcl\n", "n.hcl", &next).unwrap(), "nomad run web.hcl\napply n.hcl\n");
    assert_eq!(arrive("apply web.hcl\n", "p.hcl", "node_pool \"p\" {}").unwrap(), "apply p.hcl\napply web.hcl\n");
    for covering in ["apply\n", "apply *.hcl\nsleep 1s\n", "nomad run n.hcl\n"] {
        assert_eq!(arrive(covering, "n.hcl", &next), None, "{covering}");
    }
}

#[test]
fn a_typed_line_that_fails_and_changes_nothing_leaves_no_trace() {
    let mut session = play(&web_and(""));
    let verdict = session.verdict();
    for line in ["slep 1s", "stop nowhere", "nomad job status nothing", "nomad run gone.hcl", "apply x", "expect zz"] {
        let attempt = view::attempt(&mut session, line);
        assert!(!attempt.is_kept && !attempt.step.output.is_empty(), "{line}");
        assert_eq!(session.verdict(), verdict, "{line}");
    }
    for line in ["nomad job status web", "nomad job plan web.hcl", "nomad job scale web 5000"] {
        assert!(view::attempt(&mut session, line).is_kept, "{line}");
    }
    assert_eq!(session.verdict().status, Status::Error);
}

#[test]
fn what_was_filled_in_wins_over_a_var_file() {
    let spec = format!("variable \"n\" {{}}\n{}", job("web", "").replace("task", "count = var.n\ntask"));
    let all = format!("-- web.hcl --\n{spec}-- prod.vars.hcl --\nn = 1\n-- inputs.vars.hcl --\nn = 2\n");
    for (steps, count) in
        [("apply", 2), ("nomad run -var-file=prod.vars.hcl web.hcl", 2), ("nomad run -var n=3 web.hcl", 3)]
    {
        let session = play(&files(&format!("{all}-- steps.txt --\n{steps}\n")));
        assert_eq!(view::picture(session.run()).groups[0].desired, count, "{steps}");
    }
}

#[test]
fn an_update_replaces_the_allocations_and_a_crash_fails_it() {
    for (mut all, group) in [(read("examples/start.txtar"), "shop.cache"), (web_and(""), "web.app")] {
        for version in 1..=2 {
            all = all.with(&view::with_update(play(&all).run(), group).unwrap());
            let last = view::timelines(play(&all).run()).pop().unwrap();
            assert_eq!((last.version, last.status.as_str()), (version, "successful"));
            assert!(last.lanes.iter().any(|lane| lane.start_ms >= last.start_ms), "{group} was updated in place");
        }
        all = all.with(&view::with_crash(play(&all).run(), group).unwrap());
        let ends: Vec<String> = view::timelines(play(&all).run()).into_iter().map(|it| it.status).collect();
        assert_eq!(ends, ["successful", "successful", "failed"]);
    }
}

#[test]
fn a_group_that_an_update_left_alone_crashes_all_the_same() {
    let mut all = read("examples/start.txtar");
    all = all.with(&view::with_update(play(&all).run(), "shop.cache").unwrap());
    all = all.with(&view::with_crash(play(&all).run(), "shop.web").unwrap());
    assert!(view::picture(play(&all).run()).groups.iter().any(|it| it.name == "shop.web" && it.failed > 0));
}

#[test]
fn the_views_follow_an_allocation_that_has_moved() {
    for step in ["nomad node drain -enable -yes", "stop"] {
        let mut session = play(&web_and("-- cluster.hcl --\nmachine \"m\" { count = 2 }\n"));
        let first = view::timelines(session.run())[0].lanes[0].clone();
        session.exec(&format!("{step} {}", first.node));
        session.exec("sleep 2m");
        let other = if first.node == "m-1" { "m-2" } else { "m-1" };
        let lanes = view::timelines(session.run()).remove(0).lanes;
        assert_eq!(lanes.iter().map(|lane| lane.node.as_str()).collect::<Vec<_>>(), [&first.node, other]);
        assert_eq!(lanes[0].marks.last().unwrap().kind, "replaced");
        let health = view::explain(session.run(), "web.app").unwrap().deployment.unwrap().copies;
        assert_eq!(health.iter().map(|it| it.node.as_str()).collect::<Vec<_>>(), [other]);
        assert_eq!(view::allocation(session.run(), &first.allocation).unwrap().replacement.unwrap().node, other);
    }
}

#[test]
fn a_system_job_is_not_offered_a_second_allocation_on_a_node() {
    let machines = "-- cluster.hcl --\nmachine \"m\" { count = 2 }\nmachine \"bare\" { drivers = [] }\n";
    let grid =
        view::explain(play(&files(&format!("-- s.hcl --\n{}{machines}", job("s", "type = \"system\"")))).run(), "s")
            .unwrap();
    assert_eq!(grid.summary, "it is on 2 of 3 nodes, and a system job has one allocation on each that fits");
    assert!(grid.text().contains("m-1 (dc1, has 1 allocation): runs here"));
}

#[test]
fn the_run_at_the_time_of_a_deployments_mark_has_that_mark() {
    let marks =
        |session: &Session| view::timelines(session.run()).into_iter().flat_map(|it| it.marks).collect::<Vec<_>>();
    for (name, bundle) in crate::bundles("examples", "") {
        let session = play(&bundle.files);
        for mark in marks(&session) {
            assert!(marks(&session.at(mark.time_ms)).contains(&mark), "{name}: {mark:?}");
        }
    }
}
