package browser

import (
	"context"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/performance"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/twinroute/twinroute/internal/importer"
	"github.com/twinroute/twinroute/internal/satellite/constellation"
	"github.com/twinroute/twinroute/internal/testing/clitest"
	"github.com/twinroute/twinroute/twin"
)

var largeNetwork = flag.String("large-network", "", "measure the map on the network in this `file`")

func TestBrowserCopesWith1300Nodes(t *testing.T) {
	t.Parallel()
	s := serveStage(t)
	s.show(largeConstellation(t))
	b := openBrowser(t, s.link)
	b.shows("#figures", "9,900 flows")
	b.until("/1,3\\d\\d nodes/.test(document.querySelector('#live-map canvas').ariaLabel) && " + pixels(liveMap, overloaded) + ".length")
	b.look("large")
	// So large a map is only stretched while it moves. Its names show that it is then drawn afresh.
	b.run(`document.querySelector('#live-map canvas').getContext('2d').strokeText = () => { window.named = true; }`)
	b.typeInto(liveMap, "+++"+kb.ArrowUp)
	b.until("window.named && delete document.querySelector('#live-map canvas').getContext('2d').strokeText")
	b.press("Flows")
	b.shows("#worst-flows", "9,885 more are not listed")
	b.typeInto("#matrices canvas", strings.Repeat(kb.ArrowRight, 37))
	b.do(chromedp.KeyEvent("\r"))
	b.shows("#inspector", "Paths")
	b.until(pixels(liveMap, "path") + ".length > 100")
	b.look("large-paths")
	b.press("Devices")
	b.shows("#view-devices", "1,3\\d\\d of 1,3\\d\\d devices streaming.*more are not listed")
	b.until("document.querySelectorAll('*').length < 5000")
}

// largeConstellation is 1,296 satellites and 100 gateways.
func largeConstellation(t *testing.T) *twin.Snapshot {
	walker := constellation.Walker{Inclination: 53, Satellites: 1296, Planes: 72, Phasing: 45, AltitudeKm: 550}
	shell := clitest.Must(constellation.FromWalker(walker, time.Unix(1.8e9, 0)))(t)
	sites, options := make([]constellation.Site, 100), constellation.DefaultOptions()
	for i := range sites {
		position := twin.Position{Latitude: float64(i - 50), Longitude: float64(i*137%360 - 180)}
		sites[i] = constellation.Site{Name: fmt.Sprint("site ", i), Position: position}
	}
	options.Span = time.Minute
	return clitest.Must((&importer.Imported{Network: clitest.Must(shell.Network(sites, options))(t).Snapshot}).WithGravity(1.5, 1))(t)
}

// TestMeasureTheMap is a benchmark: it reports what one cycle of a network costs the page, and holds it to no time.
func TestMeasureTheMap(t *testing.T) {
	if *largeNetwork == "" {
		t.Skip("this needs -large-network")
	}
	s := serveStage(t)
	network := clitest.Must(twin.Decode(*largeNetwork, clitest.Must(os.ReadFile(*largeNetwork))(t)))(t)
	s.show(network)
	began := time.Now()
	_, _, err := s.board.Forecast()
	clitest.Succeed(t, err)
	t.Logf("%d nodes, %d flows: the forecast took %v", len(network.Nodes), len(network.Flows), time.Since(began).Round(time.Millisecond))

	b := openBrowser(t, s.link)
	b.do(chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, performance.Enable, performance.EnableParams{TimeDomain: "threadTicks"})
		return err
	}))
	// The first load waits for the browser to start.
	b.shows("#inspector", "Busiest links")
	b.reload()
	first := valueOf[float64](b, `{
		while (!document.querySelector('#live-map canvas')?.getAttribute('width')) await new Promise(requestAnimationFrame);
		await new Promise(requestAnimationFrame);
		return performance.now();
	}`)
	t.Logf("first picture: %.0f ms after a reload", first)
	b.shows("#inspector", "Busiest links")
	b.look("measured")
	// Reading a pixel makes the browser finish the drawing, on the thread that is measured.
	frames := func(what, cause string) {
		const n = 10
		before := b.cpuSeconds()
		b.run(fmt.Sprintf(`const canvas = document.querySelector('#live-map canvas');
			const reader = new OffscreenCanvas(1, 1).getContext('2d', { willReadFrequently: true });
			for (let i = 0; i < %d; i++) {
				%s;
				await new Promise(requestAnimationFrame);
				reader.drawImage(canvas, 0, 0);
				reader.getImageData(0, 0, 1, 1);
			}`, n, cause))
		t.Logf("%s: %.0f ms of CPU a frame", what, 1000*(b.cpuSeconds()-before)/n)
	}
	const repaint = "document.querySelector('#theme').click()"
	frames("drawing it all", repaint)
	frames("moving it", "canvas.dispatchEvent(new KeyboardEvent('keydown', { key: i % 2 ? 'ArrowLeft' : 'ArrowRight' }))")
	b.typeInto("#find-name", network.Nodes[network.Flows[0].From].Name+"\r")
	b.shows("#inspector", "Links from here")
	frames("drawing it round one node", repaint)
	b.look("measured-node")
	b.run("document.querySelector('#inspector td button').click()")
	b.shows("#inspector", "Queues")
	b.press("Flows")
	b.shows("#worst-flows", "more are not listed")
	b.look("measured-flows")
	for _, line := range valueOf[[]string](b, `performance.getEntriesByType('resource')
		.filter((entry) => /api\/v1\/twin/.test(entry.name) && entry.encodedBodySize > 300)
		.map((entry) => entry.name.split('v1')[1] + ': ' + [entry.encodedBodySize, entry.decodedBodySize]
			.map((size) => Math.round(size / 1000) + ' kB').join(' sent, ') + ' unpacked, in ' + Math.round(entry.duration) + ' ms')`) {
		t.Log(line)
	}
}

// cpuSeconds is the processor time that the page's main thread has used.
func (b browser) cpuSeconds() (seconds float64) {
	b.do(chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		reply, err := chromedp.Call(ctx, performance.GetMetrics, cdp.Empty{})
		for _, metric := range reply.Metrics {
			if metric.Name == "ThreadTime" {
				seconds = metric.Value
			}
		}
		return err
	}))
	return seconds
}
