//! Random clusters, jobs and faults, written as an ordinary scenario.

use sandtable_model::Rng;
use sandtable_scenario::Files;

use crate::dice::Dice;

const JOBS: u32 = 4;
const VERSIONS: u32 = 3;

pub fn scenario(seed: u64) -> Files {
    let mut dice = Dice(Rng::new(seed));
    let machines = 2 + dice.0.below(5);
    let mut files = Files::default();
    files.insert("cluster.hcl", &cluster(&mut dice, seed, machines));
    files.insert("server.hcl", "server {\n  min_heartbeat_ttl = \"2s\"\n  heartbeat_grace = \"3s\"\n}\n");
    let client = "client {\n  min_dynamic_port = 20000\n  max_dynamic_port = 20005\n  reserved { reserved_ports = \"20002\" }\n  \
                  host_network \"lan\" { cidr = \"10.0.0.0/8\" }\n  host_volume \"data\" { path = \"/srv\" }\n}\n";
    files.insert("client.hcl", client);
    for number in 0..JOBS {
        let kind = dice.pick(&["service", "service", "service", "batch", "system", "sysbatch"]);
        (0..VERSIONS)
            .for_each(|version| files.insert(&format!("j{number}-{version}.nomad.hcl"), &job(&mut dice, number, kind)));
    }
    files.insert("steps.txt", &steps(&mut dice, machines));
    files
}

fn cluster(dice: &mut Dice, seed: u64, machines: u32) -> String {
    let release = dice.pick(&["1.11.3", "1.11.3", "1.11.3", "1.9.7", "2.0.5"]);
    let mut text = format!("seed = {seed}\nnomad_version = \"{release}\"\nserver {{ config = \"server.hcl\" }}\n");
    text += "variable \"shared\" { items = { value = \"0\" } }\n";
    for number in 0..machines {
        let (datacenter, rack, memory) =
            (dice.pick(&["east", "west"]), dice.0.below(3), dice.pick(&[1024, 2048, 4096]));
        let extras =
            dice.maybe(2, "config = \"client.hcl\"") + &dice.maybe(3, "device \"nvidia/gpu/T4\" { count = 2 }");
        let zone = dice.pick(&["", ", zone = \"z\""]);
        text += &format!(
            "machine \"m{number}\" {{\ndatacenter = \"{datacenter}\"\nmemory = {memory}\ncores = 4\nmeta = {{ rack = \"r{rack}\"{zone} }}\n\
             interface \"eth1\" {{ addresses = [\"10.0.{number}.1/24\", \"10.0.{number}.2/24\"] }}\n{extras}}}\n"
        );
    }
    text
}

fn job(dice: &mut Dice, number: u32, kind: &str) -> String {
    let (priority, datacenters) = (dice.pick(&[20, 50, 80]), dice.pick(&["*", "*", "east"]));
    let groups: String = (0..=dice.0.below(2)).map(|name| group(dice, name, kind)).collect();
    format!(
        "job \"j{number}\" {{\ntype = \"{kind}\"\npriority = {priority}\ndatacenters = [\"{datacenters}\"]\n{groups}}}\n"
    )
}

fn group(dice: &mut Dice, name: u32, kind: &str) -> String {
    let disconnect = dice.pick(&[
        "lost_after = \"40s\"",
        "lost_after = \"40s\"\nreplace = false",
        "lost_after = \"90s\"\nreconcile = \"keep_original\"",
        "lost_after = \"90s\"\nreconcile = \"keep_replacement\"",
    ]);
    let mut blocks = [
        dice.maybe(4, "constraint {\nattribute = \"${meta.rack}\"\noperator = \"!=\"\nvalue = \"r1\"\n}"),
        dice.maybe(6, "volume \"data\" {\ntype = \"host\"\nsource = \"data\"\n}"),
        dice.maybe(5, "shutdown_delay = \"4s\""),
        dice.maybe(5, "ephemeral_disk { sticky = true }"),
        dice.maybe(4, "service {\nname = \"db\"\nprovider = \"nomad\"\n}"),
        dice.maybe(3, format!("disconnect {{\n{disconnect}\n}}")),
    ]
    .concat();
    let port = dice.pick(&["static = 80", "static = 80\nhost_network = \"lan\"", "static = 20001", "", ""]);
    blocks += &dice.maybe(2, format!("network {{\nport \"a\" {{\n{port}\n}}\nport \"b\" {{}}\n}}"));
    if kind == "service" || kind == "batch" {
        blocks += &format!("count = {}\n", dice.0.below(6));
        blocks += &dice.maybe(4, "constraint { distinct_hosts = true }");
        blocks += &dice.maybe(6, "constraint {\ndistinct_property = \"${meta.rack}\"\nvalue = 2\n}");
        blocks += &dice.maybe(4, "spread { attribute = \"${node.datacenter}\" }");
        blocks += "reschedule {\nattempts = 2\ninterval = \"24h\"\ndelay = \"5s\"\ndelay_function = \"constant\"\nunlimited = false\n}\n";
    }
    if kind == "service" || kind == "system" {
        let style =
            dice.pick(&["", "canary = 1", "canary = 2\nauto_promote = true", "auto_revert = true", "max_parallel = 2"]);
        blocks += &format!(
            "update {{\nmin_healthy_time = \"3s\"\nhealthy_deadline = \"20s\"\nprogress_deadline = \"40s\"\n{style}\n}}\n"
        );
    }
    let hook = format!(
        "task \"hook\" {{\ndriver = \"docker\"\nconfig {{ image = \"app:1\" }}\nlifecycle {{ hook = \"{}\" }}\n}}",
        dice.pick(&["prestart", "poststart", "poststop"])
    );
    format!(
        "group \"g{name}\" {{\n{blocks}restart {{\nattempts = 1\ndelay = \"1s\"\n}}\n{}{}}}\n",
        task(dice, kind),
        dice.maybe(3, hook)
    )
}

