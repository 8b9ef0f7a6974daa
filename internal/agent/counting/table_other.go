//go:build !linux

package counting

import (
	"errors"
	"net/netip"
)

var errNeedsLinux = errors.New("counting traffic needs Linux")

// A Table is our nftables table. Only Linux has any.
type Table struct{}

// Open fails on this system.
func Open(Config) (*Table, error) { return nil, errNeedsLinux }

// SetPrefixes fails on this system.
func (*Table) SetPrefixes(prefixes []netip.Prefix) error {
	_, err := canonical(prefixes)
	return errors.Join(errNeedsLinux, err)
}

// Read fails on this system.
func (*Table) Read() ([]Count, error) { return nil, errNeedsLinux }

// Close does nothing on this system.
func (*Table) Close() error { return nil }
