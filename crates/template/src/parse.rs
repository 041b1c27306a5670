//! Tokens to a tree, or to the error that Go reports.

use crate::lex::{Kind, Token, tokens, unquote};
use crate::run::Stop;
use crate::tree::{Block, Command, Literal, Node, Operand, Pipeline, Term, Tree, locate};
use crate::value::quoted;
use crate::{Error, ErrorKind, MOST_DEPTH, Syntax, Unchecked, functions, near};

type Parsed<T> = Result<T, Stop>;

struct Parser<'a> {
    text: &'a str,
    syntax: Syntax<'a>,
    tokens: Vec<Token<'a>>,
    next: usize,
    /// Where the token that was last looked at begins, and where its action does.
    seen_at: usize,
    action_at: usize,
    variables: Vec<String>,
    loops: usize,
    depth: usize,
    tree: Tree,
}

/// What ends a list of nodes.
#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Text,
    End,
    Else,
}

pub fn parse(text: &str, syntax: Syntax) -> Parsed<Tree> {
    let (tokens, variables, tree) = (tokens(text, syntax), vec!["$".to_owned()], Tree::default());
    let mut parser =
        Parser { text, syntax, tokens, next: 0, seen_at: 0, action_at: 0, variables, loops: 0, depth: 0, tree };
    match parser.list()? {
        (root, Ending::Text) => Ok(Tree { root, ..parser.tree }),
        (_, Ending::End) => parser.fail("unexpected {{end}}"),
        (_, Ending::Else) => parser.fail("unexpected {{else}}"),
    }
}

