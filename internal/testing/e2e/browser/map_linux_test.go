package browser

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/twinroute/twinroute/controller"
	"github.com/twinroute/twinroute/internal/daemon/view"
	"github.com/twinroute/twinroute/internal/importer"
	"github.com/twinroute/twinroute/internal/lab/demo"
	"github.com/twinroute/twinroute/internal/testing/clitest"
	"github.com/twinroute/twinroute/twin"
)

const testdata = "internal/testing/e2e/browser/testdata/"

// The checks share one browser. Each shows the network that it needs.
func TestBrowserMap(t *testing.T) {
	t.Parallel()
	s := serveStage(t)
	night := networkIn(t, testdata+"night.yaml")
	s.show(night)
	s.decide(night)
	b := openBrowser(t, s.link)
	b.shows("#inspector", "Busiest links")
	b.look("night")
	b.atBothWidths("links down and links full", listsDownAndFullLinks)
	b.atBothWidths("search", findsTheNameThatWasTyped)
	b.atBothWidths("detours", drawsDetoursByClass)
	b.atBothWidths("a plan's paths", drawsAPlansPaths)
	b.atBothWidths("bundles, risks and maintenance", showsBundlesRisksAndMaintenance)
	b.atBothWidths("worst flows", listsFlowsOffTargetFirst)
	b.atBothWidths("right to left", keepsArrowsTheRightWayRound)
	b.atBothWidths("addresses", keepsChoicesInTheAddress)
	b.atBothWidths("handover", s.showsAHandover)
	s.takesAClickThatOutlastsACycle(b, night)
	s.showsAFailedCycleUntilTheNext(b)

	s.show(longNames(t))
	b.atBothWidths("long names", keepsLongNamesReadable)
	givesNoTwoNamesOneLabel(b)
	s.show(clitest.Must(demo.Backbone())(t))
	b.atBothWidths("load labels", keepsLoadLabelsOffOtherLinks)
	s.showTrend(t, 0.0001)
	b.atBothWidths("trend", saysHowRightForecastsWere)
	s.showTrend(t, 0.0039)
	b.shows("#accuracy", `Mean delay.*cannot be told\s+chance moves the measurement by up to 20.0%`)
}

func listsDownAndFullLinks(b browser) {
	b.visit("#map")
	b.shows("#inspector", `Busiest links.*R1-R10\s+353%.*12 links down.*dark-1\s+down.*8 more are not listed`)
	b.press("Show all 12")
	b.shows("#inspector", `353%.*6-dark\s+down\s+Show fewer`)
}

func findsTheNameThatWasTyped(b browser) {
	b.typeInto("#find-name", "r1\r")
	b.shows("#inspector h2", "^R1$")
	b.typeInto("#find-name", "WORKS\r")
	b.shows("#inspector", `works-in\s+link\s+works-out\s+link`)
	// A name that is copied from the page has the marks that keep it the right way round.
	b.enter("#find-name", "\u2068חיפה\u2069")
	b.press("Show")
	b.shows("#inspector h2", "^.חיפה.$")
	b.typeInto("#find-name", "duct\r")
	b.shows("#inspector h2", "^north-duct$")
	b.visit("#map?find=R11")
	b.shows("#inspector", "No node, link or risk has such a name")
}

func drawsDetoursByClass(b browser) {
	video, all := pixels(liveMap, "class1")+".length > 20", pixels(liveMap, "path")+".length > 20"
	b.visit("#map")
	b.press("Detours (2)")
	b.shows("#inspector", `R1 → R10\s+video\s+by R2\s+400\sMbit/s.*R10 → R1\s+by R2\s+300\sMbit/s`)
	b.shows("#live-map .legend", `detour, video.*detour, all classes`)
	b.until(video + " && " + all)
	b.look("night-detours")
	b.pick("#detour-class", "bulk")
	b.until("!(" + video + ") && " + all)
	b.pick("#detour-class", "hidden")
	b.until("!(" + all + ")")
	b.press("R1 → R10")
	b.shows("#inspector", `Forecast loss\s+0% \(0% to [\d.]+%\).*with its detour.*R1 → R2 → R10.*Without the detour.*R1 → R10`)
	b.look("night-pair")
	b.visit("#map?link=R2-R10")
	b.shows("#inspector", `Largest flows.*R1 → R10\s+video\s+400\sMbit/s.*Detours over it.*R1 → R10`)
}

