//! Lists of reserved ports, such as `22,8000-8100`.

use std::ops::RangeInclusive;
use std::str::FromStr;

/// A port list, with the text that it was read from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PortList {
    text: String,
    ranges: Vec<RangeInclusive<u32>>,
}

impl PortList {
    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn contains(&self, port: u16) -> bool {
        self.ranges.iter().any(|range| range.contains(&port.into()))
    }

    pub fn ranges(&self) -> &[RangeInclusive<u32>] {
        &self.ranges
    }
}

impl FromStr for PortList {
    /// The reason, in Nomad's words.
    type Err = String;

    fn from_str(text: &str) -> Result<PortList, String> {
        if text.is_empty() {
            return Ok(PortList::default());
        }
        let parts = text.split(',');
        Ok(PortList { text: text.to_owned(), ranges: parts.map(parse_range).collect::<Result<_, _>>()? })
    }
}

fn parse_range(text: &str) -> Result<RangeInclusive<u32>, String> {
    let number = |text: &str| match text.parse::<u64>() {
        Ok(port) if !text.starts_with('+') => Ok(port),
        _ => Err(format!("strconv.ParseUint: parsing {text:?}: invalid syntax")),
    };
    let (low, high) = match text.trim().split('-').collect::<Vec<_>>()[..] {
        [""] => return Err("can't specify empty port".to_owned()),
        [port] => (number(port)?, number(port)?),
        [low, high] => (number(low)?, number(high)?),
        _ => return Err("can only parse single port numbers or port ranges (ex. 80,100-120,150)".to_owned()),
    };
    if high < low {
        Err(format!("invalid range: ending value ({high}) less than starting ({low}) value"))
    } else if low == 0 {
        Err("port must be > 0".to_owned())
    } else if high > 65536 {
        Err(format!("port must be < 65536 but found {high}"))
    } else {
        Ok(low as u32..=high as u32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_holds_its_numbers_and_ranges() {
        let list: PortList = "22, 8000-8002".parse().unwrap();
        assert_eq!([22, 23, 8002, 8003].map(|port| list.contains(port)), [true, false, true, false]);
        assert_eq!("22,".parse::<PortList>().unwrap_err(), "can't specify empty port");
    }
}
