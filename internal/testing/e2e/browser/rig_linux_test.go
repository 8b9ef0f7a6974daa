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
	// sized says that this is one of the two runs of atBothWidths.
	sized bool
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
	b := browser{T: t, ctx: ctx, screen: desktop}
	b.resize(desktop)
	origin := regexp.MustCompile(`127\.0\.0\.1:\d+/?`).FindString(link)
	messages, alerts := chromedp.Console(ctx), chromedp.Events(ctx, page.JavascriptDialogOpening)
	requests := chromedp.Events(ctx, network.RequestWillBeSent)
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

// valueOf evaluates an expression in the page, which may await.
func valueOf[T any](b browser, expression string) T {
	b.Helper()
	return clitest.Must(chromedp.Run(b.ctx, chromedp.Evaluate[T]("(async () => "+expression+")()", chromedp.EvalAwaitPromise)))(b.T)
}

// until looks often at first, since most of what the page does takes a few milliseconds.
func (b browser) until(condition string) {
	b.Helper()
	deadline := time.Now().Add(*patience)
	for pause := 50 * time.Millisecond; !valueOf[bool](b, "Boolean("+condition+")"); pause = min(2*pause, 200*time.Millisecond) {
		if time.Now().After(deadline) {
			b.Fatalf("gave up waiting for %s in:\n%s", condition, valueOf[string](b, "document.body.innerText"))
		}
		time.Sleep(pause)
	}
}

// shows waits until the visible text of an element matches a regular expression.
func (b browser) shows(selector, pattern string) {
	b.Helper()
	b.until(fmt.Sprintf("((e) => e?.checkVisibility() && new RegExp(%s, 's').test(e.innerText))(document.querySelector(%s))",
		quoted(pattern), quoted(selector)))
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
	b.until(fmt.Sprintf(`((e) => (e?.focus(), e && document.activeElement === e))(%s)`, control(text)))
	b.do(chromedp.KeyEvent("\r"))
}

// control is a script that finds the visible button or link with some text.
func control(text string) string {
	return fmt.Sprintf(`[...(document.querySelector('dialog[open]') ?? document).querySelectorAll('button, a')]
		.find((e) => e.checkVisibility() && e.innerText === %s)`, quoted(text))
}

// middleOf takes a script that finds an element.
func (b browser) middleOf(element string) (x, y float64) {
	b.Helper()
	at := valueOf[[2]float64](b, "((box) => [box.x + box.width / 2, box.y + box.height / 2])("+element+".getBoundingClientRect())")
	return at[0], at[1]
}

// doubleClick uses the mouse, on the middle of an element.
func (b browser) doubleClick(selector string) {
	b.Helper()
	b.onScreen(selector)
	x, y := b.middleOf("document.querySelector(" + quoted(selector) + ")")
	b.do(chromedp.MouseClickXY(x, y), chromedp.MouseClickXY(x, y, chromedp.ClickCount(2)))
}

// offersNo requires, at once, that no visible button has any of some texts.
func (b browser) offersNo(texts ...string) {
	b.Helper()
	const visible = "[...document.querySelectorAll('button')].filter((e) => e.checkVisibility()).map((e) => e.innerText)"
	for _, text := range valueOf[[]string](b, visible) {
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

// pick chooses the option of a list whose text starts in some way.
func (b browser) pick(selector, text string) {
	b.Helper()
	b.until(`((list) => {
		const option = list?.checkVisibility() && [...list.options].find((one) => one.text.startsWith(` + quoted(text) + `));
		return option && (option.selected = true) && list.dispatchEvent(new Event('change'));
	})(document.querySelector(` + quoted(selector) + `))`)
}

// enter gives a list or a field a value at once, as a paste would.
func (b browser) enter(selector, value string) {
	b.Helper()
	b.run(fmt.Sprintf("const e = document.querySelector(%s); e.value = %s; e.dispatchEvent(new Event('change'))",
		quoted(selector), quoted(value)))
}

func (b browser) typeInto(selector, keys string) {
	b.Helper()
	b.until(fmt.Sprintf("((e) => (e.focus(), document.activeElement === e))(document.querySelector(%s))", quoted(selector)))
	b.do(chromedp.KeyEvent(keys))
}

// resize gives the window a size, and the page time to follow.
func (b browser) resize(to screen) {
	b.Helper()
	if valueOf[[2]int64](b, "[innerWidth, innerHeight]") == [2]int64{to.width, to.height} {
		return
	}
	b.do(chromedp.EmulateViewport(to.width, to.height))
	b.run("for (let i = 0; i < 3; i++) await new Promise(requestAnimationFrame)")
}

// atBothWidths runs a check on a phone, and again on a desktop. The check must leave the page fit to be checked again.
func (b browser) atBothWidths(name string, check func(b browser)) {
	b.Helper()
	for _, size := range []screen{phone, desktop} {
		passed := b.Run(name+"/"+size.name, func(t *testing.T) {
			sized := browser{T: t, ctx: b.ctx, screen: size, sized: true}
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

// look checks that the page needs no scrolling sideways, wide and narrow. Within atBothWidths it keeps to the width that it has.
func (b browser) look(name string) {
	b.Helper()
	sizes := []screen{phone, desktop}
	if b.sized {
		sizes = []screen{b.screen}
	}
	for _, size := range sizes {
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
