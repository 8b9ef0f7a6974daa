package browser

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	chromium "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/twinroute/twinroute/internal/testing/clitest"
)

var (
	screenshots = flag.String("screenshots", "", "save the browser tests' screenshots in this folder")
	patience    = flag.Duration("browser-patience", 2*time.Minute, "how long the browser tests wait for the page")
)

// browser is a tab of headless Chromium. Its test fails on a script's error, an alert, or a request to another origin.
type browser struct {
	*testing.T
	ctx    context.Context
	screen screen
}

type screen struct {
	name          string
	width, height int64
}

var phone, desktop = screen{"narrow", 390, 844}, screen{"wide", 1440, 900}

func openBrowser(t *testing.T, link string) browser {
	program, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("TWINROUTE_REQUIRE_BROWSER") != "" {
		t.Fatal("TWINROUTE_REQUIRE_BROWSER is set:", err)
	} else if err != nil {
		t.Skip("this needs Chromium on the PATH:", err)
	}
	allocator, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.WSURLReadTimeout(2*time.Minute),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	)...)
	ctx, closeTab := chromedp.NewContext(allocator)
	var watching sync.WaitGroup
	t.Cleanup(func() { closeTab(); stop(); watching.Wait() })
	b := browser{t, ctx, desktop}
	b.resize(desktop)
	origin := regexp.MustCompile(`127\.0\.0\.1:\d+/?`).FindString(link)
	messages, alerts, requests := chromedp.Console(ctx), chromedp.Events(ctx, page.JavascriptDialogOpening), chromedp.Events(ctx, network.RequestWillBeSent)
	watching.Go(func() {
		for message, err := range messages {
			// The browser also logs each refusal from the API, and each attempt to reach a controller that has stopped.
			fromAPI := strings.Contains(message.Text, "Failed to load resource") && !strings.Contains(message.URL, "/page/")
			if err == nil && !fromAPI {
				t.Errorf("the console says: %s (%s:%d)", message.Text, message.URL, message.Line)
			}
		}
	})
	watching.Go(func() {
		for alert, err := range alerts {
			if err == nil {
				t.Errorf("a script ran alert(%s)", alert.Message)
				closeTab()
			}
		}
	})
	watching.Go(func() {
		for sent, err := range requests {
			if err == nil && !strings.Contains(sent.Request.URL, origin) && !strings.HasPrefix(sent.Request.URL, "data:") {
				t.Error("the page fetched", sent.Request.URL)
			}
		}
	})
	b.do(chromedp.Navigate(link))
	return b
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	clitest.Succeed(b.T, chromedp.Do(b.ctx, steps...))
}

func quoted(text string) string {
	data, _ := json.Marshal(text)
	return string(data)
}

func (b browser) until(condition string) {
	b.Helper()
	for deadline := time.Now().Add(*patience); !clitest.Must(chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+condition+")")))(b.T); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.Fatalf("gave up waiting for %s in:\n%s", condition, clitest.Must(chromedp.Run(b.ctx, chromedp.Evaluate[string]("document.body.innerText")))(b.T))
		}
	}
}

// shows waits until the visible text of an element matches a regular expression.
func (b browser) shows(selector, pattern string) {
	b.Helper()
	b.until(fmt.Sprintf("((e) => e?.checkVisibility() && new RegExp(%s, 's').test(e.innerText))(document.querySelector(%s))", quoted(pattern), quoted(selector)))
}

// onScreen waits until all of an element is within the window.
func (b browser) onScreen(selector string) {
	b.Helper()
	b.until(fmt.Sprintf(`((box) => box?.height > 0 && box.top >= 0 && box.left >= 0 && box.bottom <= innerHeight && box.right <= innerWidth)(
		document.querySelector(%s)?.getBoundingClientRect())`, quoted(selector)))
}

// run runs statements in the page, which may await.
func (b browser) run(script string) {
	b.Helper()
	b.do(chromedp.Evaluate[chromedp.Void]("(async () => { "+script+" })()", chromedp.EvalAwaitPromise))
}

// visit goes to a fragment, such as "#map?link=A-B", as a link within the page would.
func (b browser) visit(fragment string) {
	b.Helper()
	b.run("location.hash = " + quoted(fragment))
}

// reload loads the page again, at the address that it has.
func (b browser) reload() {
	b.Helper()
	b.do(chromedp.Reload())
}

// press puts the keyboard on the visible button or link with some text, and hits Enter.
func (b browser) press(text string) {
	b.Helper()
	b.until(fmt.Sprintf(`((e) => (e?.focus(), e && document.activeElement === e))([...(document.querySelector('dialog[open]') ?? document).querySelectorAll('button, a')]
		.find((e) => e.checkVisibility() && e.innerText === %s))`, quoted(text)))
	b.do(chromedp.KeyEvent("\r"))
}

// doubleClick uses the mouse, on the middle of an element.
func (b browser) doubleClick(selector string) {
	b.Helper()
	b.onScreen(selector)
	middle := "((box) => [box.x + box.width / 2, box.y + box.height / 2])(document.querySelector(%s).getBoundingClientRect())"
	at := clitest.Must(chromedp.Run(b.ctx, chromedp.Evaluate[[2]float64](fmt.Sprintf(middle, quoted(selector)))))(b.T)
	b.do(chromedp.MouseClickXY(at[0], at[1]), chromedp.MouseClickXY(at[0], at[1], chromedp.ClickCount(2)))
}

