//! A value as a tape of words, from which JavaScript builds it several times faster than it parses text.
//!
//! `pkg/src/tape.ts` is the reader.

use crate::Unwritable;

/// The value that its JSON would parse to. Each word holds a tag in its low three bits, and a payload above them.
#[derive(Debug, Default)]
pub struct Tape {
    /// One for each value and each key of a map. A container comes before what it holds.
    pub words: Vec<i32>,
    pub numbers: Vec<f64>,
    /// A string that is repeated is, as a rule, here once.
    pub strings: Vec<Box<str>>,
    /// The keys of each kind of struct.
    pub records: Vec<Vec<&'static str>>,
}

const TAG_BITS: u32 = 3;

/// What a word's payload is.
#[derive(Clone, Copy)]
enum Tag {
    /// An index into `strings`.
    String,
    Integer,
    /// An index into `numbers`.
    Number,
    /// 0 for false, 1 for true and 2 for null.
    Literal,
    /// The number of items.
    List,
    /// The number of keys and values together.
    Map,
    /// An index into `records`. Only the values follow.
    Record,
}

/// The keys that a struct has had so far, as the last of them and a link to the others.
#[derive(Default)]
struct Shape {
    key: &'static str,
    before: usize,
    next_in_bucket: usize,
    record: Option<usize>,
}

/// A container that is being written.
#[derive(Clone, Copy, Default)]
struct Open {
    position: usize,
    length: usize,
    shape: usize,
}

const STRING_SLOT_BITS: u32 = 14;
const SHAPE_BUCKETS: usize = 1024;

pub struct Recorder {
    tape: Tape,
    inner: Open,
    outer: Vec<Open>,
    /// The first has no keys, and ends every chain.
    shapes: Vec<Shape>,
    buckets: Vec<usize>,
    /// The latest string with each hash. A clash costs a second copy, so no input makes this slow.
    recent_strings: Vec<usize>,
}

impl Recorder {
    pub fn new() -> Self {
        Self {
            tape: Tape::default(),
            inner: Open::default(),
            outer: Vec::new(),
            shapes: vec![Shape::default()],
            buckets: vec![0; SHAPE_BUCKETS],
            recent_strings: vec![0; 1 << STRING_SLOT_BITS],
        }
    }

    pub fn literal(&mut self, truth: Option<bool>) {
        self.push(Tag::Literal, truth.map_or(2, i32::from));
    }

    /// JavaScript has one kind of number, to which its parser rounds an integer just as `as f64` does.
    pub fn number(&mut self, number: f64) {
        let whole = (number as i32) << TAG_BITS >> TAG_BITS;
        if f64::from(whole).to_bits() == number.to_bits() {
            self.push(Tag::Integer, whole);
        } else {
            self.push(Tag::Number, self.tape.numbers.len() as i32);
            self.tape.numbers.push(number);
        }
    }

    pub fn string(&mut self, text: &str) {
        let strings = &mut self.tape.strings;
        let recent = &mut self.recent_strings[slot(text.as_bytes())];
        if !strings.get(*recent).is_some_and(|known| are_same(known.as_bytes(), text.as_bytes())) {
            *recent = strings.len();
            strings.push(text.into());
        }
        let index = *recent as i32;
        self.push(Tag::String, index);
    }

    /// A static key is known by its address, which is quicker to compare than its letters.
    pub fn field(&mut self, key: &'static str) {
        let before = self.inner.shape;
        let first = &mut self.buckets[(key.as_ptr().addr() ^ (before << 3)) % SHAPE_BUCKETS];
        let mut at = *first;
        while at != 0 && !(self.shapes[at].before == before && std::ptr::eq(self.shapes[at].key, key)) {
            at = self.shapes[at].next_in_bucket;
        }
        if at == 0 {
            at = self.shapes.len();
            self.shapes.push(Shape { key, before, next_in_bucket: std::mem::replace(first, at), record: None });
        }
        self.inner.shape = at;
    }

    pub fn position(&self) -> usize {
        self.tape.words.len()
    }

    /// The keys of a map must be strings.
    pub fn check_key(&self, position: usize) -> Result<(), Unwritable> {
        let tag = self.tape.words.get(position).map(|word| word & ((1 << TAG_BITS) - 1));
        if tag == Some(Tag::String as i32) { Ok(()) } else { Err(Unwritable) }
    }

    pub fn open(&mut self) {
        let position = self.position();
        self.push(Tag::List, 0);
        self.outer.push(std::mem::replace(&mut self.inner, Open { position, length: 0, shape: 0 }));
    }

    pub fn close(&mut self, is_list: bool) {
        let Open { position, length, shape } = std::mem::replace(&mut self.inner, self.outer.pop().unwrap_or_default());
        self.tape.words[position] = match shape {
            0 => word(if is_list { Tag::List } else { Tag::Map }, length as i32),
            _ => word(Tag::Record, self.shapes[shape].record.unwrap_or_else(|| self.add_record(shape)) as i32),
        };
    }

    pub fn finish(self) -> Tape {
        self.tape
    }

    #[cold]
    fn add_record(&mut self, shape: usize) -> usize {
        let (mut keys, mut at) = (Vec::new(), shape);
        while at != 0 {
            keys.insert(0, self.shapes[at].key);
            at = self.shapes[at].before;
        }
        self.tape.records.push(keys);
        *self.shapes[shape].record.insert(self.tape.records.len() - 1)
    }

    fn push(&mut self, tag: Tag, payload: i32) {
        self.tape.words.push(word(tag, payload));
        self.inner.length += 1;
    }
}

fn word(tag: Tag, payload: i32) -> i32 {
    payload << TAG_BITS | tag as i32
}

/// Long strings, such as ids, names and times, differ at one end or the other.
fn slot(text: &[u8]) -> usize {
    let ends = match (text.first_chunk(), text.last_chunk()) {
        (Some(&first), Some(&last)) => u64::from_le_bytes(first) ^ u64::from_le_bytes(last).rotate_left(29),
        _ => text.iter().fold(0, |all, &byte| all << 8 | u64::from(byte)),
    };
    (ends.wrapping_add(text.len() as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - STRING_SLOT_BITS)) as usize
}

/// In wasm, `==` compares a byte at a time.
fn are_same(one: &[u8], other: &[u8]) -> bool {
    one.len() == other.len()
        && match (one.last_chunk::<8>(), other.last_chunk::<8>()) {
            (Some(a), Some(b)) => a == b && one.as_chunks::<8>().0.iter().eq(other.as_chunks::<8>().0),
            _ => one.iter().eq(other),
        }
}
