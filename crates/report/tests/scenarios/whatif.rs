//! What-if against answers worked out by hand, which the comments give.

use sandtable_advice::Session;
use sandtable_report::answer::text;
use sandtable_whatif::{Answer, Question, Sweep};
use serde_json::{Value, json};

use crate::{files, play, read};

fn ask(session: &Session, question: Question) -> Answer {
    let sweep = Sweep::new(session, question).unwrap();
    sweep.answer((0..sweep.len()).map(|index| sweep.run(index)).collect())
}

/// One key of each of an answer's outcomes.
fn each(answer: &Answer, key: &str) -> Value {
    serde_json::to_value(answer).unwrap()["outcomes"].as_array().unwrap().iter().map(|it| it[key].clone()).collect()
}

fn job(name: &str, group: &str, memory: u32) -> String {
    let task = format!(
        "task \"t\" {{\n driver = \"docker\"\n config {{ image = \"app:1\" }}\n resources {{ memory = {memory} }}\n}}"
    );
    format!("-- {name}.nomad.hcl --\njob \"{name}\" {{\n group \"app\" {{\n {group}\n {task}\n }}\n}}\n")
}

/// Each node holds two allocations of 1000 MB. a and b share a rack; c is in another datacenter.
fn cluster_of(copies: u32) -> Session {
    let machine = |name: &str, datacenter: &str, rack: &str| {
        format!(
            "machine {name:?} {{\n memory = 2048\n datacenter = {datacenter:?}\n meta = {{ rack = {rack:?} }}\n}}\n"
        )
    };
    let machines = [machine("a", "east", "r1"), machine("b", "east", "r1"), machine("c", "west", "r2")].concat();
    play(&files(&format!("{}-- cluster.hcl --\n{machines}", job("web", &format!("count = {copies}"), 1000))))
}

#[test]
fn a_loss_strands_what_the_other_nodes_cannot_hold() {
    // Two nodes hold four of five allocations, and one node holds two.
    let session = cluster_of(5);
    let (one, three) = (json!({"web.app": 1}), json!({"web.app": 3}));
    for question in [Question::LoseEach, Question::DrainEach] {
        assert_eq!(each(&ask(&session, question("node".into())), "unplaced"), json!([one, one, one]));
        for by in ["datacenter", "meta.rack"] {
            let answer = ask(&session, question(by.into()));
            assert_eq!(each(&answer, "nodes"), json!([["a", "b"], ["c"]]));
            assert_eq!(each(&answer, "unplaced"), json!([three, one]));
        }
    }
    assert!(!ask(&cluster_of(4), Question::LoseEach("node".into())).has_problem);
}

#[test]
fn what_was_unplaced_before_is_not_laid_to_the_loss() {
    let text = text(&ask(&play(&read("examples/lesson-gpus.txtar")), Question::LoseEach("node".into())));
    assert!(text.contains("in 1 of 3 cases") && text.contains("No harm: plain and small-gpu"), "{text}");
    assert!(text.contains("train.trainer: 2 allocations unplaced"), "{text}");
}

#[test]
fn an_outage_lasts_until_the_replacement_has_started() {
    let cluster = "-- cluster.hcl --\nmachine \"n\" { count = 2 }\nworkload \"web\" { start_delay = \"40s\" }\n";
    let session = play(&files(&(job("web", "", 100) + cluster)));
    let outages = |question| {
        let all = each(&ask(&session, question), "outage_seconds");
        all.as_array().unwrap().iter().filter_map(|it| it["web.app"].as_f64()).collect::<Vec<_>>()
    };
    // A drain stops the allocation and starts another at once. A power cut is noticed after a heartbeat's 10 to 20 seconds,
    // less what has passed of them, and 10 of grace.
    assert!(matches!(outages(Question::DrainEach("node".into()))[..], [39.0..=42.0]));
    assert!(matches!(outages(Question::LoseEach("node".into()))[..], [50.0..=72.0]));
    let for_good = ask(&session, Question::LoseEach("datacenter".into()));
    assert_eq!(each(&for_good, "outage_seconds"), json!([{"web.app": null}]));
}

#[test]
fn a_drain_kills_batch_work_that_outlasts_its_deadline() {
    // The drain begins as the steps end, and its deadline is an hour.
    let ask_of = |run_for: &str| {
        let cluster = format!("-- cluster.hcl --\nmachine \"n\" {{}}\nworkload \"*\" {{ run_for = {run_for:?} }}\n");
        let job = job("etl", "", 100).replacen(" group", " type = \"batch\"\n group", 1);
        ask(
            &play(&files(&(job + &cluster + "-- steps.txt --\nnomad job run -detach etl.nomad.hcl\nsleep 5s\n"))),
            Question::DrainEach("node".into()),
        )
    };
    assert!(!ask_of("50m").has_problem);
    assert!(text(&ask_of("70m")).contains("etl.app: a drain kills 1 allocation before the work is done"));
}

