package browser

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/twinroute/twinroute/internal/testing/clitest"
)

const liveMap, overloaded = "#live-map canvas", "load4"

func TestBrowserShowsTheDemosCongestionAndApprovingEndsIt(t *testing.T) {
	t.Parallel()
	url, printed := serveDemo(t)
	b := openBrowser(t, url)
	b.shows("#figures", `Peak utilisation\s+1\d\d%`)
	b.shows("#waiting", `Plan 1 waits for approval`)
	b.until(pixels(liveMap, overloaded) + ".length > 100")
	// The demo loses 7.0% of its packets, and 6.3% of its bits.
	b.shows("#figures", `counted (6\.[7-9]|7\.[0-3])\d%`)
	b.shows("#accuracy", `Mean delay.*cannot be told\s+chance moves the measurement by up to 0\.\d\d%`)
	b.look("backbone")

	red := valueOf[[2]float64](b, pixels(liveMap, overloaded)+".at(150)")
	b.do(chromedp.MouseClickXY(red[0], red[1]))
	b.shows("#inspector", `Utilisation\s+1\d\d% of .*Queues.*loss \d+\.\d+%.*Largest flows`)
	b.look("link")

	b.press("Flows")
	b.shows("#worst-flows", `→`)
	b.look("flows")
	b.typeInto("#matrices canvas", kb.ArrowDown+kb.ArrowDown+kb.ArrowRight+kb.ArrowRight+kb.ArrowRight+kb.ArrowRight+kb.ArrowRight)
	b.shows("#matrices p", ` → .*: [\d.]+\sms`)
	b.do(chromedp.KeyEvent("\r"))
	b.shows("#inspector", `Paths.*100%\s+\w+ → `)
	b.until(pixels(liveMap, "path") + ".length > 100")
	b.look("paths")
	b.press("Close")
	b.shows("#inspector", "Busiest links")

	b.press("See why")
	b.shows("#changes", `detour, 10\.0\..*no detour.*\w+ › \w+.*Moves [\d.]+\sGbit/s of .*goes from 1\d\d% to \d\d%`)
	b.until(pixels("#pictures > :first-child canvas", overloaded) + ".length > 100")
	b.until("!" + pixels("#pictures > :last-child canvas", overloaded) + ".length")
	b.look("plan")
	b.press("Approve")
	b.atBothWidths("the outcome", func(b browser) {
		b.shows("#decision", `Decision 1 \(plan\): verified.*Approved by local.*forecast at \d\d% and measured at \d\d%`)
	})
	b.press("Map")
	b.shows("#figures", `Peak utilisation\s+\d\d%\s*counted \d\d%.*counted 0%`)
	b.until("!" + pixels(liveMap, overloaded) + ".length")
	// The lab's own count of its packets, which owes nothing to the twin.
	(&clitest.Site{T: t}).Until("no loss", func() bool { return strings.Contains(printed(), "), loss 0.00%") })
	b.until("document.querySelector('#trend path.measured').getAttribute('d').includes('L')")
	b.shows("#trend .legend", `measured\s+\d\d%`)
	b.typeInto("#trend svg", strings.Repeat(kb.ArrowLeft, 60))
	b.shows("#trend .legend", `measured\s+1\d\d%`)
	b.press("Dark")
	b.look("approved-dark")

	b.press("Pause")
	b.shows("#mode", "paused")
	b.press("Plans")
	b.press("Roll back")
	b.press("Go ahead")
	b.shows("#decision", "rolled-back")
	b.press("Map")
	b.until(pixels(liveMap, overloaded) + ".length > 100")
	b.resume()
	b.shows("#waiting", "waits for approval")
	b.press("Reject")
	b.shows("#outcome", "rejected")
}
