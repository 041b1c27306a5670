//! Exports about files, apart from any run.

use sandtable_model::Release;
use sandtable_scenario::{Bundle, FileKind, Files, editor};
use sandtable_syntax::{Source, hcl, paste};
use serde::Serialize;
use wasm_bindgen::prelude::*;

use crate::{Refusal, given, json};

#[wasm_bindgen]
pub fn releases() -> Result<String, Refusal> {
    json(&Release::all().collect::<Vec<_>>())
}

#[wasm_bindgen]
pub fn decode(bytes: &[u8]) -> Result<String, Refusal> {
    Ok(paste::decode("the file", bytes)?)
}

#[wasm_bindgen]
pub fn file_kind(name: &str, text: &str) -> Result<String, Refusal> {
    json(&FileKind::of(name, text))
}

#[wasm_bindgen]
pub fn suggest_name(text: &str) -> String {
    sandtable_scenario::suggested_name(text)
}

#[wasm_bindgen]
pub fn excerpts(text: &str) -> Result<String, Refusal> {
    let found = sandtable_scenario::excerpts(text);
    json(&found.map(|found| found.iter().map(|it| (it.name.as_str(), it.text.as_str())).collect::<Files>()))
}

#[wasm_bindgen]
pub fn format(name: &str, text: &str) -> Result<String, Refusal> {
    Ok(hcl::format(&Source::new(name, text))?)
}

#[wasm_bindgen]
pub fn keys_at(kind: JsValue, before: &str) -> Result<String, Refusal> {
    json(&editor::keys_at(given(kind, "the kind")?, before))
}

#[wasm_bindgen]
pub fn set_attribute(name: &str, text: &str, attribute: &str, expression: Option<String>) -> Result<String, Refusal> {
    Ok(match expression {
        Some(expression) => editor::set_attribute(name, text, attribute, &expression)?,
        None => editor::remove_attribute(name, text, attribute)?,
    })
}

#[wasm_bindgen]
pub fn own_files(files: JsValue) -> Result<String, Refusal> {
    json(&editor::own_files(&given(files, "`files`")?))
}

#[wasm_bindgen]
pub fn with_applied(files: JsValue, names: JsValue) -> Result<String, Refusal> {
    json(&editor::with_applied(&given(files, "`files`")?, &given::<Vec<String>>(names, "`names`")?))
}

#[wasm_bindgen]
pub fn follow_rename(files: JsValue, from: &str, to: Option<String>) -> Result<String, Refusal> {
    let files = given(files, "`files`")?;
    json(&match to {
        Some(to) => editor::follow_rename(&files, from, &to),
        None => editor::follow_removal(&files, from),
    })
}

#[wasm_bindgen]
pub fn quote(text: &str) -> String {
    hcl::quote(text)
}

#[wasm_bindgen]
pub fn read_bundle(text: &str) -> Result<String, Refusal> {
    #[derive(Serialize)]
    struct Read {
        comment: String,
        files: Files,
    }
    let bundle = Bundle::is_one(text).then(|| Bundle::parse("the bundle", text)).transpose()?;
    json(&bundle.map(|bundle| Read { comment: bundle.comment, files: bundle.files }))
}

#[wasm_bindgen]
pub fn write_bundle(comment: &str, files: JsValue) -> Result<String, Refusal> {
    Ok(Bundle::new(comment, given(files, "`files`")?).write())
}
