package openconfig

import (
	"fmt"
	"strconv"

	"github.com/twinroute/twinroute/internal/device/dialect"

	"github.com/openconfig/gnmi/proto/gnmi"
	"github.com/openconfig/ygot/ygot"
	"github.com/openconfig/ygot/ytypes"

	"github.com/twinroute/twinroute/internal/gnmi/datatree"
	"github.com/twinroute/twinroute/internal/gnmi/modelcodec"
	"github.com/twinroute/twinroute/internal/gnmi/openconfig"
)

// SetRoutes implements Dialect. It replaces routes, because an update never removes a next hop.
func (o OpenConfig) SetRoutes(routes []dialect.Route) (*gnmi.SetRequest, error) {
	request := &gnmi.SetRequest{Prefix: o.Prefix()}
	if o.variant.NoRoutes != "" && len(routes) > 0 {
		return nil, fmt.Errorf("a device of dialect %s takes no static routes: %s", o.variant.Name, o.variant.NoRoutes)
	}
	for _, route := range routes {
		path := o.staticRoutesPath(o.staticProtocol()).Entry("static", "prefix", route.Prefix.String())
		if len(route.NextHops) == 0 {
			request.Delete = append(request.Delete, path.Proto())
			continue
		}
		if !o.variant.Weights && route.Weighted() {
			return nil, dialect.UnevenError(route, o.Traits())
		}
		update, err := validated(path, o.static(route))
		if err != nil {
			return nil, fmt.Errorf("the route to %s is not valid OpenConfig: %w", route.Prefix, err)
		}
		request.Replace = append(request.Replace, update)
	}
	if o.variant.MakeProtocol && len(request.GetReplace()) > 0 {
		// An update leaves the operator's routes in an entry that is there already.
		protocol := &openconfig.NetworkInstance_Protocol{Identifier: openconfig.PolicyTypes_INSTALL_PROTOCOL_TYPE_STATIC, Name: new(o.staticProtocol())}
		update, err := validated(o.instancePath().To("protocols").Entry("protocol", "identifier", "STATIC", "name", o.staticProtocol()), protocol)
		if err != nil {
			return nil, err
		}
		request.Update = append(request.Update, update)
	}
	return request, nil
}

func (o OpenConfig) static(route dialect.Route) *openconfig.NetworkInstance_Protocol_Static {
	static := &openconfig.NetworkInstance_Protocol_Static{Prefix: new(route.Prefix.String()), SetTag: openconfig.UnionUint32(o.RouteTag)}
	// An even split goes without weights, so that it suits a device that takes none.
	weighted := route.Weighted()
	for i, hop := range route.NextHops {
		entry := static.GetOrCreateNextHop(strconv.Itoa(i))
		entry.NextHop = openconfig.UnionString(hop.Address.String())
		if o.variant.DistanceInMetric {
			entry.Metric = new(o.RoutePreference)
		} else {
			entry.Preference = new(o.RoutePreference)
			entry.Recurse = new(false)
		}
		if hop.Interface != "" {
			entry.GetOrCreateInterfaceRef().Interface = new(hop.Interface)
		}
		if weighted {
			entry.WecmpWeight = openconfig.UnionUint64(hop.Weight)
		}
	}
	return static
}

// modelled is a generated struct.
type modelled interface {
	ygot.GoStruct
	ΛValidate(...ygot.ValidationOption) error
}

// validated returns the update that puts a value at a path, if the schema allows the value.
func validated(path datatree.Path, value modelled) (*gnmi.Update, error) {
	body, err := validJSON(value)
	return &gnmi.Update{Path: path.Proto(), Val: &gnmi.TypedValue{Value: &gnmi.TypedValue_JsonIetfVal{JsonIetfVal: body}}}, err
}

func validJSON(value modelled) ([]byte, error) {
	if body, ok := modelcodec.Marshal(value); ok {
		return body, nil
	}
	if err := value.ΛValidate(&ytypes.LeafrefOptions{IgnoreMissingData: true}); err != nil {
		return nil, err
	}
	return ygot.Marshal7951(value, &ygot.RFC7951JSONConfig{AppendModuleName: true})
}
