//! HCL's numbers: binary floats with 512 bits of precision, so that `0.1 + 0.2` reads as 0.3.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use num_bigint::{BigInt, BigUint, Sign};
use num_traits::{ToPrimitive, Zero};

const PRECISION: u64 = 512;
/// Past two to this power a number is infinite, and below its reciprocal zero. It bounds the cost of each operation.
const LARGEST_EXPONENT: i64 = 4096;
/// Decimal digits that are always enough to tell two numbers apart.
const DIGITS: i64 = 157;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Number(Form);

/// Each number has one form, so equality is structural.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Form {
    Small(i64),
    /// An odd mantissa, times two to the power of the exponent.
    Wide(Arc<BigInt>, i64),
    Infinite(Sign),
}

impl From<i64> for Number {
    fn from(value: i64) -> Number {
        Number(Form::Small(value))
    }
}

impl Number {
    /// Decimal text with an optional sign, fraction and exponent.
    pub fn parse(text: &str) -> Option<Number> {
        if let Ok(small) = text.parse::<i64>() {
            return Some(small.into());
        }
        let sign = if text.starts_with('-') { Sign::Minus } else { Sign::Plus };
        let text = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let digits = [whole, fraction].concat();
        if digits.is_empty() || !digits.bytes().all(|digit| digit.is_ascii_digit()) {
            return None;
        }
        let significant = digits.trim_start_matches('0');
        let kept = significant.len().min(4 * DIGITS as usize);
        let exponent =
            i64::from(exponent.parse::<i32>().ok()?) + (significant.len() - kept) as i64 - fraction.len() as i64;
        let digits = BigUint::parse_bytes(&significant.as_bytes()[..kept], 10).unwrap_or_default();
        Some(Number::decimal(BigInt::from_biguint(sign, digits), exponent))
    }

    /// `None` for a NaN.
    pub(super) fn from_f64(value: f64) -> Option<Number> {
        if value.is_infinite() {
            return Some(Number(Form::Infinite(if value < 0.0 { Sign::Minus } else { Sign::Plus })));
        }
        Number::parse(&value.to_string())
    }

    pub(super) fn whole(value: BigInt) -> Number {
        Number::rounded(value, 0)
    }

    fn decimal(digits: BigInt, exponent: i64) -> Number {
        let power = BigInt::from(10).pow(exponent.abs().min(LARGEST_EXPONENT / 2) as u32);
        if exponent >= 0 { Number::whole(digits * power) } else { Number::ratio(&digits, &power, 0) }
    }

    fn ratio(numerator: &BigInt, denominator: &BigInt, exponent: i64) -> Number {
        let shift = (PRECISION + 2 + denominator.bits()).saturating_sub(numerator.bits());
        let scaled = numerator.magnitude() << shift;
        let quotient = &scaled / denominator.magnitude();
        // The extra low bit tells a tie from a value just past it.
        let is_inexact = &quotient * denominator.magnitude() != scaled;
        let mantissa =
            BigInt::from_biguint(numerator.sign() * denominator.sign(), (quotient << 1_u64) + u32::from(is_inexact));
        Number::rounded(mantissa, exponent - shift as i64 - 1)
    }

    /// To the nearest, ties to even.
    fn rounded(mantissa: BigInt, mut exponent: i64) -> Number {
        let (sign, mut magnitude) = mantissa.into_parts();
        let excess = magnitude.bits().saturating_sub(PRECISION);
        if excess > 0 {
            let is_tie = magnitude.trailing_zeros() == Some(excess - 1);
            let goes_up = magnitude.bit(excess - 1) && (!is_tie || magnitude.bit(excess));
            magnitude = (magnitude >> excess) + u32::from(goes_up);
            exponent += excess as i64;
        }
        let Some(zeros) = magnitude.trailing_zeros() else { return 0.into() };
        let (mantissa, exponent) = (BigInt::from_biguint(sign, magnitude >> zeros), exponent + zeros as i64);
        let size = exponent + mantissa.bits() as i64;
        match (exponent >= 0 && size <= 64).then(|| (&mantissa << exponent as u64).to_i64()).flatten() {
            Some(small) => small.into(),
            None if size > LARGEST_EXPONENT => Number(Form::Infinite(sign)),
            None if size < -LARGEST_EXPONENT => 0.into(),
            None => Number(Form::Wide(Arc::new(mantissa), exponent)),
        }
    }

    fn parts(&self) -> Option<(BigInt, i64)> {
        match &self.0 {
            Form::Small(value) => Some((BigInt::from(*value), 0)),
            Form::Wide(mantissa, exponent) => Some(((**mantissa).clone(), *exponent)),
            Form::Infinite(_) => None,
        }
    }

    /// Both mantissas over one exponent.
    fn aligned(&self, other: &Number) -> Option<(BigInt, BigInt, i64)> {
        let ((left, left_exponent), (right, right_exponent)) = (self.parts()?, other.parts()?);
        let exponent = left_exponent.min(right_exponent);
        Some((left << (left_exponent - exponent) as u64, right << (right_exponent - exponent) as u64, exponent))
    }

    pub fn as_i64(&self) -> Option<i64> {
        if let Form::Small(value) = self.0 { Some(value) } else { None }
    }