// Before the plan, both of its flows take the direct link. Afterwards they pass R2, which lies far to the north.
func drawsAPlansPaths(b browser) {
	const before, after = "#pictures > :first-child canvas", "#pictures > :last-child canvas"
	northmost := func(canvas, ink string) string {
		return fmt.Sprintf("(%s[0]?.[1] - document.querySelector(%s).getBoundingClientRect().top)", pixels(canvas, ink), quoted(canvas))
	}
	movesNorth := func(ink string) { b.until(northmost(after, ink) + " < " + northmost(before, ink) + " - 50") }
	b.visit("#plans?id=1")
	b.shows("#pictures", `old path, video.*old path, all classes.*new path, video`)
	movesNorth("class1")
	movesNorth("path")
	b.look("night-plan")
	b.pick(".picture-bar select", "bulk")
	b.until("!" + pixels(after, "class1") + ".length")

	b.pick(".picture-bar label:nth-child(2) select", "R10 → R1, 300")
	b.until(`location.hash === '#plans?id=1&class=bulk&change=2'`)
	b.reload()
	b.shows("#pictures", "After")
	if texts := b.written(after); !slices.Contains(texts, "75%") || !slices.Contains(texts, "25%") {
		b.Errorf("the shares of one change's paths are not among %q", texts)
	}
	const fetches = "performance.getEntriesByType('resource').filter((entry) => entry.name.endsWith('/excerpt')).length"
	b.visit("#plans?id=1&change=999")
	b.shows(".picture-bar", "No change 999 moves traffic")
	b.until(fetches + " === 1")
}

func showsBundlesRisksAndMaintenance(b browser) {
	halo := pixels(liveMap, "halo") + ".length"
	b.visit("#map")
	b.shows("#inspector", `2 links costed out.*works-in\s+costed out`)
	b.shows("#live-map .legend", `down.*bundle.*costed out`)
	b.until("!" + halo)
	b.visit("#map?link=R1-R2")
	b.shows("#inspector", `Bundle\s+3 members of 1\sGbit/s\s+Shared risks\s+north-duct.*Or loses a member`)
	b.look("night-link")
	b.press("north-duct")
	b.shows("#inspector", `would fail together. They carry 1.41\sGbit/s`)
	b.until(halo + " > 500")
	b.press("Close")
	b.press("Risks")
	b.shows("#inspector", `north-duct\s+4\s+1.41\sGbit/s`)
}

func listsFlowsOffTargetFirst(b browser) {
	b.visit("#flows?class=bulk")
	b.shows("#worst-flows", `Off target: 1 of 2 voice flows`)
	b.shows("#worst-flows tbody tr", `voice.*30\sms\s+target 20\sms`)
	b.shows("#worst-flows tbody tr:nth-child(2)", `R1 → R10\s+bulk.*\d\d\.\d%\s+[\d.]+% to [\d.]+%`)
	b.inView("#worst-flows")
	b.look("night-flows")
}

func keepsArrowsTheRightWayRound(b browser) {
	flow := []string{"חיפה", "→", "دبي"}
	b.visit("#flows?class=voice&from=חיפה")
	b.until("document.querySelectorAll('#worst-flows tbody tr').length === 1 && " + leftToRight("#worst-flows tbody", flow...))
	b.typeInto("#matrices canvas", kb.ArrowLeft)
	b.until(leftToRight("#matrices p", flow...))
	b.do(chromedp.KeyEvent("\r"))
	b.until(leftToRight("#inspector h2", flow...) + " && " + leftToRight("#inspector tbody", flow...))
}

