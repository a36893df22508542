#include "net/certificates.h"

#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <memory>

#include "base/crypto.h"
#include "base/error.h"
#include "platform/files.h"
#include "platform/upkeep.h"

namespace muster::net {
namespace {

template <auto Free>
struct FreeWith {
  void operator()(auto* object) const { Free(object); }
};

using Key = std::unique_ptr<EVP_PKEY, FreeWith<EVP_PKEY_free>>;
using Certificate = std::unique_ptr<X509, FreeWith<X509_free>>;
using Buffer = std::unique_ptr<BIO, FreeWith<BIO_free>>;

constexpr long day_s = 24L * 3600;
constexpr int lifetime_days = 50 * 365;

void check(bool succeeded) {
  if (!succeeded) throw Error("OpenSSL could not make a certificate");
}

struct Identity {
  Key key;
  Certificate certificate;
};

void add_extension(X509* certificate, X509* issuer, int which, const std::string& value) {
  X509V3_CTX context;
  X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
  const std::unique_ptr<X509_EXTENSION, FreeWith<X509_EXTENSION_free>> extension(
      X509V3_EXT_conf_nid(nullptr, &context, which, value.c_str()));
  check(extension && X509_add_ext(certificate, extension.get(), -1) == 1);
}

std::string alternative_name(const std::string& host) {
  const std::unique_ptr<ASN1_OCTET_STRING, FreeWith<ASN1_OCTET_STRING_free>> address(a2i_IPADDRESS(host.c_str()));
  return (address ? "IP:" : "DNS:") + host;
}

/// A server's identity signed by `issuer`, or with none an authority's.
Identity issue(const Identity* issuer, const std::string& host) {
  Identity made{Key(EVP_EC_gen("P-256")), Certificate(X509_new())};
  X509* certificate = made.certificate.get();
  const Identity& signer = issuer != nullptr ? *issuer : made;
  check(made.key && certificate != nullptr);
  X509_set_version(certificate, X509_VERSION_3);
  ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), std::stoull(random_hex(7), nullptr, 16));
  X509_gmtime_adj(X509_getm_notBefore(certificate), -day_s);
  X509_time_adj_ex(X509_getm_notAfter(certificate), lifetime_days, 0, nullptr);
  X509_set_pubkey(certificate, made.key.get());
  const char* name = issuer != nullptr ? "Muster controller" : "Muster authority";
  X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>(name), -1, -1, 0);
  X509_set_issuer_name(certificate, X509_get_subject_name(signer.certificate.get()));
  const auto extend = [&](int which, const std::string& value) {
    add_extension(certificate, signer.certificate.get(), which, value);
  };
  extend(NID_subject_key_identifier, "hash");
  if (issuer == nullptr) {
    extend(NID_basic_constraints, "critical,CA:TRUE");
    extend(NID_key_usage, "critical,keyCertSign");
  } else {
    extend(NID_authority_key_identifier, "keyid");
    extend(NID_ext_key_usage, "serverAuth");
    extend(NID_subject_alt_name, alternative_name(host));
  }
  check(X509_sign(certificate, signer.key.get(), EVP_sha256()) > 0);
  return made;
}

std::string to_pem(const Identity& identity) {
  const Buffer buffer(BIO_new(BIO_s_mem()));
  check(PEM_write_bio_X509(buffer.get(), identity.certificate.get()) == 1 &&
        PEM_write_bio_PrivateKey(buffer.get(), identity.key.get(), nullptr, nullptr, 0, nullptr, nullptr) == 1);
  char* data = nullptr;
  const long size = BIO_get_mem_data(buffer.get(), &data);
  return {data, static_cast<std::size_t>(size)};
}

Identity from_pem(const std::string& pem) {
  const Buffer buffer(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())));
  Identity identity;
  identity.certificate.reset(PEM_read_bio_X509(buffer.get(), nullptr, nullptr, nullptr));
  identity.key.reset(PEM_read_bio_PrivateKey(buffer.get(), nullptr, nullptr, nullptr));
  if (!identity.certificate || !identity.key) {
    throw Error("the controller's certificate authority file is damaged", "restore it from a backup");
  }
  return identity;
}

std::string fingerprint_of(const X509* certificate) {
  std::string der(static_cast<std::size_t>(std::max(i2d_X509(certificate, nullptr), 0)), '\0');
  auto* next = reinterpret_cast<unsigned char*>(der.data());
  i2d_X509(certificate, &next);
  return sha256(der);
}

/// The pin alone decides: neither the host's name nor the clock adds anything to it.
int verify_pinned(X509_STORE_CTX* store, void* fingerprint) {
  STACK_OF(X509)* chain = X509_STORE_CTX_get0_untrusted(store);
  for (int index = 0; index < sk_X509_num(chain); ++index) {
    X509* authority = sk_X509_value(chain, index);
    if (fingerprint_of(authority) == *static_cast<const std::string*>(fingerprint) &&
        X509_verify(X509_STORE_CTX_get0_cert(store), X509_get0_pubkey(authority)) == 1) {
      return 1;
    }
  }
  X509_STORE_CTX_set_error(store, X509_V_ERR_CERT_REJECTED);
  return 0;
}

}  // namespace

Authority::Authority(const fs::path& file) {
  if (!fs::exists(file)) platform::create_private_file(file, to_pem(issue(nullptr, {})));
  platform::make_private(file);
  pem_ = read_file(file);
}

std::string Authority::fingerprint() const { return fingerprint_of(from_pem(pem_).certificate.get()); }

void Authority::equip_server(ssl_ctx_st* context, const std::string& host) const {
  const Identity authority = from_pem(pem_);
  const Identity server = issue(&authority, host);
  check(SSL_CTX_use_certificate(context, server.certificate.get()) == 1 &&
        SSL_CTX_use_PrivateKey(context, server.key.get()) == 1 &&
        SSL_CTX_add1_chain_cert(context, authority.certificate.get()) == 1);
}

void pin_authority(ssl_ctx_st* context, const std::string& fingerprint) {
  SSL_CTX_set_cert_verify_callback(context, verify_pinned, const_cast<std::string*>(&fingerprint));
}

}  // namespace muster::net
