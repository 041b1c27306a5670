//! Nomad's style of flags: one dash or two, and all before the first operand.

/// What word processors and web pages make of `-` and `--`.
const TYPOGRAPHIC_DASHES: [char; 6] = ['\u{2010}', '\u{2011}', '\u{2012}', '\u{2013}', '\u{2014}', '\u{2212}'];

pub struct Flags {
    given: Vec<(String, String)>,
    pub operands: Vec<String>,
}

impl Flags {
    /// `switches` stand alone or take `=true` or `=false`; `options` take a value. Each list is names between spaces.
    pub fn parse(words: &[String], switches: &str, options: &str) -> Result<Flags, String> {
        let mut given = Vec::new();
        let mut words = words.iter().peekable();
        while let Some(word) = words.next_if(|word| word.starts_with('-') && *word != "-").filter(|word| *word != "--")
        {
            let flag = word.strip_prefix("--").unwrap_or(&word[1..]);
            let (name, value) = flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value)));
            let value = if switches.split_whitespace().chain(["h", "help"]).any(|known| known == name) {
                let value = value.unwrap_or("true");
                let is_on = sandtable_model::parse_go_bool(value)
                    .ok_or_else(|| format!("invalid boolean value {value:?} for -{name}"))?;
                if is_on { "true" } else { "false" }
            } else if options.split_whitespace().any(|known| known == name) {
                value.or_else(|| words.next().map(String::as_str)).ok_or(format!("flag needs an argument: -{name}"))?
            } else {
                return Err(format!("flag provided but not defined: -{name}"));
            };
            given.push((name.to_owned(), value.to_owned()));
        }
        let operands: Vec<String> = words.cloned().collect();
        for word in &operands {
            let flag = word.trim_start_matches(TYPOGRAPHIC_DASHES);
            let name = flag.split('=').next().unwrap_or_default();
            if flag != word && switches.split_whitespace().chain(options.split_whitespace()).any(|it| it == name) {
                return Err(format!("{word} begins with a typographic dash; write it as -{flag}"));
            }
        }
        Ok(Flags { given, operands })
    }

    pub fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        self.given.iter().filter(move |(given, _)| given == name).map(|(_, value)| value.as_str())
    }

    /// The last value given.
    pub fn value(&self, name: &str) -> Option<&str> {
        self.values(name).last()
    }

    pub fn is_on(&self, name: &str) -> bool {
        self.switch(name) == Some(true)
    }

    pub fn switch(&self, name: &str) -> Option<bool> {
        self.value(name).map(|value| value == "true")
    }

    pub fn wants_help(&self) -> bool {
        self.switch("h").or(self.switch("help")).is_some()
    }
}
