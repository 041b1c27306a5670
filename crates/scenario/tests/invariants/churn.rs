//! One job that meets many faults between one version and the next. A semicolon ends a line.

use sandtable_model::Rng;

use crate::dice::Dice;

pub fn bundle(seed: u64) -> String {
    let dice = &mut Dice(Rng::new(seed));
    let release = dice.pick(&["1.11.3", "1.11.3", "1.11.3", "1.9.7", "2.0.5"]);
    let (size, kind) =
        (2 + dice.0.below(4), dice.pick(&["service", "service", "batch", "system", "system", "sysbatch"]));
    let mut text =
        format!("-- cluster.hcl --;seed = {seed};nomad_version = \"{release}\";server {{ config = \"s.hcl\" }};");
    for rack in ["a", "b", "c"] {
        let memory = dice.pick(&[1024, 2048, 8192]);
        text += &format!("machine \"{rack}\" {{;count = {size};memory = {memory};meta = {{ rack = \"{rack}\" }};}};");
    }
    text += &dice.maybe(3, r#"workload "*" {;machine = "a-1";run_for = "2s";exit_code = 1;}"#);
    text += r#"-- s.hcl --;server {;min_heartbeat_ttl = "2s";heartbeat_grace = "3s";"#;
    text += &dice.maybe(2, r#"eval_gc_threshold = "1m";job_gc_interval = "30s";node_gc_threshold = "3m""#);
    text += "};";
    let groups: Vec<String> = (0..=dice.0.below(2)).map(|_| policies(dice, kind, size)).collect();
    for version in 0..3 {
        text += &format!("-- {version}.nomad.hcl --;job \"j\" {{;type = \"{kind}\";");
        text += &dice.maybe(6, "constraint { distinct_hosts = true }");
        for (name, usual) in groups.iter().enumerate() {
            let own = if dice.0.below(4) == 0 { policies(dice, kind, size) } else { usual.clone() };
            text += &format!("group \"g{name}\" {{;{own}{}}};", task(dice, kind, version));
        }
        text += "};";
    }
    text + "-- steps.txt --;nomad job run -detach 0.nomad.hcl;sleep 25s;"
        + &(0..40).map(|_| step(dice, size)).collect::<String>()
}

fn policies(dice: &mut Dice, kind: &str, size: u32) -> String {
    let disconnect = dice.pick(&[r#""50s""#, r#""3m";replace = false"#, r#""10m";reconcile = "keep_original""#]);
    let mut text = [
        dice.maybe(2, format!("disconnect {{;lost_after = {disconnect};}}")),
        dice.maybe(3, r#"constraint {;attribute = "${meta.rack}";operator = "!=";value = "b";}"#),
        dice.maybe(8, format!("constraint {{;distinct_property = \"${{meta.rack}}\";value = {size};}}")),
        dice.maybe(3, r#"network {;port "p" {};}"#),
        dice.maybe(5, r#"shutdown_delay = "9s""#),
    ]
    .concat();
    if !kind.starts_with("sys") {
        let (count, delay) = (dice.0.below(3 * size), dice.pick(&["5s", "30s"]));
        let limit = dice.pick(&["unlimited = true;attempts = 0", "unlimited = false;attempts = 1;interval = \"24h\""]);
        text += &format!("count = {count};reschedule {{;{limit};delay = \"{delay}\";}};");
        text += &dice.maybe(5, r#"spread { attribute = "${meta.rack}" }"#);
    }
    if !kind.ends_with("batch") {
        let style =
            dice.pick(&["", "max_parallel = 3", "auto_revert = true", "canary = 1", "canary = 2;auto_promote = true"]);
        let (healthy, deadline) = (dice.pick(&["3s", "20s"]), dice.pick(&["1m", "20m"]));
        text += &format!(
            "update {{;min_healthy_time = \"{healthy}\";healthy_deadline = \"30s\";progress_deadline = \"{deadline}\";{style};}};"
        );
    }
    text + r#"restart {;attempts = 0;mode = "fail";};"#
}

fn task(dice: &mut Dice, kind: &str, version: u32) -> String {
    let usual = if kind.ends_with("batch") { r#""40s""# } else { r#""24h""# };
    let end = dice.pick(&[usual, usual, usual, usual, r#""8s";exit_code = 1"#, r#""50s";exit_code = 1"#]);
    let (version, memory) = (dice.pick(&[0, version, version]), dice.pick(&[200, 200, 700]));
    format!(
        "task \"t\" {{;driver = \"mock_driver\";env {{ V = {version} }};config {{;run_for = {end};}};resources {{ memory = {memory} }};}};"
    )
}

fn step(dice: &mut Dice, size: u32) -> String {
    let (rack, version) = (dice.pick(&["a", "b", "c"]), dice.0.below(3));
    let machine = format!("{rack}-{}", 1 + dice.0.below(2));
    let whole_rack = |verb: &str| (1..=size).map(|number| format!("{verb} {rack}-{number};")).collect::<String>();
    let line = match dice.0.below(18) {
        0 | 1 => format!("nomad job run -detach {version}.nomad.hcl"),
        2 | 3 => format!("{} {machine}", dice.pick(&["stop", "partition", "heal"])),
        4 => whole_rack(dice.pick(&["stop", "partition"])),
        5 | 6 => whole_rack("start") + &whole_rack("heal"),
        7 => format!("nomad node drain -enable -detach {} {machine}", dice.pick(&["-force", "-no-deadline"])),
        8 => format!("nomad node drain -disable {machine}"),
        9 => format!("nomad node eligibility {} {machine}", dice.pick(&["-enable", "-disable"])),
        10 => format!("nomad node meta apply -node-id {machine} rack={}", dice.pick(&["a", "b"])),
        11 => format!("nomad alloc stop -detach j.g0[{version}]"),
        12 => {
            format!("nomad deployment {} j", dice.pick(&["promote -detach", "fail -detach", "pause", "resume -detach"]))
        }
        13 => format!("nomad job scale -detach j g0 {}", dice.0.below(2 * size)),
        14 => dice.pick(&["nomad system gc", "nomad job eval -detach -force-reschedule j"]).to_owned(),
        _ => "nomad job eval -detach j".to_owned(),
    };
    format!("{line};sleep {};", dice.pick(&["0s", "1s", "4s", "12s", "12s", "40s", "2m"]))
}