// offersNo requires, at once, that no visible button has any of some texts.
func (b browser) offersNo(texts ...string) {
	b.Helper()
	const visible = "[...document.querySelectorAll('button')].filter((e) => e.checkVisibility()).map((e) => e.innerText)"
	for _, text := range clitest.Must(chromedp.Run(b.ctx, chromedp.Evaluate[[]string](visible)))(b.T) {
		if slices.Contains(texts, text) {
			b.Fatalf("the page offers %q", text)
		}
	}
}

// download presses a button, and returns the file that the browser saves.
func (b browser) download(button, name string) string {
	b.Helper()
	folder := b.TempDir()
	b.do(chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, chromium.SetDownloadBehavior, chromium.SetDownloadBehaviorParams{
			Behavior: chromium.SetDownloadBehaviorBehaviorAllow, DownloadPath: folder,
		})
		return err
	}))
	b.press(button)
	var text []byte
	clitest.Eventually(b.T, func() (err error) {
		text, err = os.ReadFile(filepath.Join(folder, name))
		return err
	})
	return string(text)
}

func (b browser) typeInto(selector, keys string) {
	b.Helper()
	b.until(fmt.Sprintf("((e) => (e.focus(), document.activeElement === e))(document.querySelector(%s))", quoted(selector)))
	b.do(chromedp.KeyEvent(keys))
}

// pixels is a script that finds where a canvas has one of the style sheet's colours, as [x, y] in the window.
func pixels(selector, colour string) string {
	return fmt.Sprintf(`((canvas) => {
		const want = parseInt(getComputedStyle(canvas).getPropertyValue('--%s').slice(1), 16), box = canvas.getBoundingClientRect(), found = [];
		const data = canvas.width ? new OffscreenCanvas(canvas.width, canvas.height).getContext('2d', {willReadFrequently: true}) : null;
		data?.drawImage(canvas, 0, 0);
		const rgba = data?.getImageData(0, 0, canvas.width, canvas.height).data ?? [];
		for (let i = 0; i < rgba.length; i += 4) {
			if ((rgba[i] << 16 | rgba[i + 1] << 8 | rgba[i + 2]) === want) found.push([box.x + i / 4 %% canvas.width, box.y + Math.floor(i / 4 / canvas.width)]);
		}
		return found;
	})(document.querySelector(%s))`, colour, quoted(selector))
}

// resize gives the window a size, and the page time to follow.
func (b browser) resize(to screen) {
	b.Helper()
	b.do(chromedp.EmulateViewport(to.width, to.height))
	b.run("for (let i = 0; i < 3; i++) await new Promise(requestAnimationFrame)")
}

// atBothWidths runs a check on a phone, and again on a desktop. The check must leave the page fit to be checked again.
func (b browser) atBothWidths(name string, check func(b browser)) {
	b.Helper()
	for _, size := range []screen{phone, desktop} {
		passed := b.Run(name+"/"+size.name, func(t *testing.T) {
			sized := browser{t, b.ctx, size}
			sized.resize(size)
			check(sized)
			sized.until(fitsSideways)
		})
		if !passed {
			b.FailNow()
		}
	}
	b.resize(b.screen)
}

const fitsSideways = "document.documentElement.scrollWidth <= innerWidth"

// look checks that the page needs no scrolling sideways, wide and narrow.
func (b browser) look(name string) {
	b.Helper()
	for _, size := range []screen{phone, desktop} {
		b.resize(size)
		b.until(fitsSideways)
		if *screenshots != "" {
			// The header stays in view, and would lie across the middle of a picture.
			b.run("scrollTo(0, 0)")
			time.Sleep(time.Second)
			picture := clitest.Must(chromedp.Run(b.ctx, chromedp.FullScreenshot(100)))(b.T)
			clitest.Succeed(b.T, os.WriteFile(filepath.Join(*screenshots, name+"-"+size.name+".png"), picture, 0o600))
		}
	}
	b.resize(b.screen)
}

// serveDemo runs the binary's demo until the test ends. It returns the link that it prints, and a way to read all that it has printed.
func serveDemo(t *testing.T, flags ...string) (url string, printed func() string) {
	output := clitest.Must(os.Create(filepath.Join(t.TempDir(), "output")))(t)
	defer output.Close()
	process := exec.CommandContext(t.Context(), "twinroute", append([]string{"demo", "--listen", "127.0.0.1:0"}, flags...)...)
	process.Stdout, process.Stderr = output, output
	clitest.Succeed(t, process.Start())
	t.Cleanup(func() { _ = process.Wait() })
	printed = func() string { return string(clitest.Must(os.ReadFile(output.Name()))(t)) }
	(&clitest.Site{T: t}).Until("the page's address", func() bool {
		url = regexp.MustCompile(`http://127\.0\.0\.1:\d+/#token=\S+`).FindString(printed())
		return url != ""
	})
	return url, printed
}