fn task(dice: &mut Dice, kind: &str) -> String {
    let usual = if kind.ends_with("batch") { "sleep 20" } else { "sleep infinity" };
    let script = dice.pick(&[usual, usual, usual, usual, "sleep 2; exit 1", "sleep 15; exit 1"]);
    let (cpu, memory) = (dice.pick(&["cpu = 100", "cpu = 900", "cores = 1"]), dice.pick(&[128, 400, 900]));
    let device = dice.maybe(6, "device \"gpu\" {}");
    // The first two never start, and the third only where the node has a zone.
    let mistake = dice.pick(&["comand = \"sh\"", "pid_mode = \"own\"", "work_dir = \"/${meta.zone}\""]);
    let (mistake, template) = (dice.maybe(8, mistake), template(dice));
    let template = dice.maybe(3, template);
    format!(
        "task \"app\" {{\ndriver = \"exec\"\nconfig {{\ncommand = \"sh\"\nargs = [\"-c\", \"{script}\"]\n{mistake}}}\n\
         resources {{\n{cpu}\nmemory = {memory}\n{device}}}\n{template}}}\n"
    )
}

fn template(dice: &mut Dice) -> String {
    let data = dice.pick(&[
        "{{ with nomadVar `shared` }}A={{ .value }}{{ end }}",
        "{{ with nomadVar `shared` }}A={{ .value.Value | parseInt }}{{ end }}",
        "{{ range nomadService `db` }}A={{ .Address }}{{ end }}",
        "A={{ env `meta.rack` }}",
        "{{ no_such_function }}",
    ]);
    let (mode, is_env) = (dice.pick(&["restart", "restart", "noop"]), dice.pick(&[true, false]));
    format!("template {{\ndata = \"{data}\"\ndestination = \"local/a\"\nchange_mode = \"{mode}\"\nenv = {is_env}\n}}")
}

fn steps(dice: &mut Dice, machines: u32) -> String {
    let mut lines = dice.maybe(2, "nomad operator scheduler set-config -preempt-service-scheduler=true");
    for _ in 0..40 {
        let (job, machine, version) = (dice.0.below(JOBS), dice.0.below(machines), dice.0.below(VERSIONS));
        lines += &match dice.0.below(27) {
            0..8 => format!("nomad job run -detach j{job}-{version}.nomad.hcl"),
            8 => format!("nomad job stop -detach {} j{job}", dice.pick(&["", "-purge"])),
            9 => format!("nomad job scale -detach j{job} g0 {}", dice.0.below(5)),
            10 => format!(
                "nomad deployment {} j{job}",
                dice.pick(&["promote -detach", "fail -detach", "pause", "resume -detach"])
            ),
            11 => format!(
                "nomad alloc {} j{job}.g0[{version}]",
                dice.pick(&["stop -detach", "restart", "restart -all-tasks"])
            ),
            12 => format!("nomad node drain -enable -detach {} m{machine}", dice.pick(&["-force", "-deadline 30s"])),
            13 => format!("nomad node drain -disable m{machine}"),
            14 => format!("stop m{machine}"),
            15 => format!("partition m{machine}"),
            16 | 17 => format!("start m{machine}\nheal m{machine}"),
            18 => "nomad system gc".to_owned(),
            19 => format!("nomad job revert -detach j{job} {version}"),
            20 => format!("nomad job eval -detach -force-reschedule j{job}"),
            21 => format!("nomad node eligibility {} m{machine}", dice.pick(&["-enable", "-disable"])),
            22 => format!("nomad job eval -detach j{job}"),
            23 | 24 => format!("nomad var put -force shared value={}", dice.pick(&["1", "2", "x"])),
            25 => "nomad var purge shared".to_owned(),
            _ => format!(
                "nomad job plan j{job}-{version}.nomad.hcl\nnomad job status j{job}\nnomad node status m{machine}"
            ),
        };
        lines += &format!("\nsleep {}\n", dice.pick(&["0s", "100ms", "1s", "4s", "12s", "30s"]));
    }
    lines += &(0..machines).map(|machine| format!("start m{machine}\nheal m{machine}\n")).collect::<String>();
    lines + "sleep 3s\n"
}
