package agent

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/openconfig/gnmi/proto/gnmi"
	"github.com/openconfig/gnmi/proto/gnmi_ext"
)

func TestACommitIsTakenBackButNotPastTheLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBench(t)
		before := b.state()
		commit := routesRequest(t, via("10.9.0.0/24", "10.1.1.9"), via("10.8.0.0/24", "10.1.1.2"))
		commit.Extension = []*gnmi_ext.Extension{{Ext: &gnmi_ext.Extension_Commit{Commit: &gnmi_ext.Commit{Id: "a", Action: &gnmi_ext.Commit_Commit{Commit: new(gnmi_ext.CommitRequest)}}}}}
		must(t, b.set(commit))
		must(t, b.set(new(gnmi.SetRequest)))
		if b.state() == before {
			t.Fatal("the commit changed nothing")
		}
		// The first try at going back fails.
		b.setting.Lock()
		b.memory.failIn = 1
		b.setting.Unlock()
		time.Sleep(11 * time.Minute)
		synctest.Wait()
		equal(t, b.state(), before)

		must(t, b.set(commit))
		b.leaseEnds = time.Now()
		b.expireIfDue()
		time.Sleep(11 * time.Minute)
		synctest.Wait()
		equal(t, b.memory.describe(route.ours), "")
	})
}