    pub fn as_f64(&self) -> f64 {
        self.as_i64().map_or_else(|| self.to_string().parse().unwrap_or(f64::NAN), |small| small as f64)
    }

    pub(super) fn as_whole(&self) -> Option<BigInt> {
        self.parts().filter(|(_, exponent)| *exponent >= 0).map(|(mantissa, exponent)| mantissa << exponent as u64)
    }

    pub fn is_finite(&self) -> bool {
        !matches!(self.0, Form::Infinite(_))
    }

    pub(super) fn negated(&self) -> Number {
        self.times(&Number::from(-1)).unwrap_or_else(|| self.clone())
    }

    pub(super) fn floor(&self) -> Number {
        match &self.0 {
            Form::Wide(mantissa, exponent) if *exponent < 0 => Number::whole(&**mantissa >> exponent.unsigned_abs()),
            _ => self.clone(),
        }
    }

    /// Each operation gives `None` where the result is not a number.
    pub(super) fn plus(&self, other: &Number) -> Option<Number> {
        self.either_way(other, i64::checked_add, |a, b| a + b, |a, b, exponent| Number::rounded(a + b, exponent))
    }

    pub(super) fn times(&self, other: &Number) -> Option<Number> {
        self.either_way(other, i64::checked_mul, |a, b| a * b, |a, b, exponent| Number::rounded(a * b, 2 * exponent))
    }

    pub(super) fn over(&self, other: &Number) -> Option<Number> {
        if other.as_i64() == Some(0) {
            return Number::from_f64(self.as_f64() / 0.0);
        }
        let exactly = |a: i64, b: i64| a.checked_div(b).filter(|quotient| quotient * b == a);
        self.either_way(other, exactly, |a, b| a / b, |a, b, _| Number::ratio(&a, &b, 0))
    }

    pub(super) fn modulo(&self, other: &Number) -> Option<Number> {
        if other.as_i64() == Some(0) {
            return Some(self.clone());
        }
        let quotient = self.over(other)?;
        let whole = if quotient < 0.into() { quotient.negated().floor().negated() } else { quotient.floor() };
        self.plus(&other.times(&whole)?.negated())
    }

    fn either_way(
        &self,
        other: &Number,
        small: fn(i64, i64) -> Option<i64>,
        infinite: fn(f64, f64) -> f64,
        wide: fn(BigInt, BigInt, i64) -> Number,
    ) -> Option<Number> {
        if let Some(result) = self.as_i64().zip(other.as_i64()).and_then(|(left, right)| small(left, right)) {
            return Some(result.into());
        }
        match self.aligned(other) {
            Some((left, right, exponent)) => Some(wide(left, right, exponent)),
            None => Number::from_f64(infinite(self.as_f64(), other.as_f64())),
        }
    }
}

impl Ord for Number {
    fn cmp(&self, other: &Number) -> Ordering {
        let rank = |number: &Number| if let Form::Infinite(sign) = number.0 { sign } else { Sign::NoSign };
        if let (Form::Small(left), Form::Small(right)) = (&self.0, &other.0) {
            return left.cmp(right);
        }
        self.aligned(other).map_or_else(|| rank(self).cmp(&rank(other)), |(left, right, _)| left.cmp(&right))
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Number) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// The fewest digits that read back as the same number, and never an exponent.
impl fmt::Display for Number {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mantissa, exponent) = match &self.0 {
            Form::Small(value) => return write!(formatter, "{value}"),
            Form::Infinite(sign) => return formatter.write_str(if *sign == Sign::Minus { "-Inf" } else { "+Inf" }),
            Form::Wide(mantissa, exponent) => (mantissa, *exponent),
        };
        let leading = (mantissa.bits() as i64 + exponent) * 30_103 / 100_000;
        let candidates: Vec<i64> = (leading - DIGITS - 2..=leading + 1).rev().collect();
        let rounded_to = |power: i64| nearest_multiple(mantissa, exponent, power);
        let first_exact = candidates.partition_point(|&power| Number::decimal(rounded_to(power), power) != *self);
        let power = candidates[first_exact.min(candidates.len() - 1)];
        let mut digits = rounded_to(power).magnitude().to_string();
        let places = power.unsigned_abs() as usize;
        if power >= 0 {
            digits.push_str(&"0".repeat(places));
        } else {
            digits.insert_str(0, &"0".repeat((places + 1).saturating_sub(digits.len())));
            digits.insert(digits.len() - places, '.');
        }
        write!(formatter, "{}{digits}", if mantissa.sign() == Sign::Minus { "-" } else { "" })
    }
}

/// How many times ten to the `power` goes into the number, to the nearest.
fn nearest_multiple(mantissa: &BigInt, exponent: i64, power: i64) -> BigInt {
    let ten = |power: i64| BigUint::from(10_u32).pow(power.max(0) as u32);
    let numerator = (mantissa.magnitude() * ten(-power)) << exponent.max(0) as u64;
    let denominator = ten(power) << (-exponent).max(0) as u64;
    let nearest = ((numerator << 1_u64) + &denominator) / (denominator << 1_u64);
    if nearest.is_zero() { BigInt::zero() } else { BigInt::from_biguint(mantissa.sign(), nearest) }
}
