package lab

import (
	"context"
	"slices"

	"github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/twinroute/twinroute/internal/datatree"
)

var encodings = []gnmi.Encoding{gnmi.Encoding_JSON, gnmi.Encoding_JSON_IETF, gnmi.Encoding_PROTO}

// Capabilities implements gNMI.
func (d *device) Capabilities(context.Context, *gnmi.CapabilityRequest) (*gnmi.CapabilityResponse, error) {
	response := &gnmi.CapabilityResponse{SupportedEncodings: encodings, GNMIVersion: "0.10.0"}
	for _, model := range []string{"interfaces", "if-ip", "lldp", "qos", "network-instance", "local-routing", "policy-forwarding", "aft"} {
		response.SupportedModels = append(response.SupportedModels, &gnmi.ModelData{Name: "openconfig-" + model, Organization: "OpenConfig working group"})
	}
	return response, nil
}

// Get implements gNMI. It answers leaf by leaf.
func (d *device) Get(_ context.Context, request *gnmi.GetRequest) (*gnmi.GetResponse, error) {
	if err := checkEncoding(request.GetEncoding()); err != nil {
		return nil, err
	}
	now := d.latest.Load()
	response := new(gnmi.GetResponse)
	for _, path := range request.GetPath() {
		pattern, err := resolve(request.GetPrefix(), path)
		if err != nil {
			return nil, err
		}
		notification := &gnmi.Notification{Timestamp: now.time.UnixNano(), Prefix: echo(request.GetPrefix(), nil)}
		for _, c := range selectData(now.data(), pattern) {
			if request.GetType() != gnmi.GetRequest_ALL && isState(c.path) == (request.GetType() == gnmi.GetRequest_CONFIG) {
				continue
			}
			for _, l := range c.leaves {
				notification.Update = append(notification.Update, &gnmi.Update{Path: c.path.To(l.name).Proto(), Val: l.encode(request.GetEncoding())})
			}
		}
		if len(notification.Update) == 0 {
			return nil, status.Errorf(codes.NotFound, "nothing at %s", pattern)
		}
		response.Notification = append(response.Notification, notification)
	}
	return response, nil
}

func checkEncoding(encoding gnmi.Encoding) error {
	if !slices.Contains(encodings, encoding) {
		return status.Errorf(codes.Unimplemented, "encoding %s is not one of %v", encoding, encodings)
	}
	return nil
}

func isState(path datatree.Path) bool {
	return slices.ContainsFunc(path, func(e *gnmi.PathElem) bool { return e.GetName() == "state" })
}

// resolve joins a request's prefix and path, and refuses what the models do not have.
func resolve(prefix, path *gnmi.Path) (datatree.Path, error) {
	var joined datatree.Path
	for _, part := range []*gnmi.Path{prefix, path} {
		if origin := part.GetOrigin(); origin != "" && origin != "openconfig" {
			return nil, status.Errorf(codes.Unimplemented, "origin %q: only openconfig is served", origin)
		}
		for _, elem := range part.GetElem() {
			joined = append(joined, &gnmi.PathElem{Name: datatree.Unqualified(elem.GetName()), Key: elem.GetKey()})
		}
	}
	// The schema has no AFTs, and cannot follow a wildcard.
	known := joined
	if i := slices.IndexFunc(joined, func(e *gnmi.PathElem) bool { return e.GetName() == "*" || e.GetName() == "afts" }); i >= 0 {
		known = joined[:i]
	}
	if schemaAt(known) == nil {
		return nil, status.Errorf(codes.Unimplemented, "%s is not in this device's models", joined)
	}
	return joined, nil
}

// echo makes a reply's prefix, which repeats the request's target and origin.
func echo(prefix *gnmi.Path, path datatree.Path) *gnmi.Path {
	return &gnmi.Path{Origin: prefix.GetOrigin(), Target: prefix.GetTarget(), Elem: path}
}
