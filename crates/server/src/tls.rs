//! Certificates in PEM to the configuration of either end of a connection.

use std::sync::Arc;

use pkcs8::der::Encode;
use pkcs8::{AlgorithmIdentifierRef, ObjectIdentifier, PrivateKeyInfo};
use rustls::RootCertStore;
pub use rustls::ServerConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::sign::CertifiedKey;
pub use ureq::tls::TlsConfig as ClientConfig;
use ureq::tls::{Certificate, ClientCert, PrivateKey, RootCerts};

const ELLIPTIC_CURVE: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.10045.2.1");
const P256: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.10045.3.1.7");

/// A file's text, and its name for messages.
pub struct Pem {
    pub name: String,
    pub text: Vec<u8>,
}

impl Pem {
    fn certificates(&self) -> Result<Vec<CertificateDer<'static>>, String> {
        let all: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(&self.text).collect();
        all.ok().filter(|all| !all.is_empty()).ok_or_else(|| format!("{} holds no certificate in PEM", self.name))
    }

    fn key(&self) -> Result<PrivateKeyDer<'static>, String> {
        PrivateKeyDer::from_pem_slice(&self.text).map_err(|_| format!("{} holds no private key in PEM", self.name))
    }
}

/// A certificate and its key.
pub struct Identity {
    pub certificate: Pem,
    pub key: Pem,
}

impl Identity {
    /// The key in the one form that signing takes, once it is known to be the certificate's.
    pub fn key_as_pkcs8(&self) -> Result<Vec<u8>, String> {
        self.check()?;
        match self.key.key()? {
            PrivateKeyDer::Pkcs8(key) => Ok(key.secret_pkcs8_der().to_vec()),
            // What `nomad tls ca create` writes. Only a key on P-256 has such a length.
            PrivateKeyDer::Sec1(key) if (104..128).contains(&key.secret_sec1_der().len()) => {
                let algorithm = AlgorithmIdentifierRef { oid: ELLIPTIC_CURVE, parameters: Some((&P256).into()) };
                PrivateKeyInfo::new(algorithm, key.secret_sec1_der()).to_der().map_err(|error| error.to_string())
            }
            _ => Err(format!("{0} must be in PKCS #8; convert it with `openssl pkey -in {0}`", self.key.name)),
        }
    }

    /// The key must be the certificate's.
    fn check(&self) -> Result<(), String> {
        let pair = CertifiedKey::from_der(self.certificate.certificates()?, self.key.key()?, &provider());
        pair.map(drop).map_err(|error| self.unusable(&error))
    }

    fn unusable(&self, cause: &rustls::Error) -> String {
        format!("{} cannot be used with the key {}: {cause}", self.certificate.name, self.key.name)
    }
}

#[allow(deprecated, reason = "ring has no post-quantum key exchange, and needs no more than a C compiler to build")]
fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

fn roots(authorities: &[Pem]) -> Result<RootCertStore, String> {
    let mut roots = RootCertStore::empty();
    for authority in authorities {
        for certificate in authority.certificates()? {
            roots.add(certificate).map_err(|error| format!("{}: {error}", authority.name))?;
        }
    }
    Ok(roots)
}

/// With an `authority`, clients must show a certificate that it has signed.
pub fn server(identity: &Identity, authority: Option<Pem>, needs_tls13: bool) -> Result<ServerConfig, String> {
    let verifier = match authority {
        Some(authority) => WebPkiClientVerifier::builder_with_provider(roots(&[authority])?.into(), provider()).build(),
        None => Ok(WebPkiClientVerifier::no_client_auth()),
    };
    let versions = if needs_tls13 { &[&rustls::version::TLS13] } else { rustls::ALL_VERSIONS };
    ServerConfig::builder_with_provider(provider())
        .with_protocol_versions(versions)
        .map_err(|error| error.to_string())?
        .with_client_cert_verifier(verifier.map_err(|error| error.to_string())?)
        .with_single_cert(identity.certificate.certificates()?, identity.key.key()?)
        .map_err(|error| identity.unusable(&error))
}

/// Without `authorities`, those of the system are trusted.
pub fn client(authorities: &[Pem], identity: Option<&Identity>, trusts_anyone: bool) -> Result<ClientConfig, String> {
    let convert =
        |all: &[CertificateDer]| -> Vec<_> { all.iter().map(|der| Certificate::from_der(der).to_owned()).collect() };
    // ureq would pass over a certificate that it cannot use.
    roots(authorities)?;
    let mut trusted = Vec::new();
    for authority in authorities {
        trusted.extend(authority.certificates()?);
    }
    if authorities.is_empty() && !trusts_anyone {
        trusted = rustls_native_certs::load_native_certs().certs;
    }
    let mut own = None;
    if let Some(identity) = identity {
        identity.check()?;
        let key =
            PrivateKey::from_pem(&identity.key.text).map_err(|error| format!("{}: {error}", identity.key.name))?;
        own = Some(ClientCert::new_with_certs(&convert(&identity.certificate.certificates()?), key));
    }
    Ok(ClientConfig::builder()
        .unversioned_rustls_crypto_provider(provider())
        .root_certs(RootCerts::new_with_certs(&convert(&trusted)))
        .client_cert(own)
        .disable_verification(trusts_anyone)
        .build())
}
