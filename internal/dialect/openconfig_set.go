package dialect

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/openconfig/gnmi/proto/gnmi"
	"github.com/openconfig/ygot/ygot"

	"github.com/twinroute/twinroute/internal/oc"
)

// SetRoutes implements Dialect. It replaces routes, because an update never removes a next hop.
func (o OpenConfig) SetRoutes(routes []Route) (*gnmi.SetRequest, error) {
	request := &gnmi.SetRequest{Prefix: o.Prefix()}
	for _, route := range routes {
		path := o.staticRoutesPath(staticProtocol).Entry("static", "prefix", route.Prefix.String()).Proto()
		if len(route.NextHops) == 0 {
			request.Delete = append(request.Delete, path)
			continue
		}
		body, err := o.staticBody(route)
		if err != nil {
			return nil, fmt.Errorf("the route to %s is not valid OpenConfig: %w", route.Prefix, err)
		}
		value := &gnmi.TypedValue{Value: &gnmi.TypedValue_JsonIetfVal{JsonIetfVal: body}}
		request.Replace = append(request.Replace, &gnmi.Update{Path: path, Val: value})
	}
	return request, nil
}

func (o OpenConfig) staticBody(route Route) ([]byte, error) {
	static := &oc.NetworkInstance_Protocol_Static{Prefix: new(route.Prefix.String()), SetTag: oc.UnionUint32(o.RouteTag)}
	// An even split goes without weights, so that it suits a device that takes none.
	weighted := slices.ContainsFunc(route.NextHops, func(h NextHop) bool { return h.Weight != 1 })
	for i, hop := range route.NextHops {
		entry := static.GetOrCreateNextHop(strconv.Itoa(i))
		entry.NextHop = oc.UnionString(hop.Address.String())
		entry.Preference = new(o.RoutePreference)
		entry.Recurse = new(false)
		if weighted {
			entry.WecmpWeight = oc.UnionUint64(hop.Weight)
		}
	}
	if err := static.ΛValidate(); err != nil {
		return nil, err
	}
	return ygot.Marshal7951(static, &ygot.RFC7951JSONConfig{AppendModuleName: true})
}
