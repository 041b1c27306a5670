//! Files and paths. Nothing here touches a disk: the caller supplies the files.

use base64::Engine;
use regex_lite::Regex;

use super::{Answer, Arguments, Failure, Function};
use crate::hcl::{Sequence, Value};
use crate::limits;

/// The files that a jobspec can read. A path is absolute, or else relative to the jobspec's folder, and has no
/// `.` in it, and `..` only at its start.
pub trait Files {
    /// `None` if there is no such file. Anything past `limits::FILE_BYTES` and one more byte may be left out.
    fn read(&self, path: &str) -> Option<Vec<u8>>;

    /// The files at any depth in `folder`, which is empty for the jobspec's own, by their paths within it.
    fn list(&self, _folder: &str) -> Vec<String> {
        Vec::new()
    }

    /// What `abspath` starts from.
    fn working_folder(&self) -> String {
        "/".to_owned()
    }

    /// What `~` stands for.
    fn home_folder(&self) -> String {
        "/root".to_owned()
    }
}

pub(super) const FUNCTIONS: &[Function] = &[
    ("abspath(path)", absolute),
    ("basename(path)", base_name),
    ("dirname(path)", folder_name),
    ("file(path)", text),
    ("filebase64(path)", |args| Ok(base64::engine::general_purpose::STANDARD.encode(read(args)?).into())),
    ("fileexists(path)", |args| Ok(files(args)?.read(&cleaned(&expanded(args)?)).is_some().into())),
    ("fileset(path, pattern)", matching),
    ("pathexpand(path)", |args| Ok(expanded(args)?.into())),
];

fn files<'a>(args: &Arguments<'a>) -> Result<&'a dyn Files, Failure> {
    args.extra_work.set(1000);
    Ok(args.files.ok_or("filesystem function disabled")?)
}

fn expanded(args: &Arguments) -> Result<String, Failure> {
    let (files, path) = (files(args)?, args.text(0)?);
    Ok(match path.strip_prefix('~') {
        Some(rest) if rest.is_empty() || rest.starts_with('/') => files.home_folder() + rest,
        _ => path,
    })
}

/// Resolves `.` and `..`. The current folder comes out empty.
fn cleaned(path: &str) -> String {
    let root = if path.starts_with('/') { "/" } else { "" };
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") || !root.is_empty() => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    format!("{root}{}", parts.join("/"))
}

fn absolute(args: &Arguments) -> Answer {
    let (base, path) = (files(args)?.working_folder(), args.text(0)?);
    Ok(cleaned(&if path.starts_with('/') { path } else { format!("{base}/{path}") }).into())
}

fn base_name(args: &Arguments) -> Answer {
    let path = files(args).and_then(|_| args.text(0))?;
    Ok(path.rsplit('/').find(|part| !part.is_empty()).unwrap_or(if path.is_empty() { "." } else { "/" }).into())
}

fn folder_name(args: &Arguments) -> Answer {
    let path = files(args).and_then(|_| args.text(0))?;
    let folder = cleaned(&path[..path.rfind('/').map_or(0, |slash| slash + 1)]);
    Ok(if folder.is_empty() { ".".into() } else { folder.into() })
}

fn read(args: &Arguments) -> Result<Vec<u8>, Failure> {
    let path = cleaned(&expanded(args)?);
    let bytes = files(args)?.read(&path).ok_or_else(|| format!("no file exists at {path}"))?;
    if bytes.len() > limits::FILE_BYTES {
        return Err(crate::Message::past_limit(format!("{path} is past the limit on one file, 4 MiB")).into());
    }
    Ok(bytes)
}

fn text(args: &Arguments) -> Answer {
    let not_text = |_| "the contents are not valid UTF-8; use the filebase64 function";
    Ok(String::from_utf8(read(args)?).map_err(not_text)?.into())
}

fn matching(args: &Arguments) -> Answer {
    let glob = cleaned(&args.text(1)?);
    let pattern = Regex::new(&glob_pattern(&glob)).map_err(|_| format!("failed to glob pattern ({glob})"))?;
    let paths = files(args)?.list(&cleaned(&args.text(0)?));
    args.extra_work.set(1000 + 100 * paths.len() as u64);
    Ok(Value::sequence(
        Sequence::Set,
        paths.into_iter().filter(|path| pattern.is_match(path)).map(Value::from).collect(),
    ))
}

fn glob_pattern(mut glob: &str) -> String {
    let mut pattern = String::from("^");
    let mut choices = 0;
    while let Some(first) = glob.chars().next() {
        let (written, length) = match first {
            '*' if glob.starts_with("**/") => ("(?:.*/)?", 3),
            '*' if glob == "**" => (".*", 2),
            '*' => ("[^/]*", 1),
            '?' => ("[^/]", 1),
            '{' => ("(?:", 1),
            ',' if choices > 0 => ("|", 1),
            '}' => (")", 1),
            '[' => glob.find(']').map_or((glob, glob.len()), |end| (&glob[..=end], end + 1)),
            _ => (&*regex_lite::escape(&glob[..first.len_utf8()]), first.len_utf8()),
        };
        choices += i32::from(first == '{') - i32::from(first == '}');
        pattern.push_str(written);
        glob = &glob[length..];
    }
    pattern + "$"
}
