//go:build linux

package service

import (
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/openconfig/gnmi/proto/gnmi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/twinroute/twinroute/internal/analysis/trend"
	"github.com/twinroute/twinroute/internal/daemon/store"
	"github.com/twinroute/twinroute/internal/journal"
	"github.com/twinroute/twinroute/internal/testing/clitest"
	"github.com/twinroute/twinroute/internal/testing/etcdtest"
)

const replicaLease = 5 * time.Second

// replicaPair is two controllers on a real etcd, of which a leads.
type replicaPair struct {
	*ordeal
	etcd *store.Etcd
	a, b *controllerProcess
}

func startReplicaPair(t *testing.T) replicaPair {
	endpoint := "http://" + etcdtest.Start(t, "http").Address
	p := replicaPair{ordeal: startOrdeal(t), etcd: clitest.Must(store.OpenEtcd(store.EtcdConfig{Endpoints: []string{endpoint}}))(t)}
	t.Cleanup(func() { _ = p.etcd.Close() })
	replica := func(name string) *controllerProcess {
		return p.run("TWINROUTE_STORE_REPLICA="+name, "TWINROUTE_STORE_ETCD_ENDPOINTS="+endpoint, "TWINROUTE_STORE_ETCD_LEASE="+replicaLease.String())
	}
	p.a = replica("a")
	p.a.untilItSays("leading")
	p.b = replica("b")
	p.b.untilItSays("standing by")
	return p
}

// awaitHandover counts only the time for which a was still seen to lead, so that a slow test cannot fail it.
func (p replicaPair) awaitHandover(struck time.Time) {
	t := p.t
	t.Helper()
	var lingered time.Duration
	p.b.until("the handover", func() bool {
		asked := time.Since(struck)
		leader := clitest.Must(p.etcd.Leader(t.Context()))(t)
		if leader == "a" {
			lingered = asked
		}
		return leader == "b"
	})
	p.b.untilItSays("leading")
	if t.Logf("b led after %v, on a lease of %v", time.Since(struck).Round(time.Millisecond), replicaLease); lingered > replicaLease {
		t.Errorf("a still led after %v", lingered)
	}
}

func (p replicaPair) auditEtcd() *journal.State { return p.audit(p.etcd) }

func TestAKilledLeaderIsSucceededWithinTheLease(t *testing.T) {
	t.Parallel()
	p := startReplicaPair(t)
	if p.stirUntilAChange(p.a); p.b.cycles() > 0 {
		t.Error("b ran cycles while a led")
	}
	p.killInARollout(p.a)
	p.awaitHandover(time.Now())
	p.stirUntilAChange(p.b)
	p.finish(p.b, p.auditEtcd)
	if leader := clitest.Must(p.etcd.Leader(t.Context()))(t); leader != "" {
		t.Errorf("%s has stopped, and did not resign", leader)
	}
	if _, err := trend.Decode(clitest.Must(journal.Journal{Store: p.etcd}.TrafficHistory(t.Context()))(t)); err != nil {
		t.Errorf("the next leader would find no history: %v", err)
	}
}

func termOf(set *gnmi.SetRequest) (term uint64) {
	for _, extension := range set.GetExtension() {
		term = max(term, extension.GetMasterArbitration().GetElectionId().GetHigh())
	}
	return term
}

func TestAFrozenLeaderIsSucceededAndItsLateSetRefused(t *testing.T) {
	t.Parallel()
	p := startReplicaPair(t)
	// The leader freezes with a Set on its way, which arrives only once its successor has changed something.
	var oldTerm atomic.Uint64
	var succeeded atomic.Bool
	frozen, late, release := make(chan time.Time, 1), make(chan error, 1), make(chan struct{})
	p.onChange.Store(new(func(set *gnmi.SetRequest, forward func() error) error {
		if oldTerm.CompareAndSwap(0, termOf(set)) && termOf(set) != 0 {
			p.a.signal(syscall.SIGSTOP)
			frozen <- time.Now()
			select {
			case <-release:
			case <-t.Context().Done():
			}
			err := forward()
			late <- err
			return err
		}
		deposed, err := succeeded.Load(), forward()
		if err == nil && termOf(set) > oldTerm.Load() {
			succeeded.Store(true)
		} else if err == nil && deposed {
			t.Errorf("a Set of term %d was accepted after a later term's", termOf(set))
		}
		return err
	}))
	p.stirUntil(p.a, "a Set with an election id", func() bool { return len(frozen) > 0 })
	p.awaitHandover(<-frozen)
	p.stirUntil(p.b, "the successor's Set", succeeded.Load)
	close(release)
	if err := <-late; status.Code(err) != codes.PermissionDenied {
		t.Errorf("the late Set was answered with %v", err)
	}

	p.a.signal(syscall.SIGCONT)
	p.a.untilItSays("no longer leading")
	p.a.untilItSays("leader=b")
	// A leader that is stopped in good order hands back.
	p.b.signal(syscall.SIGTERM)
	p.a.until("its second term", func() bool { return strings.Count(p.a.log(), "msg=leading") == 2 })
	p.stirUntilAChange(p.a)
	p.finish(p.a, p.auditEtcd)
}
