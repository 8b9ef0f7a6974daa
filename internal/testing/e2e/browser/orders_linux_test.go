package browser

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/openconfig/gnmi/proto/gnmi"

	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/daemon/api"
	"github.com/twinroute/twinroute/internal/lab/demo"
	"github.com/twinroute/twinroute/internal/lab/simulated"
	"github.com/twinroute/twinroute/internal/testing/clitest"
	"github.com/twinroute/twinroute/internal/testing/etcdtest"
	"github.com/twinroute/twinroute/internal/testing/labtest"
	"github.com/twinroute/twinroute/twin"
)

const (
	onCallToken, nocToken, grafanaToken = "on-call-0123456789", "noc-0123456789abcdef", "grafana-0123456789"

	operatorsFile = "operators:\n- {name: on-call, token: " + onCallToken + "}\n- {name: noc, token: " + nocToken + "}\n" +
		"- {name: grafana, token: " + grafanaToken + ", read_only: true}\n"
)

// nightShift is a congested square whose controller waits for approval. on-call has the page, and noc a terminal.
type nightShift struct {
	*clitest.Service
	lab   *labtest.Rig
	rate  twin.BitsPerSecond
	valve valve
}

func startNightShift(t *testing.T, environment ...string) *nightShift {
	t.Parallel()
	n := new(nightShift)
	n.lab = clitest.RunningLab(t, labtest.Square(), simulated.Options{
		Fluid: true, Step: 250 * time.Millisecond, Listen: func() net.Listener { return n.valve.listen(t) },
	})
	site := &clitest.Site{T: t, Lab: clitest.LabProcess{Config: filepath.Join(t.TempDir(), "lab.yaml")}}
	clitest.Succeed(t, demo.WriteLabConfig(site.Lab.Config, clitest.Saved(t, "square.yaml", labtest.SquareFile), n.lab.Lab))
	site.Environment = append([]string{
		"TWINROUTE_MODE=approve", "TWINROUTE_INTERVAL=500ms", "TWINROUTE_TELEMETRY_SAMPLE_INTERVAL=250ms", "TWINROUTE_TELEMETRY_STALE_AFTER=3s",
		"TWINROUTE_API_OPERATORS_FILE=" + clitest.Saved(t, "operators.yaml", operatorsFile), "TWINROUTE_API_LISTEN=" + etcdtest.FreeAddress(t),
	}, environment...)
	n.Service = site.Start()
	n.Await("a plan", clitest.IsWaiting)
	return n
}

// restart keeps the address, and with no more variables the journal.
func (n *nightShift) restart(environment ...string) {
	n.Stop()
	n.Environment = append(n.Environment, environment...)
	n.Service = n.Start()
}

func (n *nightShift) noc() *api.Client {
	return api.NewClient(api.Contact{URL: n.URL, Token: nocToken})
}

func (n *nightShift) nocOrders(b browser, verb api.Verb) {
	b.Helper()
	clitest.Must(n.noc().Order(b.Context(), api.Order{Verb: verb}))(b.T)
}

func (n *nightShift) status(b browser) *api.Status {
	return clitest.Must(n.noc().Status(b.Context()))(b.T)
}

func (n *nightShift) waiting() controller.DecisionID {
	return n.Await("a plan", clitest.IsWaiting).Waiting
}

// replacePlan changes the traffic so much that the waiting plan gives way to another.
func (n *nightShift) replacePlan() controller.DecisionID {
	old := n.waiting()
	n.rate = map[bool]twin.BitsPerSecond{false: 1.5e9, true: 1.2e9}[n.rate == 1.5e9]
	flows := labtest.Square().Flows
	flows[0].Rate = n.rate
	n.lab.SetTraffic(flows)
	return n.Await("another plan", func(status api.Status) bool { return status.Waiting > old }).Waiting
}

// afresh loads the page at an address, as a new visitor with the same token would.
func (b browser) afresh(fragment string) {
	b.Helper()
	b.visit(fragment)
	b.reload()
}

