//! Where each part of a job stands in its file, and edits by path.

use std::sync::{Arc, OnceLock};

use sandtable_model::written::{Path, Step, Which};
use sandtable_syntax::hcl::{self, edit};
use sandtable_syntax::{Diagnostic, Location, Source, Span};

/// A block or an attribute that was read. Each block that a `dynamic` makes has one.
#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub name: &'static str,
    pub label: Option<String>,
    /// A block's type and labels, or all of an attribute.
    pub header: Span,
    pub span: Span,
    pub content: Content,
}

#[derive(Clone, Debug)]
pub(crate) enum Content {
    Value(Span),
    /// What lies between the braces.
    Body(Span, Children),
}

/// What a block holds, in the order of the file.
#[derive(Clone, Debug)]
pub(crate) struct Children {
    pub nodes: Vec<Node>,
    /// Positions by name, and by name and label. They are made at the first search.
    orders: OnceLock<[Vec<usize>; 2]>,
}

impl From<Vec<Node>> for Children {
    fn from(nodes: Vec<Node>) -> Children {
        Children { nodes, orders: OnceLock::new() }
    }
}

impl Children {
    fn find(&self, step: &Step) -> Option<&Node> {
        let key = |position: usize| (self.nodes[position].name, self.nodes[position].label.as_ref());
        let [by_name, by_label] = self.orders.get_or_init(|| {
            let mut by_name: Vec<usize> = (0..self.nodes.len()).collect();
            by_name.sort_by_key(|&position| key(position).0);
            let mut by_label = by_name.clone();
            by_label.sort_by_key(|&position| key(position));
            [by_name, by_label]
        });
        let found = match &step.which {
            Which::Nth(index) => {
                let named = &by_name[by_name.partition_point(|&position| key(position).0 < step.name)..];
                named.get(*index).filter(|&&position| key(position).0 == step.name)
            }
            Which::Labelled(label) => {
                let wanted = (step.name, Some(label));
                let up_to = &by_label[..by_label.partition_point(|&position| key(position) <= wanted)];
                up_to.last().filter(|&&position| key(position) == wanted)
            }
        };
        found.map(|&position| &self.nodes[position])
    }
}

impl Node {
    pub fn attribute(name: &'static str, span: Span, value: Span) -> Node {
        Node { name, label: None, header: span, span, content: Content::Value(value) }
    }

    fn child(&self, step: &Step) -> Option<&Node> {
        let Content::Body(_, children) = &self.content else { return None };
        children.find(step)
    }
}

#[derive(Clone, Debug)]
pub struct SourceMap {
    source: Arc<Source>,
    job: Arc<Node>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    /// What to point at: a block's header, or an attribute.
    pub location: Location,
    /// The whole block or attribute.
    pub span: Span,
    /// An attribute's expression.
    pub value: Option<Span>,
    /// If not, the path is not written, and this is the nearest block around where it would be.
    pub is_exact: bool,
}

impl SourceMap {
    pub(crate) fn new(source: &Arc<Source>, job: Node) -> SourceMap {
        SourceMap { source: Arc::clone(source), job: Arc::new(job) }
    }

    pub fn file(&self) -> &str {
        self.source.name()
    }

    pub fn source(&self) -> &Source {
        &self.source
    }

    /// The last node on the way, and the steps that remain.
    fn walk<'a>(&self, path: &'a Path) -> (&Node, &'a [Step]) {
        let mut trail = vec![&*self.job];
        for (index, step) in path.steps().iter().enumerate() {
            // A task takes the nearest vault block around it whole.
            let reach = if step.name == "vault" { trail.len() } else { 1 };
            match trail.iter().rev().take(reach).find_map(|node| node.child(step)) {
                Some(child) => trail.push(child),
                None => return (trail[index], &path.steps()[index..]),
            }
        }
        (trail[trail.len() - 1], &[])
    }

    pub fn find(&self, path: &Path) -> Place {
        let (node, missing) = self.walk(path);
        let value = if let Content::Value(value) = node.content { Some(value) } else { None };
        Place { location: self.source.locate(node.header), span: node.span, value, is_exact: missing.is_empty() }
    }

    pub fn error(&self, path: &Path, message: impl Into<String>) -> Diagnostic {
        self.source.error(self.walk(path).0.header, message)
    }

    pub fn warning(&self, path: &Path, message: impl Into<String>) -> Diagnostic {
        self.source.warning(self.walk(path).0.header, message)
    }

    /// The file with the attribute at `path` set to `value`, which is HCL text. It is added if need be, and so are
    /// unlabelled blocks on the way to it. `None` for a file in JSON, or where a labelled block is missing.
    pub fn set(&self, path: &Path, value: &str) -> Option<String> {
        let (text, file) = (self.source.text(), hcl::parse(&self.source).ok()?);
        let (node, missing) = self.walk(path);
        match (&node.content, missing) {
            (Content::Value(old), []) => Some(edit::replace(text, *old, value)),
            (Content::Body(inside, _), [blocks @ .., attribute])
                if missing.iter().all(|step| step.which == Which::Nth(0)) =>
            {
                let body = &file.block_around(*inside).filter(|block| block.body.span == *inside)?.body;
                if blocks.is_empty() {
                    return Some(edit::set_attribute(text, body, attribute.name, value));
                }
                let wrap =
                    |inner: String, block: &Step| format!("{} {{\n  {}\n}}", block.name, inner.replace('\n', "\n  "));
                Some(edit::append(text, body, &blocks.iter().rev().fold(format!("{} = {value}", attribute.name), wrap)))
            }
            _ => None,
        }
    }

    /// The file without the block or attribute at `path`. `None` if that is not written, or the file is JSON.
    pub fn remove(&self, path: &Path) -> Option<String> {
        let (node, missing) = self.walk(path);
        (missing.is_empty() && !hcl::is_json(self.source.text())).then(|| edit::remove(self.source.text(), node.span))
    }
}
