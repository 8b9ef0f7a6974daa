package southbound

import (
	"context"
	"fmt"
	"time"

	"github.com/openconfig/gnmi/proto/gnmi"
	"github.com/openconfig/gnmi/proto/gnmi_ext"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/twinroute/twinroute/internal/device/dialect"
	"github.com/twinroute/twinroute/internal/device/fleet"
)

// withCommit gives every commit one id, since a device tells no one the id of what a dead controller left.
func withCommit(m *fleet.Member, set *gnmi.SetRequest, commit *gnmi_ext.Commit) *gnmi.SetRequest {
	commit.Id = fmt.Sprint("twinroute-", m.RouteTag)
	return extended(set, &gnmi_ext.Extension{Ext: &gnmi_ext.Extension_Commit{Commit: commit}})
}

func confirmation(m *fleet.Member) *gnmi.SetRequest {
	return withCommit(m, emptySet(m), &gnmi_ext.Commit{Action: &gnmi_ext.Commit_Confirm{Confirm: new(gnmi_ext.CommitConfirm)}})
}

func cancellation(m *fleet.Member) *gnmi.SetRequest {
	return withCommit(m, emptySet(m), &gnmi_ext.Commit{Action: &gnmi_ext.Commit_Cancel{Cancel: new(gnmi_ext.CommitCancel)}})
}

// setPastOurCommit confirms a commit of ours that is in a Set's way. That changes nothing that the device has shown.
func (w *Writer) setPastOurCommit(ctx context.Context, m *fleet.Member, set *gnmi.SetRequest) error {
	err := w.set(ctx, m, set)
	if status.Code(err) == codes.FailedPrecondition && w.set(ctx, m, confirmation(m)) == nil {
		return w.set(ctx, m, set)
	}
	return err
}

// commit sends a Set that the device takes back unless it is confirmed, or a plain one if the device cannot do that.
func (w *Writer) commit(ctx context.Context, m *fleet.Member, set *gnmi.SetRequest) (pending bool, err error) {
	if w.CommitConfirmed == 0 || w.pendingAt(m.Node).plainOnly {
		return false, w.setPastOurCommit(ctx, m, set)
	}
	begin := &gnmi_ext.Commit_Commit{Commit: &gnmi_ext.CommitRequest{RollbackDuration: durationpb.New(w.CommitConfirmed)}}
	w.updatePending(m.Node, func(d *pendingChanges) { d.rollback = w.latestRollback(time.Now()) })
	if err = w.setPastOurCommit(ctx, m, withCommit(m, set, &gnmi_ext.Commit{Action: begin})); !dialect.Refused(err) {
		return err == nil, err
	}
	// Devices refuse an extension with the same codes as a bad edit.
	err = w.setPastOurCommit(ctx, m, set)
	w.updatePending(m.Node, func(d *pendingChanges) { d.rollback, d.plainOnly = time.Time{}, err == nil })
	return false, err
}

func (w *Writer) latestRollback(sent time.Time) time.Time {
	return w.latestLanding(sent).Add(w.CommitConfirmed)
}

// endCommit confirms or cancels. Unless it fails, the device has no commit of ours pending, though it may have had none before either.
func (w *Writer) endCommit(ctx context.Context, m *fleet.Member, verdict *gnmi.SetRequest) (found bool, err error) {
	err = w.set(ctx, m, verdict)
	if err != nil && status.Code(err) != codes.FailedPrecondition && !dialect.Refused(err) {
		return false, err
	}
	w.updatePending(m.Node, func(d *pendingChanges) { d.rollback = time.Time{} })
	return err == nil, nil
}

// confirmCommit keeps a request that has read back.
func (r *Rollout) confirmCommit(ctx context.Context, request Request) error {
	m := request.member
	call, stop := r.untilCutOff(context.WithoutCancel(ctx), m.ID)
	found, err := r.writer.endCommit(call, m, confirmation(m))
	stop()
	if found || err != nil {
		return blameCutOff(call, err)
	}
	if held, err := r.writer.holds(ctx, request); held || err != nil {
		return err
	}
	return fmt.Errorf("device %q took its change back before it was confirmed", m.Node)
}

// cancelCommit has no error to give: a commit that stays is dealt with before the next Set.
func (r *Rollout) cancelCommit(ctx context.Context, m *fleet.Member, sent outcome) {
	if sent.err != nil {
		// Its table shows the old routes both before the new ones come and after they have gone.
		r.writer.expect(m.Node, lateChange{until: sent.answered.Add(2 * r.writer.installTimeout())})
	}
	_, _ = r.writer.endCommit(ctx, m, cancellation(m))
}

// confirmLeftover stops a device from taking back a commit under a later rollout, which may lean on it.
func (w *Writer) confirmLeftover(ctx context.Context, m *fleet.Member) error {
	if time.Now().After(w.pendingAt(m.Node).rollback) {
		return nil
	}
	if _, err := w.endCommit(ctx, m, confirmation(m)); err != nil {
		return fmt.Errorf("confirming a commit that may have been left pending: %w", err)
	}
	return nil
}
