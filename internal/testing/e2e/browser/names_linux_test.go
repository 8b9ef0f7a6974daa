package browser

import (
	"encoding/csv"
	"strings"
	"testing"

	"github.com/twinroute/twinroute/internal/testing/clitest"
	"github.com/twinroute/twinroute/internal/testing/labtest"
)

func TestBrowserKeepsNamesAsText(t *testing.T) {
	t.Parallel()
	const script, formula = "<script>alert(1)</script>", "=1+1"
	names := strings.NewReplacer("A-B", quoted("<img src=x onerror=alert(2)>"),
		": A,", ": "+quoted(script)+",", ": D,", ": "+quoted(formula)+",")
	lab := clitest.StartLabProcess(t, clitest.Saved(t, "names.yaml", names.Replace(labtest.SquareFile)))
	site := &clitest.Site{T: t, Lab: lab, Environment: []string{"TWINROUTE_API_LISTEN=127.0.0.1:0"}}
	service := site.Start("--mode", "approve")
	b := openBrowser(t, service.URL+"/#token="+service.Token)
	literal := strings.NewReplacer("(", `\(`, ")", `\)`).Replace(script)
	b.press("<img src=x onerror=alert(2)>")
	b.shows("#inspector", "From\\s+"+literal)
	b.press(script)
	b.shows("#inspector h2", literal)
	b.press("What if it fails?")
	b.shows("#answer", "If "+literal+" fails")
	b.press("Rank all single failures")
	b.shows("#ranking", literal)
	for _, view := range [][2]string{{"Flows", "#worst-flows"}, {"Plans", "#changes"}, {"Devices", "#devices"}} {
		b.press(view[0])
		b.shows(view[1], literal)
	}
	b.look("devices")
	b.until("!document.querySelector('main script, main img')")

	b.press("Flows")
	text, marked := strings.CutPrefix(b.download("Download CSV", "forecast.csv"), "\ufeff")
	rows := clitest.Must(csv.NewReader(strings.NewReader(text)).ReadAll())(t)
	if !marked || rows[0][3] != "'"+formula || rows[1][2] != script {
		t.Errorf("with a byte-order mark: %v, %q", marked, rows)
	}
	// Programs read the same route, and get no mark unless they ask for one.
	if plain := service.Get("/api/v1/twin/forecast.csv"); !strings.HasPrefix(plain, "metric,") {
		t.Errorf("the API's CSV starts with %.10q", plain)
	}
}
