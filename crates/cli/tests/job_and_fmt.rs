//! `job run -output`, `job validate` and `fmt`, through the binary.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const JOB: &str = "variable \"count\" {}\njob \"web\" {\n  type = \"system\"\n  group \"g\" {\n    count = var.count\n    \
                   task \"t\" { driver = file(\"driver.txt\") }\n  }\n}\n";

fn folder(name: &str, files: &[(&str, &[u8])]) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    fs::create_dir_all(folder.join("jobs")).unwrap();
    for (name, bytes) in files.iter() {
        fs::write(folder.join("jobs").join(name), bytes).unwrap();
    }
    folder
}

/// The exit code, standard output and standard error.
fn run(folder: &Path, line: &str) -> (i32, String, String) {
    let done =
        Command::new(env!("CARGO_BIN_EXE_sandtable")).args(line.split(' ')).current_dir(folder).output().unwrap();
    (done.status.code().unwrap(), String::from_utf8(done.stdout).unwrap(), String::from_utf8(done.stderr).unwrap())
}

#[test]
fn a_job_is_printed_and_validated_with_its_variables_and_files() {
    let utf16: Vec<u8> = format!("\u{feff}{JOB}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let folder = folder("job", &[("web.hcl", &utf16), ("driver.txt", b"exec"), ("two.hcl", b"count = 2")]);

    let (code, output, _) = run(&folder, "job run -output -var count=1 -namespace=a jobs/web.hcl");
    let job = &serde_json::from_str::<serde_json::Value>(&output).unwrap()["Job"];
    assert_eq!(
        (code, &job["Namespace"], &job["TaskGroups"][0]["Tasks"][0]["Driver"]),
        (0, &"a".into(), &"exec".into())
    );
    assert_eq!(
        run(&folder, "job validate --var=count=1 jobs/web.hcl"),
        (0, "Job validation successful\n".into(), String::new())
    );

    for (line, complaint) in [
        ("job validate -var-file jobs/two.hcl jobs/web.hcl", "with system scheduler\n --> jobs/web.hcl:5:5"),
        ("job validate jobs/web.hcl", "-var count=VALUE"),
        ("job run jobs/web.hcl", "sandtable run jobs/web.hcl"),
        ("job validate -nope jobs/web.hcl", "flag provided but not defined: -nope"),
    ] {
        let (code, _, errors) = run(&folder, line);
        assert!(code == 1 && errors.contains(complaint), "{line}: {errors}");
    }
}

#[test]
fn fmt_writes_unless_it_only_checks() {
    let folder = folder("fmt", &[("a.nomad", b"a=1\n"), ("notes.txt", b"a=1\n")]);
    let text = |name: &str| fs::read_to_string(folder.join("jobs").join(name)).unwrap();
    assert_eq!(run(&folder, "fmt -check").0, 0);
    assert_eq!(run(&folder, "fmt -check -write=true -recursive"), (1, "jobs/a.nomad\n".into(), String::new()));
    assert_eq!(run(&folder, "fmt -write=false -list=false jobs").1, "a = 1\n");
    assert_eq!(text("a.nomad"), "a=1\n");
    assert_eq!(run(&folder, "fmt jobs").0, 0);
    assert_eq!([text("a.nomad"), text("notes.txt")], ["a = 1\n", "a=1\n"]);
}
