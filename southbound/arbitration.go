package southbound

import (
	"context"
	"errors"

	"github.com/openconfig/gnmi/proto/gnmi"
	"github.com/openconfig/gnmi/proto/gnmi_ext"

	"github.com/twinroute/twinroute/internal/fleet"
	"github.com/twinroute/twinroute/twin"
)

// ElectionID ranks writers under gNMI master arbitration. A device refuses an id below the highest that it has seen.
type ElectionID struct{ High, Low uint64 }

// ErrDeposed says that a device has seen a higher election id, and so belongs to another writer.
var ErrDeposed = errors.New("another controller has taken over")

// TakeOver shows every device the writer's election id, with an empty Set. Without an id it does nothing.
func (w *Writer) TakeOver(ctx context.Context, network *twin.Snapshot) error {
	if w.ElectionID == nil {
		return nil
	}
	f, err := fleet.Bind(network, w.Devices)
	if err != nil {
		return err
	}
	id := &gnmi_ext.MasterArbitration{ElectionId: &gnmi_ext.Uint128{High: w.ElectionID.High, Low: w.ElectionID.Low}}
	return inParallel(f.Members, func(_ int, m *fleet.Member) error {
		ctx, cancel := context.WithTimeout(ctx, w.timeout())
		defer cancel()
		_, err := m.Client().Set(ctx, &gnmi.SetRequest{Prefix: m.Dialect.Prefix(), Extension: []*gnmi_ext.Extension{{Ext: &gnmi_ext.Extension_MasterArbitration{MasterArbitration: id}}}})
		return err
	})
}