func keepsChoicesInTheAddress(b browser) {
	b.visit("#map")
	b.press("R1-R10")
	b.shows("#inspector h2", "^R1-R10$")
	b.typeInto(liveMap, "+")
	b.until("location.hash === '#map?link=R1-R10&at=0%2C0%2C1.5'")
	red := valueOf[int](b, pixels(liveMap, overloaded)+".length")
	b.reload()
	b.shows("#inspector h2", "^R1-R10$")
	b.until(fmt.Sprintf("%s.length === %d", pixels(liveMap, overloaded), red))

	// The panel is closed, and the view left, before the browser tells of either.
	b.run(control("Close") + ".click(); location.hash = '#devices'")
	b.shows("#devices", "R10")
	b.press("Map")
	b.shows("#inspector", "Busiest links")

	// The map writes its zoom a moment late, and must not lead back from another view.
	b.run("const { amend } = await import('./page/address.js'); location.hash = '#flows'; amend('map', { at: '0,0,2' })")
	b.pick("#class", "video")
	b.typeInto("#flows-to", "r10")
	b.until("location.hash === '#flows?class=video&to=r10'")
	b.reload()
	b.until("document.querySelector('#class').value === 'video' && document.querySelectorAll('#worst-flows tbody tr').length === 2")

	for _, key := range []string{"link", "node", "risk", "from=R1&to", "from=R1&to=R10&class", "detour_class"} {
		b.visit("#map?" + key + "=gone" + fmt.Sprint(len(key)))
		b.shows("#inspector", fmt.Sprintf(`"gone%d" is not in the twin`, len(key)))
	}
	b.visit("#flows?class=gone")
	b.shows("#flows-notice", "There is no class “gone”")
}

func (s *stage) showsAHandover(b browser) {
	network := networkIn(b.T, testdata+"handover.yaml")
	at := func(seconds time.Duration, down ...twin.LinkID) {
		s.show(network.At(network.Time.Add(seconds * time.Second)).WithLinkDown(down...))
	}
	alarm := "(" + pixels(liveMap, overloaded) + ".length || /links? down/.test(document.querySelector('#inspector').innerText))"
	at(0)
	b.visit("#map?show=handovers")
	b.shows("#map-clock", "09:00:40 UTC, 2026-03-02")
	b.shows("#inspector", `up-1\s+30% full\s+up-2\s+starts 5\ss later\s+in 20\ss\s+09:01:00`)
	b.look("handover")
	b.until(pixels(liveMap, "cover") + ".length")
	b.press("up-1")

	// The second link's window has opened, and telemetry has yet to show it up.
	at(27, 2, 3)
	b.shows("#inspector", `Utilisation\s+ended.*Ended as planned\s+09:01:00 UTC, 7\ss ago\s+Successor\s+up-2`)
	b.visit("#map")
	b.shows("#inspector", "Busiest links")
	b.until("!" + alarm)

	// Half a minute later it has failed to come up.
	at(57, 2, 3)
	b.shows("#inspector", `2 links down.*up-2\s+down`)
	b.until(pixels(liveMap, overloaded) + ".length")
}

func (s *stage) takesAClickThatOutlastsACycle(b browser, network *twin.Snapshot) {
	s.show(network)
	b.visit("#map")
	b.shows("#live-map .legend", "detour")
	b.until(control("R1-R10"))
	x, y := b.middleOf(control("R1-R10"))
	// No clock may end the press, however slow the machine is.
	b.run("window.timer = setTimeout; window.setTimeout = (act, wait) => timer(act, wait === 2000 ? 1e6 : wait)")
	b.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMousePressed, x, y, chromedp.ButtonLeft, chromedp.ClickCount(1)))
	s.show(network.WithDetours(nil))
	b.until("!/detour/.test(document.querySelector('#live-map .legend').innerText)")
	b.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseReleased, x, y, chromedp.ButtonLeft, chromedp.ClickCount(1)))
	b.shows("#inspector h2", "^R1-R10$")
	b.run("window.setTimeout = timer")
}

func (s *stage) showsAFailedCycleUntilTheNext(b browser) {
	s.failure.Store("the planner broke")
	b.shows("#notices", "The last cycle failed.*planner broke")
	s.failure.Store("")
	b.until("!document.querySelector('#notices').innerText")
}

