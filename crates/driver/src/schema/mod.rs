//! The keys of each driver's `config`, in a task and in a client's `plugin` block. Checking and the editor follow these.

mod docker;
mod exec;
mod exec2;
mod java;
mod mock;
mod podman;
mod qemu;
mod raw_exec;

use sandtable_model::Release;
use sandtable_model::release::Number;

#[derive(Debug)]
pub struct Schema {
    pub driver: &'static str,
    pub task: &'static [Field],
    pub plugin: &'static [Field],
}

static SCHEMAS: [&Schema; 8] = [
    &docker::SCHEMA,
    &exec::SCHEMA,
    &raw_exec::SCHEMA,
    &java::SCHEMA,
    &qemu::SCHEMA,
    &podman::SCHEMA,
    &exec2::SCHEMA,
    &mock::SCHEMA,
];

impl Schema {
    /// `None` for a driver that is not known, whose config is then not checked.
    pub fn of(driver: &str) -> Option<&'static Schema> {
        SCHEMAS.into_iter().find(|schema| schema.driver == driver)
    }

    pub fn drivers() -> impl Iterator<Item = &'static str> {
        SCHEMAS.into_iter().map(|schema| schema.driver)
    }

    /// By the label of a `plugin` block, which for a driver outside Nomad is the name of its program.
    pub fn of_plugin(label: &str) -> Option<&'static Schema> {
        Schema::of(label.strip_prefix("nomad-driver-").unwrap_or(label))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub name: &'static str,
    pub shape: Shape,
    pub help: &'static str,
    pub is_required: bool,
    /// The release that added it, if that came after 1.0.0.
    pub since: Option<Number>,
    /// The driver hands its text on without looking at it.
    pub(crate) is_passed_on: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Shape {
    Text,
    Bool,
    Number,
    /// Of texts.
    List,
    /// Maps of texts, which are merged. It may be written as a block.
    Map,
    NumberMap,
    Any,
    /// At most one.
    Block(&'static [Field]),
    Blocks(&'static [Field]),
    /// One block with any keys, to texts.
    OpenBlock,
}

impl Field {
    pub fn exists_in(&self, release: Release) -> bool {
        self.since.is_none_or(|since| since <= release.number())
    }

    const fn required(self) -> Field {
        Field { is_required: true, ..self }
    }

    const fn since(self, major: u8, minor: u8, patch: u8) -> Field {
        Field { since: Some(Number(major, minor, patch)), ..self }
    }

    const fn passed_on(self) -> Field {
        Field { is_passed_on: true, ..self }
    }
}

const fn key(name: &'static str, shape: Shape, help: &'static str) -> Field {
    Field { name, shape, help, is_required: false, since: None, is_passed_on: false }
}
