// Package links tests agents and commands behind slow, shared and broken lines.
package links