// longNames is a grid of 100 routers whose host names differ only in the middle.
func longNames(t *testing.T) *twin.Snapshot {
	name := func(i int) string {
		return fmt.Sprintf("core-router-provider-edge-%02d.datacentre-%s.backbone.europe.example.net", i%10, "abcdefghij"[i/10:][:1]+"ms")
	}
	nodes, links := "nodes:\n", "links:\n"
	for i := range 100 {
		nodes += fmt.Sprintf("  - {name: %s}\n", name(i))
		for _, j := range []int{i - 10, i + 10, i - min(1, i%10), i + min(1, 9-i%10)} {
			if j >= 0 && j < 100 && j != i {
				links += fmt.Sprintf("  - {name: %s--%s, from: %[1]s, to: %[2]s, capacity_bps: 1e10}\n", name(i), name(j))
			}
		}
	}
	network := clitest.Must(twin.Decode("grid.yaml", []byte("version: 2\n"+nodes+links)))(t)
	return clitest.Must((&importer.Imported{Network: network}).WithGravity(1.2, 1))(t)
}

func keepsLongNamesReadable(b browser) {
	// Texts that are equal count once, and only a router's number and its site tell it from the others.
	expectNames := func(canvas string, least int) {
		b.Helper()
		texts := b.written(canvas)
		names := slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return !strings.Contains(text, "ms") || len(text) > 24 })
		if len(names) < least {
			b.Errorf("%s has %d names, want %d: %q", canvas, len(names), least, texts)
		}
	}
	b.visit("#map")
	b.shows("#inspector tbody tr", `^05…fms.*06…fms\s+120%`)
	b.inView("#inspector")
	expectNames(liveMap, map[screen]int{phone: 12, desktop: 60}[b.screen])
	b.look("long-names")
	b.typeInto("#find-name", "core-router-provider-edge-04.datacentre-ems.backbone.europe.example.net\r")
	b.shows("#inspector", `Largest flows from here.*89 more are not listed`)
	b.inView("#inspector")
	b.run("document.querySelector('#inspector td button').click()")
	b.shows("#inspector", `Queues.*Largest flows.*\d+ more are not listed`)
	b.inView("#inspector")

	b.visit("#flows")
	b.shows("#worst-flows", `fms → .*9,885 more are not listed`)
	b.inView("#worst-flows")
	expectNames("#matrices canvas", 15)
	b.look("long-names-flows")
}

func givesNoTwoNamesOneLabel(b browser) {
	for want, names := range map[string][]string{
		"pe1.fra pe2.fra pe1.ams": {"pe1.fra.backbone.example.net", "pe2.fra.backbone.example.net", "pe1.ams.backbone.example.net"},
		// The label that the last would get is the name of the first.
		"c a b backbone.example.net.c": {"c", "backbone.example.net.a", "backbone.example.net.b", "backbone.example.net.c"},
	} {
		got := valueOf[string](b, `[...(await import('./page/names.js')).shortNames(`+quoted(strings.Join(names, " "))+`.split(' '), 14).values()]
			.join(' ')`)
		if got != want {
			b.Errorf("the labels are %q, want %q", got, want)
		}
	}
}

// keepsLoadLabelsOffOtherLinks walks along every link of the demo's backbone, and looks for a label that it passes under.
// A label may have other links under it only if it lies right on its own.
func keepsLoadLabelsOffOtherLinks(b browser) {
	b.visit("#map")
	b.shows("#inspector", "Amsterdam-Paris")
	faults := valueOf[[]string](b, `{
		const [{ paint }, { Camera }, { state }] = await Promise.all(
			['paint', 'camera', 'state'].map((name) => import('./page/' + name + '.js')));
		const [camera, places] = [new Camera(), new Map(state.twin.nodes.map((node) => [node.name, [node.x, node.y]]))];
		camera.frame(state.twin);
		const { labels, links } = paint(document.querySelector('#live-map canvas'), camera, state.twin, (name) => places.get(name));
		const steps = ({ lines: [line] }) => line.slice(1).flatMap(([x, y], i) =>
			Array.from({ length: 200 }, (_, n) => [x + (line[i][0] - x) * n / 200, y + (line[i][1] - y) * n / 200]));
		const figures = labels.filter((label) => label.link);
		return figures.length < 4 ? ['too few labels'] : figures.flatMap(({ link, box: [left, top, w, h] }) => {
			const away = (drawn) => Math.min(...steps(drawn).map(([x, y]) => Math.hypot(x - left - w / 2, y - top - h / 2)));
			const under = links.filter((drawn) => steps(drawn).some(([x, y]) => x > left && x < left + w && y > top && y < top + h));
			return away(links.find((drawn) => drawn.link === link)) < 1 ? [] : under.map((drawn) => link.name + ' lies on ' + drawn.link.name);
		});
	}`)
	if len(faults) > 0 {
		b.Error(faults)
	}
}

