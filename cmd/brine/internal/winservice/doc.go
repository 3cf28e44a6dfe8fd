// Package winservice installs, runs and removes the agent as a Windows service.
package winservice
