// SPDX-License-Identifier: GPL-2.0
#include "trace/anonymize/pseudonym.h"

#include <stdio.h>
#include <stdlib.h>

#include "util/message.h"

#ifdef HAVE_SODIUM
#include <sodium.h>

#define KEY_FILE_MAX 65536
#define KEY_FILE_ADVISED 16
#define MAKE_A_KEY "make one with 'head -c 32 /dev/urandom >FILE'"

static int read_key(struct pseudonym_key *key, const char *path)
{
	unsigned char secret[KEY_FILE_MAX + 1];
	FILE *file = fopen(path, "re");
	size_t length = file ? fread(secret, 1, sizeof(secret), file) : 0;
	int error = 0;

	if (!file || ferror(file))
		error = fail(errno, "cannot read the key file %s: %m; " MAKE_A_KEY, path);
	else if (!length || length > KEY_FILE_MAX)
		error = fail(EINVAL, "the key file %s is %s; " MAKE_A_KEY, path,
			     length ? "over 64 KiB" : "empty");
	else
		crypto_generichash(key->bytes, sizeof(key->bytes), secret, length, NULL, 0);
	if (!error && length < KEY_FILE_ADVISED)
		warning("the key in %s is short enough to guess, and so are the names; " MAKE_A_KEY,
			path);
	sodium_memzero(secret, length);
	if (file)
		fclose(file);
	return error;
}

int pseudonym_key_load(struct pseudonym_key *key, const char *path)
{
	if (sodium_init() < 0)
		return fail(EIO, "libsodium cannot start; check that getrandom() is allowed here");
	if (path)
		return read_key(key, path);
	randombytes_buf(key->bytes, sizeof(key->bytes));
	return 0;
}

void pseudonym(const struct pseudonym_key *key, const char *name, size_t length, char *out)
{
	static const char alphabet[] = "abcdefghijklmnopqrstuvwxyz234567";
	unsigned char hash[crypto_generichash_BYTES_MIN];

	crypto_generichash(hash, sizeof(hash), (const unsigned char *)name, length, key->bytes,
			   sizeof(key->bytes));
	for (int i = 0; length && i < PSEUDONYM_LENGTH; i++)
		*out++ = alphabet[hash[i] % 32];
	*out = '\0';
}

#else

int pseudonym_key_load(struct pseudonym_key *key, const char *path)
{
	return fail(ENOTSUP, "this build cannot anonymize; install libsodium-dev, and build again");
}

/* Nobody can have a key, and writing anything here might leak a name. */
void pseudonym(const struct pseudonym_key *key, const char *name, size_t length, char *out)
{
	abort();
}

#endif