// showTrend has 20 cycles with a weekend between them. The forecast is 2 points off the peak, and 10% off the delay.
// Its interval misses the loss of packets in every fourth cycle. margin is that of the measured delay.
func (s *stage) showTrend(t *testing.T, margin twin.Seconds) {
	backbone := clitest.Must(demo.Backbone())(t)
	for i := range 20 {
		network := *backbone
		network.Time = time.Unix(int64(1.8e9+30*i+i/10*200_000), 0)
		cycle := cycleOf(&network)
		cycle.Plan = &twin.Plan{Before: twin.Summary{
			PeakUtilization: 0.9, Loss: 0.01, MeanDelay: 0.011,
			Intervals: twin.Intervals{LossLow: 0.005, LossHigh: 0.02, DelayLow: 0.009, DelayHigh: 0.012},
		}}
		cycle.Measured = &controller.Measured{PeakUtilization: 0.88, Loss: 0.06, PacketLoss: &[]float64{0.01, 0.01, 0.03, 0.01}[i%4]}
		s.board.Show(cycle, &view.LabDelay{Mean: 0.01, Margin: margin})
	}
}

func saysHowRightForecastsWere(b browser) {
	b.visit("#map")
	b.shows("#figures", `counted 1.00%`)
	b.shows("#accuracy", `Peak utilisation.*over 20 cycles\s+2.0\spoints.*Loss.*0.50\spoints\s+75%`)
	b.shows("#accuracy", `Mean delay.*10.0%\s+100%\s+it is 30.0% wide`)
	b.shows("#accuracy", `Each flow’s delay\s+against probes, over 30 cycles\s+4.0%\s+85%`)
	b.shows("#trend > :last-child .legend", `forecast\s+11\sms\s+interval\s+9 to 12\sms`)
	b.inView("#accuracy")
	// The weekend is a narrow bar, and the cycles have the room.
	b.until(`((chart) => chart.querySelectorAll('.break').length === 1 && chart.querySelector('.break').getBBox().width < 11 &&
		chart.querySelector('.band').getBBox().width > 200)(document.querySelector('#trend > :last-child svg'))`)
	b.look("trend")
}

func TestBrowserShowsSatellitesMoving(t *testing.T) {
	t.Parallel()
	url, _ := serveDemo(t, "--scenario", "leo")
	b := openBrowser(t, url)
	b.shows("#inspector", "Busiest links")
	b.press("Handovers")
	b.shows("#inspector", `Next handovers.*later\s+\d other links? meanwhile`)
	b.shows("#live-map .legend", "detour")
	b.shows("#accuracy", "The peak that a plan promised")
	b.look("leo")
	b.typeInto("#find-name", valueOf[string](b, `(await import('./page/state.js')).state.twin.nodes
		.find((node) => node.coverage_deg > 15 && Math.abs(node.y) < 40).name`)+"\r")
	b.shows("#inspector", `satellite.*Altitude\s+7\d\d km`)
	chosen := pixels(liveMap, "path")
	b.until(chosen + ".length")
	start := valueOf[[2]float64](b, chosen+"[0]")
	b.until(fmt.Sprintf("Math.abs(%s[0]?.[1] - %v) > 3", chosen, start[1]))
	b.press("Dark")
	b.press("Plans")
	b.shows("#changes", "Before")
	b.look("leo-plan-dark")
}
