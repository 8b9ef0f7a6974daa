// Package reuse resizes slices in place, for code that must not allocate once warm.
package reuse

import "slices"

// Resized returns a slice of length n that keeps the old one's memory.
func Resized[T any](old []T, n int) []T {
	if cap(old) == 0 {
		// Growing would clear the memory, and so fault in every page on this one core.
		return make([]T, n)
	}
	return slices.Grow(old[:0], n)[:n]
}

// Zeroed is Resized with every element cleared.
func Zeroed[T any](old []T, n int) []T {
	s := Resized(old, n)
	if cap(old) > 0 {
		clear(s)
	}
	return s
}
