//! Arithmetic.

use num_bigint::BigInt;

use super::{Answer, Arguments, Failure, Function};
use crate::hcl::Number;

pub(super) const FUNCTIONS: &[Function] = &[
    ("abs(num)", |args| args.number(0).map(|number| number.negated().max(number).into())),
    ("ceil(num)", |args| Ok(args.number(0)?.negated().floor().negated().into())),
    ("floor(num)", |args| Ok(args.number(0)?.floor().into())),
    ("log(num, base)", |args| float(libm::log(args.number(0)?.as_f64()) / libm::log(args.number(1)?.as_f64()))),
    ("max(numbers...)", |args| Ok(all(args)?.into_iter().max().ok_or(NO_NUMBERS)?.into())),
    ("min(numbers...)", |args| Ok(all(args)?.into_iter().min().ok_or(NO_NUMBERS)?.into())),
    ("parseint(number, base)", parse_integer),
    ("pow(num, power)", |args| float(libm::pow(args.number(0)?.as_f64(), args.number(1)?.as_f64()))),
    ("signum(num)", |args| Ok(args.whole(0)?.signum().into())),
];

const NO_NUMBERS: &str = "must pass at least one number";

fn all(args: &Arguments) -> Result<Vec<Number>, Failure> {
    args.positions().map(|index| args.number(index)).collect()
}

fn float(value: f64) -> Answer {
    Ok(Number::from_f64(value).ok_or("the result is not a number")?.into())
}

fn parse_integer(args: &Arguments) -> Answer {
    let (text, base) = (args.values[0].as_str().ok_or_else(|| args.wrong(0, "string"))?, args.whole(1)?);
    if !(2..=62).contains(&base) {
        return Err(Failure::Argument(1, "base must be a whole number between 2 and 62 inclusive".to_owned()));
    }
    let digit = |character: char| {
        let capital_offset = if base > 36 && character.is_ascii_uppercase() { 26 } else { 0 };
        character.to_digit(36).map(|digit| i64::from(digit) + capital_offset).filter(|digit| *digit < base)
    };
    let digits =
        Some(text.strip_prefix(['-', '+']).unwrap_or(text)).filter(|digits| (1..=4096).contains(&digits.len()));
    let value = digits
        .and_then(|digits| digits.chars().try_fold(BigInt::ZERO, |value, next| Some(value * base + digit(next)?)));
    let value =
        value.ok_or_else(|| Failure::Argument(0, format!("cannot parse \"{text}\" as a base {base} integer")))?;
    Ok(Number::whole(if text.starts_with('-') { -value } else { value }).into())
}
