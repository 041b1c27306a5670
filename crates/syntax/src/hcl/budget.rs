//! How much one file's expressions may produce and do.

use super::{Fault, Value};
use crate::{Span, limits};

/// Steps of evaluation, counting each element and each 16 bytes that a step has to read.
const WORK: u64 = 12 * limits::ELEMENTS;

#[derive(Default)]
pub(super) struct Budget {
    elements: u64,
    bytes: u64,
    work: u64,
    /// Once set it is every answer, so `try` and `can` cannot hide it.
    pub passed: Option<Fault>,
}

impl Budget {
    fn check(&mut self, within: bool, span: Span, limit: limits::Limit) -> Result<(), Fault> {
        if !within && self.passed.is_none() {
            self.passed = Some(Fault::new(span, limit));
        }
        self.passed.clone().map_or(Ok(()), Err)
    }

    pub fn elements(&mut self, count: u64, span: Span) -> Result<(), Fault> {
        self.elements = self.elements.saturating_add(count);
        self.check(self.elements <= limits::ELEMENTS, span, limits::TOO_MANY_ELEMENTS)
    }

    pub fn bytes(&mut self, count: u64, span: Span) -> Result<(), Fault> {
        self.bytes = self.bytes.saturating_add(count);
        self.check(self.bytes <= limits::PRODUCED_BYTES, span, limits::TOO_MUCH_TEXT)
    }

    pub fn work(&mut self, steps: u64, span: Span) -> Result<(), Fault> {
        self.work = self.work.saturating_add(steps);
        self.check(self.work <= WORK, span, limits::TOO_MANY_ELEMENTS)
    }

    /// Accounts for a walk through all of `value`.
    pub fn read(&mut self, value: &Value, span: Span) -> Result<(), Fault> {
        let weight = value.weight();
        self.work = self.work.saturating_add(weight.bytes / 16);
        self.check(self.work <= WORK || weight.bytes / 16 <= weight.elements, span, limits::TOO_MUCH_TEXT)?;
        self.work(weight.elements, span)
    }

    /// Refuses a value that is too large once its shared parts are written out.
    pub fn admit(&mut self, value: Value, span: Span) -> Result<Value, Fault> {
        let weight = value.weight();
        self.check(weight.elements <= limits::ELEMENTS, span, limits::TOO_MANY_ELEMENTS)?;
        self.check(weight.bytes <= limits::PRODUCED_BYTES, span, limits::TOO_MUCH_TEXT)?;
        self.check(weight.depth as usize <= limits::NESTING, span, limits::TOO_DEEP)?;
        Ok(value)
    }
}
