//! Hashes, UUIDs and RSA.

use md5::Md5;
use num_bigint::BigUint;
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};

use super::encodings::{decode_base64, text_from};
use super::{Answer, Arguments, Function};

pub(super) const FUNCTIONS: &[Function] = &[
    ("bcrypt(str, cost...)", bcrypt),
    ("md5(str)", |args| Ok(hex(&Md5::digest(args.text(0)?)).into())),
    ("rsadecrypt(ciphertext, privatekey)", rsa_decrypt),
    ("sha1(str)", |args| Ok(hex(&Sha1::digest(args.text(0)?)).into())),
    ("sha256(str)", |args| Ok(hex(&Sha256::digest(args.text(0)?)).into())),
    ("sha512(str)", |args| Ok(hex(&Sha512::digest(args.text(0)?)).into())),
    ("uuidv4()", |args| Ok(uuid(&Sha1::digest(args.serial.to_string()), 4).into())),
    ("uuidv5(namespace, name)", named_uuid),
];

fn hex(bytes: &[u8]) -> String {
    bytes
        .iter()
        .flat_map(|byte| [byte >> 4, byte & 15])
        .filter_map(|digit| char::from_digit(digit.into(), 16))
        .collect()
}

fn uuid(digest: &[u8], version: u8) -> String {
    let mut bytes = digest[..16].to_vec();
    bytes[6] = bytes[6] & 0x0f | version << 4;
    bytes[8] = bytes[8] & 0x3f | 0x80;
    [0..4, 4..6, 6..8, 8..10, 10..16].map(|group| hex(&bytes[group])).join("-")
}

fn named_uuid(args: &Arguments) -> Answer {
    let namespace = args.text(0)?;
    let digits = match namespace.as_str() {
        "dns" => "6ba7b8109dad11d180b400c04fd430c8",
        "url" => "6ba7b8119dad11d180b400c04fd430c8",
        "oid" => "6ba7b8129dad11d180b400c04fd430c8",
        "x500" => "6ba7b8149dad11d180b400c04fd430c8",
        other => &other.replace('-', ""),
    };
    let id = u128::from_str_radix(digits, 16).ok().filter(|_| digits.len() == 32);
    let id = id.ok_or_else(|| format!("uuidv5() doesn't support namespace {namespace}"))?;
    Ok(uuid(&Sha1::digest([&id.to_be_bytes(), args.text(1)?.as_bytes()].concat()), 5).into())
}

/// The real hash has a random salt, so nothing can depend on its value. This has only its shape, and draws a warning.
fn bcrypt(args: &Arguments) -> Answer {
    let cost = if args.values.len() > 1 { args.whole(1)? } else { 10 };
    Ok(format!("$2a${cost:02}${}", &hex(&Sha256::digest(args.text(0)?))[..53]).into())
}

/// PKCS #1 v1.5, with a key in the `RSA PRIVATE KEY` form.
fn rsa_decrypt(args: &Arguments) -> Answer {
    let pem = args.text(1)?;
    let der = decode_base64(&pem.lines().map(str::trim).filter(|line| !line.starts_with('-')).collect::<String>())?;
    let (modulus, exponent) = private_key(&der).ok_or("failed to parse the private key")?;
    let ciphertext = decode_base64(&args.text(0)?)?;
    if ciphertext.len() > modulus.len() {
        return Err("decryption error".into());
    }
    args.extra_work.set((modulus.len() as u64).pow(3) / 256);
    let [base, exponent, modulus] = [&ciphertext, exponent, modulus].map(BigUint::from_bytes_be);
    let padded = base.modpow(&exponent, &modulus).to_bytes_be();
    let start = padded.iter().position(|byte| *byte == 0).filter(|start| padded[0] == 2 && *start > 8);
    text_from(padded[start.ok_or("decryption error")? + 1..].to_vec())
}

/// The modulus and the private exponent: the second and fourth integers of the key's DER sequence.
fn private_key(der: &[u8]) -> Option<(&[u8], &[u8])> {
    fn element(der: &[u8]) -> Option<(&[u8], &[u8])> {
        match *der {
            [_, length @ ..=0x7f, ref rest @ ..] | [_, 0x81, length, ref rest @ ..] => {
                rest.split_at_checked(length.into())
            }
            [_, 0x82, high, low, ref rest @ ..] => rest.split_at_checked(u16::from_be_bytes([high, low]).into()),
            _ => None,
        }
    }
    let (_version, rest) = element(element(der)?.0)?;
    let (modulus, rest) = element(rest)?;
    let (exponent, _) = element(element(rest)?.1)?;
    let is_usable = modulus.len() <= 1025 && exponent.len() <= modulus.len() && modulus.last()? % 2 == 1;
    is_usable.then_some((modulus, exponent))
}
