package browser

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/twinroute/twinroute/internal/testing/clitest"
	"github.com/twinroute/twinroute/internal/testing/etcdtest"
)

func TestBrowserAnswersWhatIfAndRecoversFromARestart(t *testing.T) {
	s := clitest.StartSite(t)
	s.Environment = append(s.Environment, "TWINROUTE_API_LISTEN="+etcdtest.FreeAddress(t))
	d := s.Start("--mode", "approve")
	d.Await("a plan", clitest.IsWaiting)
	b := openBrowser(t, d.URL)
	b.press("Enter the token")
	b.typeInto("#login-token", "wrong\r")
	b.shows("#login", "That is not the token")
	b.until("!document.querySelector('#figures').innerText")
	b.typeInto("#login-token", strings.TrimSpace(s.Do("page"))+"\r")
	b.shows("#mode", "approve")

	b.atBothWidths("the worst failure is beside the plan", func(b browser) {
		b.visit("#plans")
		// Whichever way is lost, the other has all of A's 1.2 Gbit/s, and the way by C has C's own 0.1 too.
		b.shows("#view-plans .even", `Peak after the worst single failure\s+1[23]\d%\s+if link \S+ fails\s+1[23]\d%\s+if link`)
		b.shows("#changes", `Relieves A-B, which goes from 1\d\d% to \d\d%.*gains: loss`)
	})
	b.press("What if")
	b.typeInto("#ask-name", "A-B\r")
	b.shows("#answer", `If A-B fails.*Now.*Peak utilisation\s+1[12]\d%\s+1[23]\d%\s+1[23]\d%`)
	b.until(pixels("#answer-maps canvas", overloaded) + ".length > 100")
	if s.Sets() > 0 {
		t.Fatal("a what-if reached a device")
	}

	b.press("Map")
	b.press("Approve")
	b.shows("#figures", `Peak utilisation\s+\d\d%.*Detours and routes\s+1`)
	if s.Sets() == 0 {
		t.Error("no device got a Set")
	}
	b.atBothWidths("a what-if from before the approval is worked out again", func(b browser) {
		b.press("What if")
		b.until(`!/Now.*Peak utilisation\s+1\d\d%/s.test(document.querySelector('#answer').innerText)`)
		b.shows("#answer", `Now.*Peak utilisation\s+\d\d%\s+1[23]\d%`)
		b.press("Map")
	})

	d.Stop()
	b.shows("#notices", "has not answered")
	s.Refuses("not running", "page")
	s.Do("withdraw")
	s.Environment = append(s.Environment, "TWINROUTE_API_TOKEN=lasting")
	d = s.Start("--mode", "approve")
	b.shows("#notices", "no longer takes this page’s token")
	b.do(chromedp.Evaluate[chromedp.Void]("location = " + quoted(strings.TrimSpace(s.Do("page")))))
	b.until("location.hash === '#map'")
	b.shows("#figures", `Peak utilisation\s+1\d\d%.*Detours and routes\s+0`)

	// With api.token the link outlasts a restart.
	d.Stop()
	b.shows("#notices", "has not answered")
	s.Start("--mode", "approve")
	b.until("!document.querySelector('#notices').innerText")
	b.press("Pause")
	b.shows("#mode", "paused")
}
