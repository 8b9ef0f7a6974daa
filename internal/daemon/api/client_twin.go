package api

import (
	"context"
	"encoding/json"
	"net/url"

	"github.com/twinroute/twinroute/internal/daemon/view"
	"github.com/twinroute/twinroute/twin"
)

// TwinSnapshot returns the network as the controller last saw it.
func (c *Client) TwinSnapshot(ctx context.Context) (*twin.Snapshot, error) {
	text, err := get[json.RawMessage](ctx, c, "/twin/snapshot", writeTimeout)
	if err != nil {
		return nil, err
	}
	return twin.DecodeObserved("snapshot.json", *text)
}

// TwinAt returns that network with the traffic of a time to come, and a sentence on what was assumed.
func (c *Client) TwinAt(ctx context.Context, at string) (_ *twin.Snapshot, assumed string, _ error) {
	coming, err := get[view.Coming](ctx, c, "/twin/coming?at="+url.QueryEscape(at), actionTimeout)
	if err != nil {
		return nil, "", err
	}
	s, err := twin.DecodeObserved("snapshot.json", coming.Snapshot)
	return s, coming.Assumed, err
}
