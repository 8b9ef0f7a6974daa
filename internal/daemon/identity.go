package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/twinroute/twinroute/config"
	"github.com/twinroute/twinroute/internal/daemon/store"
	"github.com/twinroute/twinroute/internal/device/dialect"
	"github.com/twinroute/twinroute/internal/discovery"
	"github.com/twinroute/twinroute/internal/journal"
)

// identityOf says which network a config is about. Without a discovery it goes by the devices that the config names.
func identityOf(c *config.Config, found *discovery.Result) journal.Network {
	var n journal.Network
	for _, path := range []string{c.File, c.Clab} {
		if path != "" {
			absolute, _ := filepath.Abs(path)
			n.Sources = append(n.Sources, absolute)
		}
	}
	if c.ONOS.URL != "" {
		n.Sources = append(n.Sources, c.ONOS.URL)
	}
	add := func(node, address, target string, said dialect.Identity) {
		// Devices behind one proxy or one ONOS differ only in their names there.
		where := strings.TrimSpace(cmp.Or(address, c.ONOS.URL) + " " + target)
		n.Devices = append(n.Devices, journal.Device{Node: node, Address: where, HostName: said.Name, Chassis: said.Chassis})
	}
	if found != nil {
		for _, contact := range found.Contacts {
			add(contact.Node, contact.Access.Address, contact.Access.Target, found.Identities[contact.Node])
		}
		return n
	}
	for _, device := range c.Devices {
		if device.Node != "" && device.Address != "" {
			add(device.Node, device.Address, device.Target, dialect.Identity{})
		}
	}
	return n
}

// recallDevices has discovery expect the devices that a store remembers, and asks them again if one has said something else.
// A store that cannot be read is left to the controller, which then makes only repairs.
func (a *App) recallDevices(ctx context.Context, kept journal.Store) (err error) {
	const patience = 5 * time.Second
	if kept == nil {
		return nil
	}
	reading, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	match, _ := journal.MatchNetwork(reading, journal.Impatient(kept), identityOf(a.config, a.checked))
	recorded := make(map[string]dialect.Identity)
	for _, device := range match.Stored.Devices {
		recorded[device.Node] = dialect.Identity{Name: device.HostName, Chassis: device.Chassis}
	}
	differs := a.discoverer.Expect(recorded)
	if differs {
		a.checked, err = a.Discover(ctx)
		return err
	}
	// The store must not forget a device that has yet to answer.
	a.checked.Identities = a.discoverer.Identities()
	return nil
}

// DiscoverAsRecorded is Discover for a command that must refuse the same devices as a controller would, and writes nothing.
// It goes without a journal that is missing, in use or another network's.
func (a *App) DiscoverAsRecorded(ctx context.Context) (_ *discovery.Result, err error) {
	if a.checked, err = a.Discover(ctx); err != nil {
		return a.checked, err
	}
	j, err := openStore(ctx, a.config, identityOf(a.config, a.checked), store.OpenFileReadOnly)
	if err != nil {
		return a.checked, nil
	}
	defer j.close()
	err = a.recallDevices(ctx, j.store())
	return a.checked, err
}

// checkOwner refuses a store that has another network's journal. One that cannot be read is left to whoever reads it next.
func (j journalStore) checkOwner(ctx context.Context, c *config.Config, n journal.Network) error {
	_, err := journal.MatchNetwork(ctx, j.store(), n)
	if !errors.Is(err, journal.ErrOtherNetwork) {
		return nil
	}
	key := "store.path"
	if replicated(c) {
		key = "store.etcd.prefix"
	}
	return fmt.Errorf("the journal in %s: %w; give each network a %s of its own", j.describe(c), err, key)
}
