#include "load/http/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "base/error.h"

namespace muster::load {

namespace {

int keep_ticket(SSL* ssl, SSL_SESSION* session) {
  *static_cast<TlsTicket*>(SSL_get_app_data(ssl)) = TlsTicket(session, SSL_SESSION_free);
  return 1;
}

/// OpenSSL will not resume a session whose connection it did not see closed in good order.
void free_resumable(SSL* ssl) {
  SSL_set_shutdown(ssl, SSL_SENT_SHUTDOWN);
  SSL_free(ssl);
}

void use_client_certificate(SSL_CTX* context, const TlsFiles& files) {
  const std::string& key = files.key.empty() ? files.certificate : files.key;
  // It would otherwise ask for a passphrase at the terminal.
  SSL_CTX_set_default_passwd_cb(context, [](char*, int, int, void*) { return 0; });
  if (SSL_CTX_use_certificate_chain_file(context, files.certificate.c_str()) != 1)
    throw InputError("cannot read a certificate from " + files.certificate, "name a PEM file");
  if (SSL_CTX_use_PrivateKey_file(context, key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context) != 1) {
    throw InputError("cannot read the key of the client's certificate from " + key,
                     "name a PEM file with no passphrase as client_key");
  }
}

}  // namespace

TlsContext::TlsContext(const TlsFiles& files, bool insecure, HttpVersion version)
    : context_(SSL_CTX_new(TLS_client_method()), SSL_CTX_free) {
  if (!context_) throw Error("cannot set up TLS");
  const std::string& ca_file = files.authorities;
  if (!files.certificate.empty()) use_client_certificate(get(), files);
  SSL_CTX_set_session_cache_mode(get(), SSL_SESS_CACHE_CLIENT | SSL_SESS_CACHE_NO_INTERNAL);
  SSL_CTX_sess_set_new_cb(get(), keep_ticket);
  SSL_CTX_set_verify(get(), insecure ? SSL_VERIFY_NONE : SSL_VERIFY_PEER, nullptr);
  if (ca_file.empty() && !insecure) SSL_CTX_set_default_verify_paths(get());
  if (!ca_file.empty() && SSL_CTX_load_verify_file(get(), ca_file.c_str()) != 1) {
    throw InputError("cannot read a certificate from " + ca_file, "name a PEM file");
  }
  SSL_CTX_set_mode(get(), SSL_MODE_RELEASE_BUFFERS);
  SSL_CTX_set_read_ahead(get(), 1);
  std::string offered = version == HttpVersion::one ? "" : "\x02h2";
  if (version != HttpVersion::two) offered += "\x08http/1.1";
  SSL_CTX_set_alpn_protos(get(), reinterpret_cast<const unsigned char*>(offered.data()), offered.size());
}

/// Lets OpenSSL read and write a session's two buffers in place.
struct TlsSession::Buffers {
  static TlsSession& of(BIO* bio) { return *static_cast<TlsSession*>(BIO_get_data(bio)); }

  static int read(BIO* bio, char* into, std::size_t most, std::size_t* count) {
    std::string_view& incoming = of(bio).incoming_;
    *count = incoming.copy(into, most);
    incoming.remove_prefix(*count);
    BIO_clear_retry_flags(bio);
    if (*count == 0) BIO_set_retry_read(bio);
    return *count > 0 ? 1 : 0;
  }

  static int write(BIO* bio, const char* bytes, std::size_t size, std::size_t* count) {
    of(bio).outgoing_.append(bytes, size);
    *count = size;
    return 1;
  }

  static BIO_METHOD* make_method() {
    BIO_METHOD* method = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "buffers");
    BIO_meth_set_read_ex(method, read);
    BIO_meth_set_write_ex(method, write);
    BIO_meth_set_ctrl(method, [](BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
    return method;
  }
};

TlsSession::TlsSession(const TlsContext& context, const std::string& host, std::string& outgoing, TlsTicket& ticket)
    : ssl_(SSL_new(context.get()), free_resumable), outgoing_(outgoing) {
  static const BIO_METHOD* const method = Buffers::make_method();
  BIO* bio = ssl_ ? BIO_new(method) : nullptr;
  if (bio == nullptr) throw std::bad_alloc();
  BIO_set_data(bio, this);
  SSL_set_bio(ssl_.get(), bio, bio);
  SSL_set_connect_state(ssl_.get());
  SSL_set_app_data(ssl_.get(), &ticket);
  if (ticket) SSL_set_session(ssl_.get(), ticket.get());
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl_.get()), host.c_str()) != 1) {
    SSL_set_tlsext_host_name(ssl_.get(), host.c_str());
    SSL_set1_host(ssl_.get(), host.c_str());
  }
  ERR_clear_error();
}

void TlsSession::offer_only_http1() {
  constexpr std::string_view offered = "\x08http/1.1";
  SSL_set_alpn_protos(ssl_.get(), reinterpret_cast<const unsigned char*>(offered.data()), offered.size());
}

void TlsSession::note_failure(int result) {
  const int error = SSL_get_error(ssl_.get(), result);
  if (error == SSL_ERROR_WANT_READ) return;
  state_ = error == SSL_ERROR_ZERO_RETURN ? State::ended : State::broken;
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  problem_ = std::string("TLS failed: ") + (reason != nullptr ? reason : "the server closed the connection");
  if (ERR_GET_REASON(ERR_peek_error()) == SSL_R_CERTIFICATE_VERIFY_FAILED) {
    problem_ = std::string("the server's certificate was refused: ") +
               X509_verify_cert_error_string(SSL_get_verify_result(ssl_.get())) + " (see --ca-file and --insecure)";
  }
  ERR_clear_error();
}

void TlsSession::shake_hands() {
  const int result = SSL_do_handshake(ssl_.get());
  if (result == 1) {
    state_ = State::open;
  } else {
    note_failure(result);
  }
}

std::string_view TlsSession::read(std::span<char> buffer) {
  if (state_ != State::open || (incoming_.empty() && SSL_has_pending(ssl_.get()) == 0)) return {};
  std::size_t count = 0;
  if (SSL_read_ex(ssl_.get(), buffer.data(), buffer.size(), &count) != 1) note_failure(0);
  return {buffer.data(), count};
}

void TlsSession::write(std::string_view bytes) {
  std::size_t count = 0;
  if (SSL_write_ex(ssl_.get(), bytes.data(), bytes.size(), &count) != 1) note_failure(0);
}

bool TlsSession::chose_http2() const {
  const unsigned char* name = nullptr;
  unsigned size = 0;
  SSL_get0_alpn_selected(ssl_.get(), &name, &size);
  return std::string_view(reinterpret_cast<const char*>(name), size) == "h2";
}

}  // namespace muster::load
