//! The exports, called inside wasm with JavaScript's values.
#![cfg(target_family = "wasm")]

use sandtable_wasm::{Run, parse_job, read_bundle, sleep_step, write_bundle};
use serde_json::{Value, json};
use wasm_bindgen::JsValue;
use wasm_bindgen_test::wasm_bindgen_test;

fn js(value: &Value) -> JsValue {
    js_sys::JSON::parse(&value.to_string()).unwrap()
}

fn parsed(answer: Result<String, sandtable_wasm::Refusal>) -> Value {
    serde_json::from_str(&answer.unwrap()).unwrap()
}

fn open(bundle: &str, options: &Value) -> Run {
    Run::new(js(&parsed(read_bundle(bundle))["files"]), js(options)).unwrap()
}

const STATIC_PORT: &str = include_str!("../../../examples/report-static-port.txtar");
const START: &str = include_str!("../../../examples/start.txtar");

#[wasm_bindgen_test]
fn the_release_decides_whether_a_static_port_collides() {
    let status = |release| parsed(open(STATIC_PORT, &json!({"nomad_version": release})).overview())["verdict"].clone();
    assert_eq!(status("1.8.0")["status"], "error");
    assert_eq!(status("1.8.3")["status"], "ok");
}

#[wasm_bindgen_test]
fn a_replay_shows_the_past_and_leaves_the_present() {
    let mut run = open(START, &json!({}));
    let before = parsed(run.picture());
    run.exec("sleep 5s").unwrap();
    assert_eq!(parsed(run.exec("nomad job stop shop"))["exit_code"], 0);
    run.exec(&sleep_step("1m").unwrap()).unwrap();
    assert_eq!(parsed(run.picture())["groups"][0]["running"], 0);
    assert_eq!(parsed(run.at(before["time_ms"].as_f64().unwrap() + 1.0).picture())["groups"], before["groups"]);
}

#[wasm_bindgen_test]
fn a_sweep_runs_one_trial_at_least() {
    let mut sweep = open(START, &json!({})).sweep(js(&json!({"lose_each": "node"})), None).unwrap();
    assert_eq!((sweep.total(), sweep.work(0.0), sweep.work(60_000.0)), (3, 1, 3));
    assert_eq!(parsed(sweep.answer())["outcomes"][0]["unplaced"], json!({"shop.web": 1}));
}

#[wasm_bindgen_test]
fn a_bundle_keeps_its_files_in_order() {
    let files = js_sys::JSON::parse(r#"{"z": "1\n", "a": "2\n"}"#).unwrap();
    assert_eq!(write_bundle("Title", files).unwrap(), "Title\n-- z --\n1\n-- a --\n2\n");
}

#[wasm_bindgen_test]
fn mistakes_are_refusals_and_not_traps() {
    let none = || js(&json!({}));
    let refusal = parse_job("a.hcl", "job \"a\" {\n  tpye = \"batch\"\n}", none(), none()).unwrap_err();
    assert_eq!((refusal.code, refusal.problems[0].line), ("parse", Some(2)));
    let error = JsValue::from(Run::new(js(&json!({"a": 1})), none()).err().unwrap());
    assert_eq!(js_sys::Reflect::get(&error, &"code".into()).unwrap(), "argument");
    assert!(sleep_step("soon").is_err());
}
