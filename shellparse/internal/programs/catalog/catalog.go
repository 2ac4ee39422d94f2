// Package catalog holds the descriptions of all programs, compiled into Go data so that they cost nothing at start-up.
package catalog

//go:generate go run ../gen
