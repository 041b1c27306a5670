//! Certificates in PEM to the configuration of either end of a connection.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::WebPkiClientVerifier;
use rustls::sign::CertifiedKey;
pub use rustls::{ClientConfig, ServerConfig};
use rustls::{DigitallySignedStruct, RootCertStore, SignatureScheme};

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
        /// The version, and the algorithm: an elliptic curve, P-256.
        const HEAD: &[u8] =
            b"\x02\x01\x00\x30\x13\x06\x07\x2a\x86\x48\xce\x3d\x02\x01\x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07";
        let pair = CertifiedKey::from_der(self.certificate.certificates()?, self.key.key()?, &provider());
        pair.map_err(|error| self.unusable(&error))?;
        match self.key.key()? {
            PrivateKeyDer::Pkcs8(key) => Ok(key.secret_pkcs8_der().to_vec()),
            // What `nomad tls ca create` writes. Its length takes one byte, and that of the whole two.
            PrivateKeyDer::Sec1(key) if (104..128).contains(&key.secret_sec1_der().len()) => {
                let (key, length) = (key.secret_sec1_der(), key.secret_sec1_der().len() as u8);
                Ok([&[0x30, 0x81, HEAD.len() as u8 + 2 + length], HEAD, &[0x04, length], key].concat())
            }
            _ => Err(format!("{0} must be in PKCS #8; convert it with `openssl pkey -in {0}`", self.key.name)),
        }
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
    let builder = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
    let builder = builder.map_err(|error| error.to_string())?;
    let builder = if trusts_anyone {
        builder.dangerous().with_custom_certificate_verifier(Arc::new(AnyServer(provider())))
    } else {
        let mut roots = roots(authorities)?;
        if authorities.is_empty() {
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        }
        builder.with_root_certificates(roots)
    };
    let Some(identity) = identity else { return Ok(builder.with_no_client_auth()) };
    let config = builder.with_client_auth_cert(identity.certificate.certificates()?, identity.key.key()?);
    config.map_err(|error| identity.unusable(&error))
}

/// For `NOMAD_SKIP_VERIFY`.
#[derive(Debug)]
struct AnyServer(Arc<CryptoProvider>);

impl ServerCertVerifier for AnyServer {
    fn verify_server_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signed, &self.0.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signed, &self.0.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.signature_verification_algorithms.supported_schemes()
    }
}
