//! Prints the TypeScript declarations of every type that the exports take or give.

use std::collections::BTreeMap;

use sandtable_report::{
    view::AllocDetail, view::Attempt, view::Grid, view::NodeDetail, view::NodePorts, view::Picture, view::Timeline,
};
use sandtable_scenario::Finding;
use sandtable_scenario::{editor::Key, editor::OwnFiles};
use sandtable_wasm::{Overview, Problem};
use sandtable_whatif::Answer;
use ts_rs::{Config, TS, TypeVisitor};

struct Declarations {
    config: Config,
    by_name: BTreeMap<String, String>,
}

impl TypeVisitor for Declarations {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        // Only a type of our own has a path; `Vec` and the like are looked through.
        if T::output_path().is_some() {
            let declaration = format!("{}export {}", T::docs().unwrap_or_default(), T::decl(&self.config));
            if self.by_name.insert(T::ident(&self.config), declaration).is_some() {
                return;
            }
        }
        T::visit_generics(self);
        T::visit_dependencies(self);
    }
}

fn main() {
    // `JSON.parse` gives plain numbers.
    let mut all = Declarations { config: Config::new().with_large_int("number"), by_name: BTreeMap::new() };
    all.visit::<(Overview, sandtable_whatif::diff::Diff, Finding, Answer, Key, OwnFiles, Problem)>();
    all.visit::<(Picture, NodeDetail, AllocDetail, Grid, NodePorts, Timeline, Attempt, sandtable_scenario::PassedOver)>();
    all.visit::<(sandtable_report::view::TaskContents, sandtable_report::view::Dependencies)>();
    println!("// Generated from the Rust types by `cargo xtask dist`.");
    all.by_name.values().for_each(|declaration| println!("\n{declaration}"));
}
