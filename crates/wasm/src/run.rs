//! Exports about a run.

use sandtable_advice::{Session, Verdict};
use sandtable_model::Dur;
use sandtable_report::view;
use sandtable_report::{view::StepSpan, view::Variable};
use sandtable_scenario::{FileKind, Step};
use sandtable_whatif as whatif;
use sandtable_whatif::Trial;
use sandtable_whatif::diff::{Diff, DiffOptions};
use serde::Serialize;
use wasm_bindgen::prelude::*;

use crate::{Refusal, given, json};

/// Where a run stands. Times are milliseconds since it began.
#[derive(Serialize)]
#[cfg_attr(feature = "ts", derive(ts_rs::TS))]
pub struct Overview {
    verdict: Verdict,
    now_ms: u64,
    seed: u64,
    nomad_version: String,
    steps: Vec<Step>,
    step_spans: Vec<StepSpan>,
    variables: Vec<Variable>,
    /// What each file was taken for.
    kinds: Vec<(String, FileKind)>,
    /// The jobspecs and specs that `steps.txt` does not name.
    left_out: Vec<String>,
    /// The labels of the `machine` blocks.
    machine_blocks: Vec<String>,
}

#[wasm_bindgen]
pub struct Run(Session);

#[wasm_bindgen]
impl Run {
    #[wasm_bindgen(constructor)]
    pub fn new(files: JsValue, options: JsValue) -> Result<Run, Refusal> {
        Ok(Run(Session::open(given(files, "`files`")?, given(options, "an option")?)))
    }

    pub fn exec(&mut self, line: &str) -> Result<String, Refusal> {
        json(&self.0.exec(line))
    }

    pub fn attempt(&mut self, line: &str) -> Result<String, Refusal> {
        json(&view::attempt(&mut self.0, line))
    }

    pub fn at(&self, ms: f64) -> Run {
        Run(self.0.at(ms as u64))
    }

    pub fn report(&self) -> Result<String, Refusal> {
        json(&sandtable_report::json::report(&self.0))
    }

    pub fn snapshot(&self) -> Result<String, Refusal> {
        json(&self.0.run().snapshot())
    }

    pub fn overview(&self) -> Result<String, Refusal> {
        let session = &self.0;
        json(&Overview {
            verdict: session.verdict(),
            now_ms: session.run().now_ms(),
            seed: session.run().setup.seed,
            nomad_version: session.run().setup.release.to_string(),
            steps: session.run().steps.to_vec(),
            step_spans: view::step_spans(session.run()),
            variables: view::variables(session.run()),
            kinds: session.run().kinds(),
            left_out: session.run().left_out(),
            machine_blocks: session.run().setup.layout.machines.iter().map(|block| block.name.clone()).collect(),
        })
    }

    pub fn findings(&self, with_fixes: bool) -> Result<String, Refusal> {
        json(&if with_fixes { self.0.findings_with_fixes() } else { self.0.findings() })
    }

    pub fn explain(&self, group: &str) -> Result<String, Refusal> {
        json(&view::explain(self.0.run(), group).map_err(Refusal::argument)?)
    }

    pub fn picture(&self) -> Result<String, Refusal> {
        json(&view::picture(self.0.run()))
    }

    pub fn node(&self, name: &str) -> Result<String, Refusal> {
        json(&view::node(self.0.run(), name))
    }

    pub fn allocation(&self, id: &str) -> Result<String, Refusal> {
        json(&view::allocation(self.0.run(), id))
    }

    pub fn ports(&self) -> Result<String, Refusal> {
        json(&view::ports(self.0.run()))
    }

    pub fn dependencies(&self) -> Result<String, Refusal> {
        json(&view::dependencies(self.0.run()))
    }

    pub fn task(&self, name: &str) -> Result<String, Refusal> {
        json(&view::task(self.0.run(), name, view::StoredValues::Shown).map_err(Refusal::argument)?)
    }

    pub fn timelines(&self) -> Result<String, Refusal> {
        json(&view::timelines(self.0.run()))
    }

    pub fn complete(&self, line: &str) -> Result<String, Refusal> {
        json(&view::complete(self.0.run(), line))
    }