impl<'a> Parser<'a> {
    fn peek(&mut self) -> Token<'a> {
        let token = self.tokens[self.next.min(self.tokens.len() - 1)].clone();
        self.seen_at = token.at;
        token
    }

    fn peek_past_space(&mut self) -> Token<'a> {
        self.next += usize::from(self.peek().kind == Kind::Space);
        self.peek()
    }

    fn take(&mut self) -> Token<'a> {
        let token = self.peek_past_space();
        self.next += 1;
        token
    }

    fn fail_as<T>(&self, kind: ErrorKind, message: &str) -> Parsed<T> {
        let (line, _) = locate(self.text, self.seen_at);
        Err(Stop::Error(Error {
            message: format!("template: :{line}: {message}"),
            cause: message.to_owned(),
            line,
            kind,
        }))
    }

    fn fail<T>(&self, message: &str) -> Parsed<T> {
        self.fail_as(ErrorKind::Syntax, message)
    }

    fn unexpected<T>(&self, token: &Token, context: &str) -> Parsed<T> {
        let (began, line) = (locate(self.text, self.action_at).0, locate(self.text, token.at).0);
        let is_plain = |letter: char| letter.is_alphanumeric() || "_-".contains(letter);
        let field = self.text[token.at..].strip_prefix('.').and_then(|rest| rest.split(|it| !is_plain(it)).next());
        match (&token.kind, field) {
            (Kind::Unclosed, _) if began != line => self.fail(&format!("unclosed action started at :{began}")),
            (Kind::Unclosed, _) => self.fail("unclosed action"),
            (Kind::Mistake(message), _) if began != line => {
                self.fail(&format!("{message} in action started at :{began}"))
            }
            (Kind::Mistake(message), Some(field)) if field.contains('-') => {
                self.fail_as(ErrorKind::DashedField(field.to_owned()), message)
            }
            (Kind::Mistake(message), _) => self.fail(message),
            _ => self.fail(&format!("unexpected {token} in {context}")),
        }
    }

    fn close(&mut self, context: &str) -> Parsed<()> {
        let token = self.take();
        if token.kind == Kind::Close { Ok(()) } else { self.unexpected(&token, context) }
    }

    fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == MOST_DEPTH {
            return Err(Stop::Unchecked(Unchecked::Limit("nesting")));
        }
        self.depth += 1;
        let parsed = inner(self)?;
        self.depth -= 1;
        Ok(parsed)
    }

    /// After `else`, an `if` or a `with` is left for the caller.
    fn list(&mut self) -> Parsed<(Vec<Node>, Ending)> {
        let mut nodes = Vec::new();
        loop {
            let token = self.take();
            self.action_at = token.at;
            match token.kind {
                Kind::End => return Ok((nodes, Ending::Text)),
                Kind::Text => nodes.push(Node::Text(token.text.to_owned())),
                Kind::Open => {
                    let first = self.peek_past_space();
                    if first.kind != Kind::Keyword || first.text == "nil" {
                        nodes.push(Node::Action(self.pipeline("command", None)?));
                        continue;
                    }
                    self.next += 1;
                    match first.text {
                        "end" => return self.close("end").map(|()| (nodes, Ending::End)),
                        "else" if ["if", "with"].contains(&self.peek_past_space().text) => {
                            return Ok((nodes, Ending::Else));
                        }
                        "else" => return self.close("else").map(|()| (nodes, Ending::Else)),
                        _ => nodes.extend(self.nested(|parser| parser.control(&first))?),
                    }
                }
                _ => return self.unexpected(&token, "input"),
            }
        }
    }

    /// A list that `end` must close.
    fn last_list(&mut self) -> Parsed<Vec<Node>> {
        match self.list()? {
            (nodes, Ending::End) => Ok(nodes),
            (_, Ending::Text) => self.fail("unexpected EOF"),
            (_, Ending::Else) => self.fail("expected end; found {{else}}"),
        }
    }

    fn control(&mut self, keyword: &Token) -> Parsed<Option<Node>> {
        Ok(Some(match keyword.text {
            "if" => self.block(Block::If, "if")?,
            "with" => self.block(Block::With, "with")?,
            "range" => self.block(Block::Range, "range")?,
            "break" | "continue" => {
                let spelling = ["{{", keyword.text, "}}"].concat();
                self.close(&spelling)?;
                if self.loops == 0 {
                    return self.fail(&(spelling + " outside {{range}}"));
                }
                if keyword.text == "break" { Node::Break } else { Node::Continue }
            }
            "define" if self.depth > 1 => return self.unexpected(keyword, "command"),
            _ => return self.named(keyword.text),
        }))
    }

    /// `define`, `template` or `block`.
    fn named(&mut self, keyword: &str) -> Parsed<Option<Node>> {
        let (token, context) = (self.take(), format!("{keyword} clause"));
        if token.kind != Kind::Quoted {
            return self.unexpected(&token, &context);
        }
        let Some(name) = unquote(token.text) else { return self.fail("invalid syntax") };
        let pipeline = if keyword == "define" || keyword == "template" && self.peek_past_space().kind == Kind::Close {
            self.close(&context)?;
            None
        } else {
            Some(self.pipeline(&context, None)?)
        };
        if keyword != "template" {
            let outer = (std::mem::replace(&mut self.variables, vec!["$".to_owned()]), std::mem::take(&mut self.loops));
            let body = self.last_list()?;
            (self.variables, self.loops) = outer;
            self.tree.defined.insert(name.clone(), body);
        }
        Ok(if keyword == "define" { None } else { Some(Node::Call { at: token.at, name, pipeline }) })
    }

    fn block(&mut self, kind: Block, keyword: &str) -> Parsed<Node> {
        let variables = self.variables.len();
        let pipeline = self.pipeline(keyword, Some(kind))?;
        self.loops += usize::from(kind == Block::Range);
        let (body, ending) = self.list()?;
        self.loops -= usize::from(kind == Block::Range);
        let otherwise = match ending {
            Ending::Text => return self.fail("unexpected EOF"),
            Ending::End => Vec::new(),
            Ending::Else if self.peek().kind == Kind::Keyword && self.peek().text == keyword => {
                self.next += 1;
                vec![self.nested(|parser| parser.block(kind, keyword))?]
            }
            Ending::Else => self.last_list()?,
        };
        self.variables.truncate(variables);
        Ok(Node::Block { kind, pipeline, body, otherwise })
    }

    fn declarations(&mut self, context: &str, block: Option<Block>) -> Parsed<Pipeline> {
        let mut pipeline = Pipeline::default();
        while self.peek_past_space().kind == Kind::Variable {
            let (start, variable, sign) = (self.next, self.take(), self.take());
            if sign.kind != Kind::Sign || ![":=", "=", ","].contains(&sign.text) {
                self.next = start;
                break;
            }
            pipeline.variables.push(variable.text.to_owned());
            self.variables.push(variable.text.to_owned());
            pipeline.is_assignment = sign.text == "=";
            if sign.text != "," {
                break;
            }
            if block != Some(Block::Range) || pipeline.variables.len() > 1 {
                return self.fail(&format!("too many declarations in {context}"));
            }
            if !matches!(self.peek_past_space().kind, Kind::Variable | Kind::Close) {
                return self.fail("range can only initialize variables");
            }
        }
        Ok(pipeline)
    }

    /// Takes the delimiter or the bracket that ends it too.
    fn pipeline(&mut self, context: &str, block: Option<Block>) -> Parsed<Pipeline> {
        let mut pipeline = self.declarations(context, block)?;
        loop {
            let token = self.peek_past_space();
            if token.kind == Kind::Close || token.text == ")" {
                self.next += 1;
                break;
            }
            let operands = self.operands()?;
            if operands.is_empty() {
                return self.unexpected(&token, context);
            }
            pipeline.commands.push(Command { at: token.at, operands });
        }
        let cannot_run = |command: &Command| match &command.operands[0] {
            Operand { term: Term::Literal(..) | Term::Dot, fields, .. } => fields.is_empty(),
            _ => false,
        };
        match pipeline.commands.iter().skip(1).position(cannot_run) {
            _ if pipeline.commands.is_empty() => self.fail(&format!("missing value for {context}")),
            Some(stage) => self.fail(&format!("non executable command in pipeline stage {}", stage + 2)),
            None => Ok(pipeline),
        }
    }

    fn operands(&mut self) -> Parsed<Vec<Operand>> {
        let mut operands = Vec::new();
        loop {
            operands.extend(self.operand()?);
            let token = self.peek();
            match (&token.kind, token.text) {
                _ if operands.is_empty() => return Ok(operands),
                (Kind::Space, _) => {}
                (Kind::Close, _) | (Kind::Sign, ")") => return Ok(operands),
                (Kind::Sign, "|") => {
                    self.next += 1;
                    return Ok(operands);
                }
                _ => return self.unexpected(&token, "operand"),
            }
        }
    }

    fn operand(&mut self) -> Parsed<Option<Operand>> {
        let token = self.take();
        let Some(term) = self.term(&token)? else {
            self.next -= 1;
            return Ok(None);
        };
        let mut operand = Operand { at: token.at, term, fields: Vec::new() };
        if token.kind == Kind::Field {
            operand.fields.push(token.text[1..].to_owned());
        }
        if self.peek().kind == Kind::Field {
            if token.kind == Kind::Dot || matches!(operand.term, Term::Literal(..)) {
                return self.fail(&format!("unexpected . after term {}", quoted(token.text)));
            }
            operand.at = self.seen_at;
        }
        while self.peek().kind == Kind::Field {
            operand.fields.push(self.take().text[1..].to_owned());
        }
        Ok(Some(operand))
    }

    fn term(&mut self, token: &Token) -> Parsed<Option<Term>> {
        let text = token.text;
        let undefined = |near: Option<&str>| ErrorKind::Undefined { name: text.to_owned(), near: near.map(Into::into) };
        let literal = match (&token.kind, text) {
            (Kind::Dot | Kind::Field, _) => return Ok(Some(Term::Dot)),
            (Kind::Keyword, "nil") => Literal::Nil,
            (Kind::Word, "true" | "false") => Literal::Bool(text == "true"),
            (Kind::Word, _) if functions::exists(text, self.syntax) => {
                return Ok(Some(Term::Function(text.to_owned())));
            }
            (Kind::Word, _) => {
                let kind = undefined(functions::meant(text).as_deref());
                return self.fail_as(kind, &format!("function {} not defined", quoted(text)));
            }
            (Kind::Variable, _) if self.variables.iter().any(|known| known == text) => {
                return Ok(Some(Term::Variable(text.to_owned())));
            }
            (Kind::Variable, _) => {
                let kind = undefined(near(text, self.variables[1..].iter().map(String::as_str)));
                return self.fail_as(kind, &format!("undefined variable {}", quoted(text)));
            }
            (Kind::Sign, "(") => {
                let pipeline = self.nested(|parser| parser.pipeline("parenthesized pipeline", None))?;
                return Ok(Some(Term::Brackets(pipeline)));
            }
            (Kind::Quoted | Kind::Character, _) => {
                let Some(inner) = unquote(text) else { return self.fail("invalid syntax") };
                match inner.chars().collect::<Vec<_>>()[..] {
                    _ if token.kind == Kind::Quoted => Literal::Text(inner),
                    [only] => Literal::Int(u32::from(only).into()),
                    [] => return self.fail("invalid syntax"),
                    _ => return self.fail(&format!("malformed character constant: {text}")),
                }
            }
            (Kind::Number, _) => match number(text) {
                Some(number) => number,
                None => return self.fail(&format!("illegal number syntax: {}", quoted(text))),
            },
            _ => return Ok(None),
        };
        Ok(Some(Term::Literal(literal, text.to_owned())))
    }
}

fn number(spelling: &str) -> Option<Literal> {
    let text = spelling.replace('_', "").to_ascii_lowercase();
    let (sign, unsigned) = text.split_at(usize::from(text.starts_with(['+', '-'])));
    let bases = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8), ("", 10)];
    let whole = bases.into_iter().find_map(|(prefix, radix)| {
        i64::from_str_radix(&format!("{sign}{}", unsigned.strip_prefix(prefix)?), radix).ok()
    });
    whole.map(Literal::Int).or_else(|| text.parse().ok().map(Literal::Float))
}
