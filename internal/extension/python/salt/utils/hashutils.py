"""Digests."""
import hashlib

from salt.utils.stringutils import to_bytes


def _digest(form):
    return lambda text: hashlib.new(form, to_bytes(text)).hexdigest()


md5_digest, sha1_digest, sha256_digest, sha512_digest = map(_digest, ("md5", "sha1", "sha256", "sha512"))


def get_hash(path, form="sha256", chunk_size=65536):
    digest = hashlib.new(form)
    with open(path, "rb") as file:
        for chunk in iter(lambda: file.read(chunk_size), b""):
            digest.update(chunk)
    return digest.hexdigest()
