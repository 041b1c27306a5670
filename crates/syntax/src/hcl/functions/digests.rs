//! Hashes, UUIDs and RSA.

use md5::Md5;
use num_bigint::BigUint;
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};
use uuid::{Builder, Uuid};

use super::encodings::{decode_base64, text_from};
use super::{Answer, Arguments, Function};

pub(super) const FUNCTIONS: &[Function] = &[
    ("bcrypt(str, cost...)", bcrypt),
    ("md5(str)", |args| Ok(hex(&Md5::digest(args.text(0)?)).into())),
    ("rsadecrypt(ciphertext, privatekey)", rsa_decrypt),
    ("sha1(str)", |args| Ok(hex(&Sha1::digest(args.text(0)?)).into())),
    ("sha256(str)", |args| Ok(hex(&Sha256::digest(args.text(0)?)).into())),
    ("sha512(str)", |args| Ok(hex(&Sha512::digest(args.text(0)?)).into())),
    ("uuidv4()", random_uuid),
    ("uuidv5(namespace, name)", named_uuid),
];

fn hex(bytes: &[u8]) -> String {
    bytes
        .iter()
        .flat_map(|byte| [byte >> 4, byte & 15])
        .filter_map(|digit| char::from_digit(digit.into(), 16))
        .collect()
}

fn uuid_bytes(seed: &[u8]) -> uuid::Bytes {
    let digest = Sha1::digest(seed);
    std::array::from_fn(|index| digest[index])
}

/// It depends only on how many such calls came before, so that a run repeats.
fn random_uuid(args: &Arguments) -> Answer {
    Ok(Builder::from_random_bytes(uuid_bytes(args.serial.to_string().as_bytes())).into_uuid().to_string().into())
}

fn named_uuid(args: &Arguments) -> Answer {
    let namespace = match args.text(0)?.as_str() {
        "dns" => Uuid::NAMESPACE_DNS,
        "url" => Uuid::NAMESPACE_URL,
        "oid" => Uuid::NAMESPACE_OID,
        "x500" => Uuid::NAMESPACE_X500,
        other => Uuid::try_parse(other).map_err(|_| format!("uuidv5() doesn't support namespace {other}"))?,
    };
    let bytes = uuid_bytes(&[namespace.as_bytes(), args.text(1)?.as_bytes()].concat());
    Ok(Builder::from_sha1_bytes(bytes).into_uuid().to_string().into())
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

/// The modulus and the private exponent, if the key has at most 8,192 bits.
fn private_key(der: &[u8]) -> Option<(&[u8], &[u8])> {
    let key = pkcs1::RsaPrivateKey::try_from(der).ok()?;
    let (modulus, exponent) = (key.modulus.as_bytes(), key.private_exponent.as_bytes());
    let is_usable = modulus.len() <= 1024 && exponent.len() <= modulus.len() && modulus.last()? % 2 == 1;
    is_usable.then_some((modulus, exponent))
}
