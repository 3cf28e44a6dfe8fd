package server

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"strings"
	"time"
)

const peerProbeTimeout = 2 * time.Second

// AllPeersJoined reports whether the server has a route to each other server that it knows of.
func (e *Embedded) AllPeersJoined() bool { return e.server.NumRemotes() >= len(e.gate.config.Routes) }

// HasOtherSecret tries a peer's route address, and reports whether either side does not know the secret that the other
// signs with. The server itself only tries again, and tells nobody which address failed, or why.
func (e *Embedded) HasOtherSecret(ctx context.Context, route string) bool {
	ctx, cancel := context.WithTimeout(ctx, peerProbeTimeout)
	defer cancel()

	// What the peer stores does not matter here, since no route comes of it.
	dialer := tls.Dialer{Config: e.gate.tlsConfig()}
	dialer.Config.VerifyConnection = nil
	conn, err := dialer.DialContext(ctx, "tcp", route)
	if err != nil {
		_, unknown := errors.AsType[x509.UnknownAuthorityError](err)
		return unknown
	}
	defer conn.Close()

	// The peer judges this side's certificate last, so its alert answers the first read.
	// Package tls has no type for it.
	_ = conn.SetReadDeadline(time.Now().Add(peerProbeTimeout))
	_, err = conn.Read(make([]byte, 1))
	alert, isAlert := errors.AsType[*net.OpError](err)
	return isAlert && strings.Contains(alert.Err.Error(), "unknown certificate authority")
}