func TestBrowserOrders(t *testing.T) {
	n := startNightShift(t, "TWINROUTE_GNMI_TIMEOUT=2m")
	b := openBrowser(t, n.URL+"/#token="+onCallToken)
	b.shows("#who", "Logged in as on-call")
	b.atBothWidths("a pause is no toggle", n.checkPausing)
	b.atBothWidths("a refusal is on screen", n.checkRefusal)
	b.atBothWidths("a replaced plan", n.checkReplacedPlan)
	b.atBothWidths("progress and a pause meanwhile", n.checkProgress)
	b.atBothWidths("a device refuses", n.checkFailedRollout)
	b.atBothWidths("a lost entry", n.checkLostEntry)
	b.atBothWidths("a number that is used again", n.checkNumberUsedAgain)
}

func (n *nightShift) checkPausing(b browser) {
	b.afresh("#map")
	before := n.status(b).LastDecision
	b.doubleClick("#pause")
	b.shows("#outcome", `Paused\.`)
	b.shows("#notices", `Paused by on-call at \d`)
	// The double click is two pauses, and noc's must come after both.
	n.Await("both", func(status api.Status) bool { return status.LastDecision == before+2 })
	n.nocOrders(b, api.Pause)
	b.shows("#notices", "Paused by noc")
	b.press("Pause")
	b.shows("#notices", "Paused by on-call")
	b.look("paused")

	// noc pauses again while on-call reads the question.
	b.press("Resume")
	b.shows("#confirm", "End the pause ordered by on-call")
	n.nocOrders(b, api.Pause)
	b.press("Go ahead")
	b.shows("#outcome", `not resumed.*a later pause, by noc`)
	b.shows("#notices", "Paused by noc")
	for _, d := range clitest.Must(n.noc().History(b.Context(), 4))(b.T) {
		if d.Kind != controller.KindPause || !n.status(b).Paused {
			b.Fatalf("after nothing but pauses: %+v", d)
		}
	}
	b.resume()
}

func (b browser) resume() {
	b.Helper()
	b.press("Resume")
	b.press("Go ahead")
	b.until("!/paused/.test(document.querySelector('#mode').innerText)")
}

func (n *nightShift) checkRefusal(b browser) {
	n.nocOrders(b, api.Pause)
	id := n.waiting()
	b.afresh(fmt.Sprint("#plans?id=", id))
	b.press("Approve")
	b.run("scrollTo(0, document.body.scrollHeight)")
	b.shows("#outcome", fmt.Sprintf(`Plan %d was not approved\.\s+The controller is paused`, id))
	b.onScreen("#outcome .notice")
	b.onScreen("#pause")
	b.look("refused")
	b.press("Dismiss")
	b.resume()
}

func (n *nightShift) checkReplacedPlan(b browser) {
	first := n.waiting()
	b.afresh("#map")
	b.shows("#waiting", fmt.Sprintf("Plan %d waits for approval.*Approve", first))
	n.replacePlan()
	b.shows("#waiting", fmt.Sprintf(`Another plan waits now.*Plan %d no longer waits: expired \(the traffic has changed`, first))
	b.offersNo("Approve")
	b.look("replaced")

	second := n.waiting()
	b.press(fmt.Sprint("Review plan ", second))
	b.shows("#decision", fmt.Sprintf(`Decision %d \(plan\): waiting.*Approve`, second))
	n.replacePlan()
	b.shows("#decision", fmt.Sprintf(`Decision %d \(plan\): expired`, second))
	b.shows("#plan-news", `Plan \d+ waits for approval`)
	b.offersNo("Approve")
	b.reload()
	b.shows("#decision", fmt.Sprintf(`Decision %d \(plan\): expired`, second))
	if n.lab.Network().Detours != nil {
		b.Fatal("a plan was sent")
	}
}

// holdNextSet keeps the answer to A's next Set from the controller until it is released.
func (n *nightShift) holdNextSet(b browser) (release func()) {
	hold := sync.OnceFunc(n.valve.Lock)
	clitest.Succeed(b.T, n.lab.SetFaults("A", simulated.Faults{EachSet: func(*gnmi.SetRequest) simulated.Fate {
		hold()
		return simulated.Fate{}
	}}))
	return sync.OnceFunc(func() {
		hold()
		n.valve.Unlock()
	})
}

