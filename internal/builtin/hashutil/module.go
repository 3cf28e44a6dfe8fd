// Package hashutil computes digests and base64.
package hashutil

import (
	"github.com/brinemesh/brine/internal/function"
	"github.com/brinemesh/brine/internal/sls/module"
)

// Module declares the hashutil module.
var Module = module.Module{Name: "hashutil", OnProxy: true, Functions: functions}

var functions = []function.Function{
	{
		Name: "hashutil.digest", Run: function.With(digest), ReadOnly: true, Where: function.InAgent,
		Doc: "Return a digest of a text.",
	},
	{
		Name: "hashutil.md5_digest", Run: digestWith("md5"), ReadOnly: true, Where: function.InAgent,
		Doc: "Return the MD5 of a text.",
	},
	{
		Name: "hashutil.sha256_digest", Run: digestWith("sha256"), ReadOnly: true, Where: function.InAgent,
		Doc: "Return the SHA-256 of a text.",
	},
	{
		Name: "hashutil.sha512_digest", Run: digestWith("sha512"), ReadOnly: true, Where: function.InAgent,
		Doc: "Return the SHA-512 of a text.",
	},
	{Name: "hashutil.digest_file", Run: function.With(digestFile), ReadOnly: true, Doc: "Return a digest of a file."},

	{
		Name: "hashutil.base64_b64encode", Run: function.With(encode), ReadOnly: true, Where: function.InAgent,
		Doc: "Return a text as base64, on one line.",
	},
	{
		Name: "hashutil.base64_encodestring", Run: function.With(encodeLines), ReadOnly: true, Where: function.InAgent,
		Doc: "Return a text as lines of base64.",
	},
	{
		Name: "hashutil.base64_encodefile", Run: function.With(encodeFile), ReadOnly: true,
		Doc: "Return a file as lines of base64.",
	},
	{
		Name: "hashutil.base64_b64decode", Run: function.With(decode), ReadOnly: true, Where: function.InAgent,
		Doc: "Decode base64.",
	},
	{
		Name: "hashutil.base64_decodestring", Run: function.With(decode), ReadOnly: true, Where: function.InAgent,
		Doc: "Decode lines of base64.",
	},
	{Name: "hashutil.base64_decodefile", Run: function.With(decodeFile), Doc: "Decode base64 into a file."},

	{
		Name: "hashutil.hmac_compute", Run: function.With(hmacCompute), ReadOnly: true, Where: function.InAgent,
		Doc: "Return the HMAC-SHA256 of a text, in hexadecimal.",
	},
	{
		Name: "hashutil.hmac_signature", Run: function.With(hmacSignature), ReadOnly: true, Where: function.InAgent,
		Doc: "Check an HMAC-SHA256 that is given in base64.",
	},
	{
		Name: "hashutil.github_signature", Run: function.With(githubSignature), ReadOnly: true, Where: function.InAgent,
		Doc: "Check a signature such as sha1=HEX.",
	},
}
