package target

import (
	"context"

	"github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// Set implements gNMI.
func (s *Server) Set(ctx context.Context, request *gnmi.SetRequest) (*gnmi.SetResponse, error) {
	if s.Commit == nil {
		return nil, status.Error(codes.Unimplemented, "this target is read-only")
	}
	edits, results, err := s.resolveEdits(request)
	if err != nil {
		return nil, err
	}
	if err := s.Commit(ctx, edits); err != nil {
		return nil, err
	}
	return &gnmi.SetResponse{Prefix: request.GetPrefix(), Response: results, Timestamp: s.latest.Load().time.UnixNano()}, nil
}

// resolveEdits returns the request with whole paths, and the results that its success would have.
func (s *Server) resolveEdits(request *gnmi.SetRequest) (*gnmi.SetRequest, []*gnmi.UpdateResult, error) {
	if len(request.GetUnionReplace()) > 0 || len(request.GetExtension()) > 0 {
		return nil, nil, status.Error(codes.Unimplemented, "this target takes no union_replace and no extensions")
	}
	var results []*gnmi.UpdateResult
	var failure error
	whole := func(path *gnmi.Path, op gnmi.UpdateResult_Operation) *gnmi.Path {
		resolved, err := s.resolve(request.GetPrefix(), path)
		if err == nil && s.isState(resolved) {
			err = status.Errorf(codes.InvalidArgument, "%s is read-only", resolved)
		}
		if failure == nil {
			failure = err
		}
		results = append(results, &gnmi.UpdateResult{Path: path, Op: op})
		return resolved.Proto()
	}
	edits := new(gnmi.SetRequest)
	for _, path := range request.GetDelete() {
		edits.Delete = append(edits.Delete, whole(path, gnmi.UpdateResult_DELETE))
	}
	for _, update := range request.GetReplace() {
		edits.Replace = append(edits.Replace, &gnmi.Update{Path: whole(update.GetPath(), gnmi.UpdateResult_REPLACE), Val: update.GetVal()})
	}
	for _, update := range request.GetUpdate() {
		edits.Update = append(edits.Update, &gnmi.Update{Path: whole(update.GetPath(), gnmi.UpdateResult_UPDATE), Val: update.GetVal()})
	}
	return edits, results, failure
}