#[test]
fn headroom_is_what_each_node_has_left() {
    // big: (8192 - 1000) / 1000 = 7 more by memory. slow: 250 / 100 = 2 by CPU. far: none, by the constraint.
    let group = "constraint {\n attribute = \"${node.class}\"\n operator = \"!=\"\n value = \"far\"\n}";
    let cluster = "-- cluster.hcl --\nmachine \"big\" {}\nmachine \"far\" { node_class = \"far\" }\n\
                   machine \"slow\" {\n cpu = 250\n started = false\n}\n\
                   -- steps.txt --\nnomad job run web.nomad.hcl\nstart slow\n";
    let answer = ask(&play(&files(&(job("web", group, 1000) + cluster))), Question::Headroom("web.app".into()));
    let answer = serde_json::to_value(answer).unwrap();
    assert_eq!((&answer["headroom"], &answer["placed"]), (&json!(9), &json!(1)));
    let expected = json!([
        {"node": "big", "more": 7, "stopped_by": ["memory"]},
        {"node": "far", "more": 0, "stopped_by": ["${node.class} != far"]},
        {"node": "slow", "more": 2, "stopped_by": ["CPU"]},
    ]);
    assert_eq!(answer["nodes"], expected);
}

#[test]
fn seeds_tell_luck_from_certainty() {
    // The small allocation goes to either of two equal nodes, and the large one fits only on a, and only alone.
    let pinned = "constraint {\n attribute = \"${node.unique.name}\"\n value = \"a\"\n}";
    let rest = "-- cluster.hcl --\nmachine \"a\" {}\nmachine \"b\" {}\n\
                -- steps.txt --\nnomad job run small.nomad.hcl\nnomad job run -detach large.nomad.hcl\nsleep 30s\n";
    let scenario = files(&[&job("small", "", 1000), &job("large", pinned, 8000), rest].concat());
    let answer = serde_json::to_value(ask(&play(&scenario), Question::Seeds(200))).unwrap();
    let [problem] = &answer["problems"].as_array().unwrap()[..] else { panic!("{answer}") };
    assert!((0.4..0.6).contains(&problem["odds"].as_f64().unwrap()), "{answer}");
    let options = sandtable_scenario::Options { seed: problem["seed"].as_u64(), ..Default::default() };
    assert_eq!(Session::open(scenario, options).verdict().exit_code, 2);

    let certain = ask(&cluster_of(7), Question::Seeds(5));
    assert_eq!(
        (each(&certain, "seeds"), each(&certain, "unplaced")),
        (json!([[1, 2, 3, 4, 5]]), json!([{"web.app": 1}]))
    );
}

#[test]
fn another_release_differs_by_the_row_that_matters() {
    let session = play(&read("examples/report-static-port.txtar"));
    let rows = |release: &str| {
        serde_json::to_value(ask(&session, Question::AgainstVersion(release.into()))).unwrap()["rows"].clone()
    };
    assert_eq!(
        (&rows("1.11.3")[0]["id"], rows("1.11.3").as_array().unwrap().len()),
        (&json!("static-port-first-address"), 1)
    );
    assert_eq!(rows("1.8.2"), json!([]));
}

#[test]
fn shards_merge_into_the_whole_answer() {
    let session = play(&read("examples/lesson-luck.txtar"));
    for question in [Question::Seeds(11), Question::LoseEach("node".into()), Question::DrainEach("node".into())] {
        let sweep = Sweep::new(&session, question.clone()).unwrap();
        let shard = |number, count| {
            let (shard, trials) = sweep.shard(number, count).unwrap();
            let answer =
                Answer { shard: Some(shard), ..sweep.answer(trials.into_iter().map(|it| sweep.run(it)).collect()) };
            serde_json::from_str::<Answer>(&serde_json::to_string(&answer).unwrap()).unwrap()
        };
        // Five shards of four nodes leave one empty.
        for count in [1, 3, 5] {
            let merged = Answer::merge((1..=count).rev().map(|number| shard(number, count)).collect());
            assert_eq!(merged, Ok(ask(&session, question.clone())));
        }
        assert_eq!(Answer::merge(vec![shard(1, 2)]), Err("shard 2/2 is missing".to_owned()));
        assert_eq!(Answer::merge(vec![shard(1, 2), shard(1, 2)]), Err("shard 1/2 is given twice".to_owned()));
        assert!(Answer::merge(vec![shard(1, 2), shard(2, 3)]).unwrap_err().contains("not of one sweep"));
    }
}
