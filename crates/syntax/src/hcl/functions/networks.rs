//! Arithmetic on address prefixes.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use super::{Answer, Arguments, Failure, Function, list};

pub(super) const FUNCTIONS: &[Function] = &[
    ("cidrhost(prefix, hostnum)", host),
    ("cidrnetmask(prefix)", netmask),
    ("cidrsubnet(prefix, newbits, netnum)", subnet),
    ("cidrsubnets(prefix, newbits...)", subnets),
];

#[derive(Clone, Copy)]
struct Prefix {
    first: u128,
    /// Bits in an address.
    width: u32,
    /// Bits that the prefix leaves free.
    free: u32,
}

/// The number whose low `bits` bits are set.
fn ones(bits: u32) -> u128 {
    u128::MAX.checked_shr(128 - bits).unwrap_or(0)
}

impl Prefix {
    fn of(args: &Arguments) -> Result<Prefix, Failure> {
        let text = args.text(0)?;
        let parsed = text.split_once('/').and_then(|(address, length)| {
            let (bits, width) = match address.parse().ok()? {
                IpAddr::V4(address) => (address.to_bits().into(), 32_u32),
                IpAddr::V6(address) => (address.to_bits(), 128),
            };
            let free = width.checked_sub(length.parse().ok()?)?;
            Some(Prefix { first: bits & !ones(free), width, free })
        });
        Ok(parsed.ok_or_else(|| format!("invalid CIDR expression: invalid CIDR address: {text}"))?)
    }

    fn address(self, bits: u128) -> String {
        if self.width == 32 {
            Ipv4Addr::from_bits(bits as u32).to_string()
        } else {
            Ipv6Addr::from_bits(bits).to_string()
        }
    }

    /// The bits left free once the prefix is `extra` bits longer.
    fn extended(self, extra: i64) -> Result<u32, Failure> {
        let free = u32::try_from(extra).ok().and_then(|extra| self.free.checked_sub(extra));
        Ok(free.ok_or_else(|| {
            format!("insufficient address space to extend prefix of {} by {extra}", self.width - self.free)
        })?)
    }

    fn part(self, offset: u128, free: u32) -> String {
        format!("{}/{}", self.address(self.first | offset), self.width - free)
    }
}

fn host(args: &Arguments) -> Answer {
    let (prefix, number) = (Prefix::of(args)?, args.whole(1)?);
    let distance = u128::from(if number < 0 { !number } else { number }.unsigned_abs());
    if distance > ones(prefix.free) {
        return Err(
            format!("prefix of {} does not accommodate a host numbered {number}", prefix.width - prefix.free).into()
        );
    }
    Ok(prefix.address(prefix.first | if number < 0 { ones(prefix.free) - distance } else { distance }).into())
}

fn netmask(args: &Arguments) -> Answer {
    let prefix = Prefix::of(args)?;
    Ok(prefix.address(!ones(prefix.free)).into())
}

fn subnet(args: &Arguments) -> Answer {
    let (prefix, extra, number) = (Prefix::of(args)?, args.whole(1)?, args.whole(2)?);
    let free = prefix.extended(extra)?;
    let position = u128::try_from(number).ok().filter(|position| *position <= ones(prefix.free - free));
    let position = position
        .ok_or_else(|| format!("prefix extension of {extra} does not accommodate a subnet numbered {number}"))?;
    Ok(prefix.part(position.checked_shl(free).unwrap_or(0), free).into())
}

fn subnets(args: &Arguments) -> Answer {
    let prefix = Prefix::of(args)?;
    let mut unused = Some(0_u128);
    let mut parts = Vec::new();
    for index in args.positions().skip(1) {
        let free = prefix.extended(args.whole(index)?)?;
        let aligned = unused.and_then(|unused| unused.checked_add(ones(free))).map(|offset| offset & !ones(free));
        let offset = aligned.filter(|offset| *offset <= ones(prefix.free) && free < prefix.free);
        let offset = offset.ok_or_else(|| Failure::Argument(index, "not enough remaining address space".to_owned()))?;
        parts.push(prefix.part(offset, free));
        unused = (offset | ones(free)).checked_add(1);
    }
    Ok(list(parts))
}
