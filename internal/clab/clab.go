// Package clab reads a containerlab topology. It opens no connection.
package clab

import (
	"errors"

	"github.com/twinroute/twinroute/internal/inventory"
	"github.com/twinroute/twinroute/internal/textfile"
)

// Read reads a topology file, and what containerlab wrote beside it if the lab is deployed.
func Read(path string) (*inventory.Inventory, error) {
	return nil, textfile.Named(path, errors.ErrUnsupported)
}
