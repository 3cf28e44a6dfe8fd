// Package winacl does with Windows access lists what owners and modes do
// elsewhere. On other systems it leaves that work to them. It is safe for concurrent use.
package winacl
