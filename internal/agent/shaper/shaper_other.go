//go:build !linux

package shaper

import "errors"

var errNeedsLinux = errors.New("shaping a port needs Linux")

// A Shaper owns the queues of one port. Only Linux has any.
type Shaper struct{}

// Install fails on this system.
func Install(Port) (*Shaper, error) { return nil, errNeedsLinux }

// Schedule fails on this system.
func (*Shaper) Schedule([]Service) error { return errNeedsLinux }

// Stats fails on this system.
func (*Shaper) Stats() (Stats, error) { return Stats{}, errNeedsLinux }

// Close does nothing on this system.
func (*Shaper) Close() error { return nil }