func (n *nightShift) checkProgress(b browser) {
	id := n.waiting()
	b.afresh(fmt.Sprint("#plans?id=", id))
	release := n.holdNextSet(b)
	defer release()
	b.press("Approve")
	b.shows("#decision", `being sent.*Approved by on-call at \d.*Sending wave 1 of 1`)
	b.offersNo("Approve")
	b.press("Pause")
	b.shows("#outcome", "Approving plan.*Pausing")
	release()
	b.shows("#mode", "paused")
	b.shows("#decision", `verified.*Sent to 1 device.*It kept its promise\. The peak was forecast at \d\d% and measured at \d\d%`)
	b.shows("#decisions", "approved by on-call")
	b.look("verified")
	b.press("Roll back")
	b.press("Go ahead")
	b.shows("#decision", "rolled-back.*Rolled back by on-call")
	b.resume()
}

func (n *nightShift) checkFailedRollout(b browser) {
	clitest.Succeed(b.T, n.lab.SetFaults("A", simulated.Faults{FailSets: true}))
	b.visit(fmt.Sprint("#plans?id=", n.waiting()))
	b.press("Approve")
	b.shows("#outcome .notice", `Sending it failed.*device "A" refused a Set\.\s+Details\s+Dismiss$`)
	b.shows("#decision", "failed.*Approved by on-call.*not finished")
	clitest.Succeed(b.T, n.lab.SetFaults("A", simulated.Faults{}))
}

func (n *nightShift) checkLostEntry(b browser) {
	id := n.waiting()
	b.afresh("#map")
	b.press("Approve")
	b.shows("#waiting", fmt.Sprintf("Plan %d: verified.*Approved by on-call.*measured at", id))
	b.shows("#figures", `Detours and routes\s+1`)
	b.press("Pause")
	b.shows("#mode", "paused")
	clitest.Succeed(b.T, n.lab.Reboot("A"))
	n.restart()
	b.shows("#figures", `Detours and routes\s+0`)
	b.shows("#notices", `Paused by on-call.*Device "A" no longer holds what was installed`)
	b.press("Dark")
	b.look("lost-entry-dark")
	b.press("Light")
	b.resume()
	b.shows("#figures", `Detours and routes\s+1`)
	n.nocOrders(b, api.Rollback)
}

func (n *nightShift) checkNumberUsedAgain(b browser) {
	newJournal := func() {
		n.restart("TWINROUTE_STORE_PATH=" + filepath.Join(n.TempDir(), "journal.db"))
		if id := n.waiting(); id != 1 {
			b.Fatal("the plan that waits is", id)
		}
	}
	if n.waiting() != 1 {
		newJournal()
	}
	b.afresh("#map")
	b.press("See why")
	b.shows("#decision", "Approve")
	newJournal()
	b.shows("#plan-news", "This is not the plan that you opened")
	b.offersNo("Approve")
	b.press("Map")
	b.shows("#waiting", "Another plan waits now")
	b.offersNo("Approve")
	b.press("Review plan 1")
	b.press("I have read the new plan")
	b.shows("#decision", "Approve")
}

func TestBrowserLoginsAndOutages(t *testing.T) {
	n := startNightShift(t)
	b := openBrowser(t, n.URL)
	b.atBothWidths("logging in", n.checkLogin)
	b.atBothWidths("links", n.checkLinks)
	b.atBothWidths("silent devices", n.checkSilentDevices)

	settings := n.Read(n.Lab.Config) + "routes: {tag: 7}\n"
	clitest.Succeed(t, os.WriteFile(n.Lab.Config, []byte(settings), 0o600))
	n.hangUp()
	b.atBothWidths("a restart is needed", func(b browser) { b.shows("#notices", `needs a restart.*routes\.tag`) })

	n.Stop()
	b.atBothWidths("a silent controller", func(b browser) {
		b.shows("#notices", `has not answered since \d`)
		b.press("Pause")
		b.shows("#outcome", "The controller did not answer")
		b.onScreen("#outcome .notice")
		b.visit("#plans?id=7")
		b.shows("#decision", "The controller did not answer")
		b.until("!/fetch/i.test(document.body.innerText)")
		b.press("Dismiss")
	})
}

