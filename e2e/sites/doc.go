// Package sites tests meshes that syndics join to one another, on real processes.
package sites
