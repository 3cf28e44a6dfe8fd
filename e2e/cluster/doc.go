// Package cluster tests several controllers, external NATS servers, certificates,
// an agent's choice of controller, and backups, on real processes.
package cluster