    pub fn written_assumptions(&self) -> Result<String, Refusal> {
        json(&self.0.run().written_assumptions())
    }

    pub fn with_steps(&self, lines: &str) -> Result<String, Refusal> {
        json(&self.0.run().with_steps(lines))
    }

    pub fn with_update(&self, group: &str) -> Result<String, Refusal> {
        json(&view::with_update(self.0.run(), group).map_err(Refusal::argument)?)
    }

    pub fn with_crash(&self, group: &str) -> Result<String, Refusal> {
        json(&view::with_crash(self.0.run(), group).map_err(Refusal::argument)?)
    }

    pub fn markdown(&self) -> String {
        sandtable_report::markdown::markdown(&self.0)
    }

    pub fn sweep(&self, question: JsValue, max_outage: Option<String>) -> Result<Sweep, Refusal> {
        let sweep = whatif::Sweep::new(&self.0, given(question, "the question")?).map_err(Refusal::argument)?;
        let sweep = sweep.bearing(max_outage.as_deref().map(duration).transpose()?);
        Ok(Sweep { sweep, trials: Vec::new() })
    }
}

/// What `diff` takes besides its two scenarios.
#[derive(serde::Deserialize)]
struct DiffSettings {
    max_outage: Option<String>,
    seeds: Option<u32>,
}

#[wasm_bindgen]
impl Run {
    /// The run of a change. If the old files cannot be read, it is theirs.
    pub fn of_change(old: JsValue, old_options: JsValue, new: JsValue, new_options: JsValue) -> Result<Run, Refusal> {
        let side = |files, options| Ok::<_, Refusal>((given(files, "`files`")?, given(options, "an option")?));
        Ok(Run(whatif::diff::play(side(old, old_options)?, side(new, new_options)?).unwrap_or_else(|before| *before)))
    }

    pub fn diff(&self, settings: JsValue) -> Result<String, Refusal> {
        let DiffSettings { max_outage, seeds } = given(settings, "an option")?;
        let max_outage = max_outage.as_deref().map(duration).transpose()?;
        let seeds = seeds.unwrap_or(DiffOptions::default().seeds);
        json(&Diff::of(&self.0, DiffOptions { max_outage, seeds }))
    }
}

/// A what-if under way.
#[wasm_bindgen]
pub struct Sweep {
    sweep: whatif::Sweep,
    trials: Vec<Trial>,
}

#[wasm_bindgen]
impl Sweep {
    pub fn total(&self) -> usize {
        self.sweep.len()
    }

    /// Runs trials for about so many milliseconds, and one at least. Gives the number done so far.
    pub fn work(&mut self, ms: f64) -> usize {
        let clock = js_sys::Reflect::get(&js_sys::global(), &"performance".into()).ok().filter(JsValue::is_object);
        let now = || clock.as_ref().map(|clock| clock.unchecked_ref::<web_sys::Performance>().now());
        let deadline = now().map(|now| now + ms);
        while self.trials.len() < self.total() {
            self.trials.push(self.sweep.run(self.trials.len()));
            if now() >= deadline {
                break;
            }
        }
        self.trials.len()
    }

    pub fn answer(&mut self) -> Result<String, Refusal> {
        json(&self.sweep.answer(std::mem::take(&mut self.trials)))
    }
}

/// The step that lets `duration` pass.
#[wasm_bindgen]
pub fn sleep_step(length: &str) -> Result<String, Refusal> {
    Ok(format!("sleep {}", duration(length)?))
}

fn duration(text: &str) -> Result<Dur, Refusal> {
    match text.parse::<Dur>() {
        Ok(duration) if duration >= Dur::ZERO => Ok(duration),
        _ => Err(Refusal::argument(format!("{text:?} is not a duration such as \"30s\" or \"1h30m\""))),
    }
}

#[wasm_bindgen]
pub fn parse_job(name: &str, text: &str, files: JsValue, options: JsValue) -> Result<String, Refusal> {
    json(&sandtable_scenario::read_job(name, text, &given(files, "`files`")?, &given(options, "an option")?)?)
}
