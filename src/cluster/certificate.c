#include "cluster/certificate.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIO, BIO_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIGNUM, BN_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_PKEY, EVP_PKEY_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(X509, X509_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(X509_EXTENSION, X509_EXTENSION_free)

enum { VALID_DAYS = 20 * 365, SERIAL_BITS = 127 };

static bool extend(X509 *certificate, int id, const char *value)
{
    g_autoptr(X509_EXTENSION) extension = X509V3_EXT_conf_nid(nullptr, nullptr, id, value);
    return extension && X509_add_ext(certificate, extension, -1);
}

/* It is valid from yesterday, for the sake of nodes whose clocks are behind. */
static bool describe(X509 *certificate, Purpose purpose, const char *name)
{
    static const char *const titles[] = {"rota authority", "rota broker", "rota member"};
    g_autoptr(BIGNUM) serial = BN_new();
    g_autofree char *host = g_strconcat("DNS:", name, nullptr);
    return X509_set_version(certificate, X509_VERSION_3) &&
           BN_rand(serial, SERIAL_BITS, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) &&
           BN_to_ASN1_INTEGER(serial, X509_get_serialNumber(certificate)) &&
           X509_time_adj_ex(X509_getm_notBefore(certificate), -1, 0, nullptr) &&
           X509_time_adj_ex(X509_getm_notAfter(certificate), VALID_DAYS, 0, nullptr) &&
           X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_UTF8,
                                      (const unsigned char *)titles[purpose], -1, -1, 0) &&
           (purpose == FOR_AUTHORITY
                ? extend(certificate, NID_basic_constraints, "critical,CA:TRUE,pathlen:0")
                : extend(certificate, NID_subject_alt_name, host) &&
                      extend(certificate, NID_ext_key_usage,
                             purpose == FOR_SERVER ? "serverAuth" : "clientAuth"));
}

static bool sign(X509 *certificate, const KeyPair *authority)
{
    g_autoptr(BIO) issuer_text = BIO_new_mem_buf(authority->certificate, -1);
    g_autoptr(BIO) key_text = BIO_new_mem_buf(authority->key, -1);
    g_autoptr(X509) issuer = PEM_read_bio_X509(issuer_text, nullptr, nullptr, nullptr);
    g_autoptr(EVP_PKEY) key = PEM_read_bio_PrivateKey(key_text, nullptr, nullptr, nullptr);
    return issuer && key && X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) &&
           X509_sign(certificate, key, EVP_sha256());
}

static bool sign_itself(X509 *certificate, EVP_PKEY *key)
{
    return X509_set_issuer_name(certificate, X509_get_subject_name(certificate)) &&
           X509_sign(certificate, key, EVP_sha256());
}

static char *text_in(BIO *memory)
{
    char *text = nullptr;
    long length = BIO_get_mem_data(memory, &text);
    return g_strndup(text, (size_t)length);
}

bool key_pair_issue(KeyPair *pair, const KeyPair *authority, Purpose purpose, const char *name,
                    GError **error)
{
    g_autoptr(EVP_PKEY) key = EVP_EC_gen("P-256");
    g_autoptr(X509) certificate = X509_new();
    g_autoptr(BIO) key_text = BIO_new(BIO_s_mem());
    g_autoptr(BIO) certificate_text = BIO_new(BIO_s_mem());
    if (!key || !X509_set_pubkey(certificate, key) || !describe(certificate, purpose, name) ||
        !(authority ? sign(certificate, authority) : sign_itself(certificate, key)) ||
        !PEM_write_bio_PrivateKey(key_text, key, nullptr, nullptr, 0, nullptr, nullptr) ||
        !PEM_write_bio_X509(certificate_text, certificate))
        return fail(error, ROTA_ERROR_SYSTEM, "cannot make a certificate for %s: %s", name,
                    ERR_error_string(ERR_get_error(), nullptr));
    *pair = (KeyPair){text_in(certificate_text), text_in(key_text)};
    return true;
}

void key_pair_clear(KeyPair *pair)
{
    g_clear_pointer(&pair->certificate, g_free);
    g_clear_pointer(&pair->key, g_free);
}