func (n *nightShift) hangUp() {
	clitest.Succeed(n.T, clitest.Must(os.FindProcess(n.PID()))(n.T).Signal(syscall.SIGHUP))
}

func (n *nightShift) checkLogin(b browser) {
	b.run("sessionStorage.clear()")
	b.afresh("#plans?id=1")
	b.press("Enter the token")
	b.run("document.querySelector('#login-token').value = " + quoted("“"+grafanaToken+"”"))
	b.press("Continue")
	b.shows("#login", "That is not the token.*quotation marks")
	b.look("login")
	b.typeInto("#login-token", grafanaToken+"\r")
	b.shows("#decision", `Decision 1 \(plan\): waiting`)
	b.shows("#mode", "read-only")
	for _, view := range []string{"Map", "Plans"} {
		b.press(view)
		b.shows("main", "Waiting for approval|waits for approval")
		b.offersNo("Approve", "Reject", "Pause")
	}

	b.press("Log out")
	b.shows("#notices", "needs a token")
	b.visit("#token=“" + onCallToken + "”")
	b.shows("#login", "That is not the token")
	b.do(chromedp.KeyEvent(kb.Escape))
	b.visit("#token=" + onCallToken)
	b.shows("#decision", "Approve")
	b.until("location.hash === '#plans?id=1'")
}

func (n *nightShift) checkLinks(b browser) {
	for _, link := range [][3]string{
		{"#plans?id=999", "#decision", "no decision 999"},
		{"#plans?id=one", "#decision", "“one”, which is not the number"},
		{"#planz", "#notices", "“planz”, which this page does not have"},
		{"#devices?filter=Z", "#devices", "No device’s name has “Z”"},
	} {
		b.visit(link[0])
		b.shows(link[1], link[2])
	}
	b.visit("#devices")
	b.typeInto("#device-filter", "b")
	b.reload()
	b.shows("#devices tbody", `^B\s+streaming\s+switch\s+0\s+0\s+2 of 2\s+\d+%\s*$`)
	b.inView("#devices")
}

func (n *nightShift) checkSilentDevices(b browser) {
	const grey = "getComputedStyle(document.querySelector('#figures')).filter.includes('grayscale')"
	manage := func(how simulated.Management) {
		for _, device := range n.lab.Lab.Devices() {
			clitest.Succeed(b.T, n.lab.SetManagement(device.Node, how))
		}
	}
	b.afresh("#map")
	b.shows("#figures", "Peak")
	manage(simulated.Refusing)
	b.shows("#notices", `^No data since \d\d:\d\d:\d\d\.[^:]{0,150}$`)
	b.until(grey)
	b.look("no-data")
	b.run("document.querySelector('#notices summary').click()")
	cycles := n.status(b).Cycles
	n.Await("another cycle", func(status api.Status) bool { return status.Cycles > cycles })
	b.shows("#notices details", `device "A"`)
	b.press("See which")
	b.shows("#view-devices", "0 of 4 devices streaming")
	b.until("!/rpc|Unavailable/.test(document.querySelector('#devices').innerText)")
	b.look("no-devices")
	manage(simulated.Answering)
	b.until("!document.querySelector('#notices').innerText && !" + grey)
}

func TestBrowserGivesOrdersThroughAFollower(t *testing.T) {
	n := startNightShift(t, "TWINROUTE_STORE_ETCD_ENDPOINTS=http://"+etcdtest.Start(t, "http").Address, "TWINROUTE_STORE_REPLICA=one")
	n.Environment = slices.Concat(n.Environment, []string{"TWINROUTE_STORE_REPLICA=two", "TWINROUTE_API_LISTEN=127.0.0.1:0"})
	b := openBrowser(t, n.Start().URL+"/#token="+onCallToken)
	b.shows("#notices", "stands by. “one” leads")
	b.atBothWidths("pause and resume", func(b browser) {
		b.press("Pause")
		b.shows("#notices", "Paused by on-call")
		if brake := n.status(b).Brake; brake == nil || brake.By != "on-call" {
			b.Fatalf("the leader has %+v", brake)
		}
		b.resume()
	})
	b.press("Plans")
	b.press("Approve")
	b.shows("#decision", "verified.*Approved by on-call")
}
