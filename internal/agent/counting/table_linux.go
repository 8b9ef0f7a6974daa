package counting

import (
	"errors"
	"fmt"
	"net/netip"
	"sync"

	"github.com/google/nftables"
	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"
)

const (
	tableName      = "twinroute"
	ethernetHeader = 14
	// ownerFlag is NFT_TABLE_F_OWNER (Linux 5.12): only the socket that made the
	// table can change it, and it goes when that socket closes.
	ownerFlag = 2
)

var errClosed = errors.New("the counting table is closed")

// A Table is the nftables table "inet twinroute". It is safe for concurrent use.
type Table struct {
	mu       sync.Mutex
	conn     *nftables.Conn // nil once closed
	table    *nftables.Table
	classes  int
	prefixes []netip.Prefix
	groups   map[groupKey]*group
}

// Open makes the table, which counts nothing until SetPrefixes. It replaces one
// left by an earlier run, and fails if a running process owns it.
func Open(config Config) (*Table, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	var socket *netlink.Conn
	conn, err := nftables.New(nftables.AsLasting(), nftables.WithSockOptions(func(c *netlink.Conn) error {
		socket = c
		return nil
	}))
	if err != nil {
		return nil, fmt.Errorf("reaching nftables: %w", err)
	}
	t := &Table{
		conn:    conn,
		table:   &nftables.Table{Name: tableName, Family: nftables.TableFamilyINet},
		classes: max(len(config.Classes), 1),
		groups:  map[groupKey]*group{},
	}
	if err := t.create(socket); err != nil {
		_ = conn.CloseLasting()
		if errors.Is(err, unix.EPERM) {
			err = fmt.Errorf("%w (this needs CAP_NET_ADMIN, and no other agent in this network namespace)", err)
		}
		return nil, fmt.Errorf("making the nftables table inet %s: %w", tableName, err)
	}
	if err := t.addChains(config); err != nil {
		return nil, errors.Join(fmt.Errorf("adding the counting chains: %w", err), t.Close())
	}
	return t, nil
}

func (t *Table) create(socket *netlink.Conn) error {
	if _, err := t.conn.ListTableOfFamily(tableName, t.table.Family); err == nil {
		t.conn.DelTable(t.table)
		if err := t.conn.Flush(); err != nil {
			return err
		}
	}
	err := createOwned(socket)
	if errors.Is(err, unix.EINVAL) || errors.Is(err, unix.EOPNOTSUPP) {
		t.conn.CreateTable(t.table)
		return t.conn.Flush()
	}
	return err
}

// createOwned writes the batch itself, since the library drops a table's flags.
func createOwned(socket *netlink.Conn) error {
	attributes, err := netlink.MarshalAttributes([]netlink.Attribute{
		{Type: unix.NFTA_TABLE_NAME, Data: []byte(tableName + "\x00")},
		{Type: unix.NFTA_TABLE_FLAGS, Data: []byte{0, 0, 0, ownerFlag}},
	})
	if err != nil {
		return err
	}
	subsystem := []byte{unix.AF_UNSPEC, unix.NFNETLINK_V0, 0, unix.NFNL_SUBSYS_NFTABLES}
	_, err = socket.SendMessages([]netlink.Message{
		{Header: netlink.Header{Type: unix.NFNL_MSG_BATCH_BEGIN, Flags: netlink.Request}, Data: subsystem},
		{
			Header: netlink.Header{
				Type:  unix.NFNL_SUBSYS_NFTABLES<<8 | unix.NFT_MSG_NEWTABLE,
				Flags: netlink.Request | netlink.Acknowledge | netlink.Create | netlink.Excl,
			},
			Data: append([]byte{unix.NFPROTO_INET, unix.NFNETLINK_V0, 0, 0}, attributes...),
		},
		{Header: netlink.Header{Type: unix.NFNL_MSG_BATCH_END, Flags: netlink.Request}, Data: subsystem},
	})
	if err != nil {
		return err
	}
	_, err = socket.Receive()
	return err
}

// SetPrefixes makes these the counted prefixes, at most MaxPrefixes. Those that
// stay keep their counts, and new ones start at zero. If it fails, the old ones
// are still counted.
func (t *Table) SetPrefixes(prefixes []netip.Prefix) error {
	wanted, err := canonical(prefixes)
	if err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.conn == nil {
		return errClosed
	}
	if err := t.converge(wanted); err != nil {
		return fmt.Errorf("changing the counted prefixes: %w", errors.Join(err, t.converge(t.prefixes)))
	}
	t.prefixes = wanted
	return nil
}

// Read returns a Count for every prefix and class, ordered by prefix and then by
// class. It costs one request for each class and prefix length in use.
func (t *Table) Read() ([]Count, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.conn == nil {
		return nil, errClosed
	}
	counts := make([]Count, len(t.prefixes)*t.classes)
	for _, g := range t.groups {
		if err := t.readGroup(g, counts); err != nil {
			return nil, fmt.Errorf("reading the counters of %s: %w", g.set.Name, err)
		}
	}
	return counts, nil
}

// Close removes the table. It may be called twice.
func (t *Table) Close() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.conn == nil {
		return nil
	}
	conn := t.conn
	t.conn = nil
	conn.DelTable(t.table)
	err := conn.Flush()
	if errors.Is(err, unix.ENOENT) {
		err = nil
	}
	return errors.Join(err, conn.CloseLasting())
}
