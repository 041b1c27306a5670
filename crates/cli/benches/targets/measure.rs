//! Writes scenarios of a given size, and measures a process that plays one.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use wait4::Wait4;

const RACKS: u32 = 50;

pub struct Scenario {
    pub folder: PathBuf,
    jobs: u32,
}

impl Scenario {
    /// Alike machines in racks, and service jobs that all fit on them.
    pub fn new(machines: u32, jobs: u32, group_count: u32) -> Scenario {
        // The work takes about three quarters of the CPU and memory.
        let (count, room) = (machines / RACKS, (jobs * group_count).div_ceil(machines) * 4 / 3);
        let (cpu, memory, disk) = (room * 100, room * 128, room * 1000);
        let rack = |n| {
            format!(
                "machine \"r{n}\" {{\ncount = {count}\ncpu = {cpu}\nmemory = {memory}\ndisk = {disk}\nmeta = {{ rack = \"r{n}\" }}\n}}\n"
            )
        };
        let job = |n| {
            let task = "task \"app\" {\ndriver = \"docker\"\nconfig { image = \"app:1\" }\nresources {\ncpu = 100\nmemory = 128\n}\n}";
            (
                format!("j{n}.nomad.hcl"),
                format!("job \"j{n}\" {{\ngroup \"app\" {{\ncount = {group_count}\n{task}\n}}\n}}\n"),
            )
        };
        let files = (0..jobs).map(job).chain([("cluster.hcl".to_owned(), (0..RACKS).map(rack).collect())]);
        Scenario { jobs, ..Scenario::of(&format!("{machines}-{jobs}-{group_count}"), files) }
    }

    /// Racks, pools and two jobs to a node, of which one in fifty stays blocked.
    pub fn fleet(nodes: u32) -> Scenario {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("bench-fleet-{nodes}"));
        fs::remove_dir_all(&folder).ok();
        let generator = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/generators/fleet.py");
        assert!(Command::new("python3").arg(generator).arg(nodes.to_string()).arg(&folder).status().unwrap().success());
        Scenario { folder, jobs: 0 }
    }

    /// Racks of ten, a job that never fits for each 25 nodes, and a batch job for each five. These end a second apart.
    pub fn blocked(nodes: u32) -> Scenario {
        let job = |name: String, kind, command, memory| {
            let task = format!(
                "driver = \"docker\"\nconfig {{\nimage = \"x\"\n{command}\n}}\nresources {{ memory = {memory} }}"
            );
            let text =
                format!("job \"{name}\" {{\ntype = \"{kind}\"\ngroup \"g\" {{\ntask \"t\" {{\n{task}\n}}\n}}\n}}\n");
            (format!("{name}.nomad.hcl"), text)
        };
        let huge = (0..nodes / 25).map(|n| job(format!("a-huge{n}"), "service", String::new(), 500_000));
        let batch = (1..=nodes / 5)
            .map(|n| job(format!("batch{n}"), "batch", format!("command = \"sleep\"\nargs = [\"{n}\"]"), 100));
        let racks =
            (0..nodes / 10).map(|n| format!("machine \"r{n}\" {{\ncount = 10\nmeta = {{ rack = \"r{n}\" }}\n}}\n"));
        Scenario::of(
            &format!("blocked-{nodes}"),
            huge.chain(batch).chain([("cluster.hcl".to_owned(), racks.collect())]),
        )
    }

    /// Any files, by name. They replace those of an earlier scenario with this `name`.
    fn of(name: &str, files: impl IntoIterator<Item = (String, String)>) -> Scenario {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("bench-{name}"));
        fs::remove_dir_all(&folder).ok();
        fs::create_dir_all(&folder).unwrap();
        for (name, text) in files {
            fs::write(folder.join(name), text).unwrap();
        }
        Scenario { folder, jobs: 0 }
    }

    /// Runs the jobs until they are healthy, and then takes this step.
    pub fn then(self, step: &str) -> Scenario {
        let runs: String = (0..self.jobs).map(|n| format!("nomad job run -detach j{n}.nomad.hcl\n")).collect();
        fs::write(self.folder.join("steps.txt"), format!("{runs}sleep 20s\n{step}\n")).unwrap();
        self
    }

    pub fn run(&self) -> Command {
        self.command(&["run"])
    }

    pub fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_sandtable"));
        command.args(words).arg(&self.folder);
        command
    }
}

pub struct Cost {
    /// User and system time, over all threads.
    pub cpu_seconds: f64,
    wall_seconds: f64,
    pub peak_bytes: f64,
}

/// Prints the cost of a run that must be played to its end.
pub fn measure(label: &str, rounds: u32, command: Command) -> Cost {
    let cost @ Cost { cpu_seconds, wall_seconds, peak_bytes } = least(rounds, command);
    println!("  {label}: {cpu_seconds:.3} s of CPU, {wall_seconds:.3} s in all, {:.0} MB", peak_bytes / 1e6);
    cost
}

/// The least of each figure over some rounds.
fn least(rounds: u32, mut command: Command) -> Cost {
    let mut least = Cost { cpu_seconds: f64::MAX, wall_seconds: f64::MAX, peak_bytes: f64::MAX };
    for _ in 0..rounds {
        let began = Instant::now();
        let used = command.stdout(Stdio::null()).spawn().and_then(|mut child| child.wait4()).unwrap();
        assert!(matches!(used.status.code(), Some(0 | 2)), "{command:?} ended with {}", used.status);
        least.wall_seconds = least.wall_seconds.min(began.elapsed().as_secs_f64());
        least.cpu_seconds = least.cpu_seconds.min((used.rusage.utime + used.rusage.stime).as_secs_f64());
        least.peak_bytes = least.peak_bytes.min(used.rusage.maxrss as f64);
    }
    least
}
