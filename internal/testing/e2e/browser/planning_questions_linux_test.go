package browser

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/twinroute/twinroute/internal/testing/clitest"
)

func TestBrowserAnswersPlanningQuestions(t *testing.T) {
	t.Parallel()
	served := serveRing(t)
	b := openBrowser(t, served.link)
	// Nine hours ahead of UTC all year, so that a time which is not converted shows.
	b.do(chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: "Asia/Tokyo"})
		return err
	}))
	b.shows("#figures", "120%")
	b.atBothWidths("a typo is refused and forgotten", forgetsTypos)
	b.atBothWidths("a link that names something unknown says so", refusesWrongLinks)
	b.atBothWidths("each kind of change", asksEachKind)
	b.atBothWidths("the ranking is that of the scenario", ranksTheScenario)
	b.atBothWidths("a lost node's traffic is beside the figures", showsLostTraffic)
	b.atBothWidths("a why names what is won", namesBenefits)
	b.atBothWidths("safe hours", findsSafeHours)
	advice := clitest.Binary(t, "capacity", clitest.Saved(t, "ring.yaml", ringFile), "--replan")
	b.atBothWidths("capacity", func(b browser) { studiesCapacity(b, advice) })
	b.atBothWidths("a list that is cut says so", opensLongLists)
	b.atBothWidths("a slow question can be stopped", func(b browser) { stopsSlowQuestions(b, served) })
	b.atBothWidths("old figures are marked", func(b browser) { marksOldFigures(b, served) })
	b.atBothWidths("long and right-to-left names", func(b browser) { keepsNamesReadable(b, served) })
}

// suppose adds a part to the what-if's scenario. Tabs in the keys lead from one field to the next.
func (b browser) suppose(kind, keys string) {
	b.Helper()
	b.enter("#ask-kind", kind)
	b.typeInto("#ask-name", keys+"\r")
}

func (b browser) startWhatIf() {
	b.Helper()
	b.visit("#whatif")
	b.until("document.querySelector('#ask').checkVisibility() && !document.querySelector('#ask-parts').innerText")
}

func forgetsTypos(b browser) {
	b.startWhatIf()
	b.suppose("fail_link", "A-BB")
	b.shows("#ask-refusal", `No link "A-BB" to fail \(did you mean "A-B"\?\)\. It was not added`)
	b.onScreen("#ask-refusal")
	b.until("location.hash === '#whatif'")
	b.look("whatif-typo")
	// The typo is still in its field, and must not go with the next question.
	b.press("Rank all single failures")
	b.shows("#ranking h2", `^10 single failures, the worst first$`)
	b.press("Forecast")
	b.suppose("scale", "1,5")
	b.shows("#ask-refusal", `such as 1\.5, not "1,5"`)
	b.do(chromedp.KeyEvent("0.5\r"))
	b.shows("#answer h2", `^If traffic is multiplied by 0\.5$`)
	b.suppose("fail_link", "A-B ")
	b.shows("#answer", `If traffic is multiplied by 0\.5, and A-B fails.*Peak utilisation\s+120%\s+38%`)
	b.until("!document.querySelector('#ask-refusal').innerText && location.hash === '#whatif?scale=0.5&fail_link=A-B'")

	b.suppose("capacity", "B-D\t40")
	b.shows("#ask-refusal", `needs a unit`)
	b.shows("#answer h2", `and A-B fails$`)
	b.reload()
	b.shows("#answer h2", `^If traffic is multiplied by 0\.5, and A-B fails$`)
	b.press("A-B fails ✕")
	b.shows("#answer h2", `by 0\.5$`)
	b.run("history.back()")
	b.shows("#answer h2", `and A-B fails$`)
}

func refusesWrongLinks(b browser) {
	b.visit("#whatif?fail_lnk=A-B")
	b.shows("#asking", `not "fail_lnk"`)
	for query, why := range map[string]string{"fail_node=Z": `No node "Z"`, "show=all&scale=2": `not "show"`} {
		b.visit("#whatif?" + query)
		b.shows("#asking", why)
		b.suppose("fail_node", "C")
		b.shows("#answer h2", `^If C fails$`)
	}
}

func asksEachKind(b browser) {
	for _, c := range []struct{ kind, keys, want string }{
		{"fail_member", "A-B", `A-B loses a member.*utilisation\s+120%\s+130%`},
		{"fail_risk", "duct", `the risk duct fails.*With no path\s+0\s+650\sMbit/s`},
		{"cost_out", "A-B", `A-B is costed out.*utilisation\s+120%\s+75%`},
		{"cost_out_node", "B", `B is costed out.*utilisation\s+120%\s+75%`},
		{"drain_link", "A-B", `A-B is drained.*utilisation\s+120%\s+120%\s+75%`},
		{"metric", "A-B\t10", `A-B has metric 10.*utilisation\s+120%\s+75%`},
		{"capacity", "B-D\t2G", `B-D carries 2G.*utilisation\s+120%\s+65%`},
		{"add_link", "A\tD\t700M", `a new link of 700M joins A and D.*utilisation\s+120%\s+93%`},
	} {
		b.startWhatIf()
		b.suppose(c.kind, c.keys)
		b.shows("#answer", c.want)
	}
	b.until("/10 links/.test(document.querySelector('#answer-maps canvas').ariaLabel)")
	b.shows("#answer-maps", "bundle.*new link")
	b.enter("#ask-kind", "fail_risk")
	b.typeInto("#ask-name", "du")
	b.until("document.querySelector('#ask-name').list.options[0]?.value === 'duct'")

	b.startWhatIf()
	b.enter("#ask-kind", "at")
	b.enter("#ask-name", "2026-03-05T12:00")
	b.press("Add")
	b.shows("#answer", `that of 05/03/2026, 12:00:00.*With no change.*Peak utilisation\s+60%`)
	b.until("new URLSearchParams(location.hash.split('?')[1]).get('at') === '2026-03-05T03:00:00Z'")
	b.enter("#ask-name", "2027-03-05T12:00")
	b.press("Add")
	b.shows("#ask-refusal", `too far ahead`)
}

func ranksTheScenario(b browser) {
	b.startWhatIf()
	b.suppose("scale", "1.5")
	b.shows("#answer", `multiplied by 1\.5`)
	b.press("Rank all single failures")
	// Without B-D, all 1.95 Gbit/s come by C-D, and 1.8 of them by A-C.
	b.shows("#ranking", `worst first, if traffic is multiplied by 1\.5.*Nothing fails\s+800\sMbit/s\s+180%\s+B-D`)
	b.shows("#ranking", `link B-D\s+1\.75\sGbit/s\s+195%`)
	b.shows("#ranking", `a member of A-B.*Each link’s worst case.*C-D\s+15%\s+195%\s+link B-D`)
	b.look("whatif-ranking")
	b.press("a member of A-B")
	b.shows("#answer h2", `by 1\.5, and A-B loses a member$`)

	// A factor that is typed and not yet added counts too.
	b.enter("#ask-kind", "scale")
	b.typeInto("#ask-name", "2")
	b.press("Rank all single failures")
	b.shows("#ranking", `Nothing fails\s+2\.2\sGbit/s\s+260%\s+A-B`)
	b.press("traffic is multiplied by 2 ✕")
	b.shows("#ranking", `first, if A-B loses a member\n.*Nothing fails\s+350\sMbit/s\s+130%`)
}

func showsLostTraffic(b browser) {
	b.visit("#whatif?fail_node=B")
	b.shows("#answer .even", `Lost with the node\s+none\s+550\sMbit/s\s+42% of all traffic\s+550.*Loss of the other traffic\s+\d+\.\d+%`)
	b.shows("#answer .even", `worst single failure\s+130%\s+if link B-D fails\s+10%\s+if link A-C fails.*by cutting traffic off`)
	b.look("whatif-node")
}

func namesBenefits(b browser) {
	b.startWhatIf()
	b.visit("#whatif?scale=0.5&drain_link=C-D")
	b.shows("#answer-details .changes", `Empties C-D, which goes from 5% to 0%.*C → D loses`)
	b.shows("#answer-maps", "drained.*old path.*drained.*new path")
	b.look("whatif-drain")

	// The figures of a plan for a network that is too large, and a change that only makes room.
	b.run(`const { changeTable } = await import('./page/changes.js');
		const { figureTable } = await import('./page/figures.js');
		const figures = { peak_utilization: 0.5, loss: 0, flows_off_target: 0 };
		const why = { relieves: { link: 'A-C', utilization_before: 0.27, utilization_after: 0.69 } };
		const { fill } = await import('./page/dom.js');
		fill(document.querySelector('#answer-details'), figureTable([['Before', figures], ['After', figures], ['Measured', { loss: 0.2 }]]),
			changeTable([{ kind: 'route', node: 'A', to: 'D', why }]))`)
	b.shows("#answer-details", `20.0% of bits.*failure\s+not worked out\s+not worked out\s+–`)
	b.shows("#answer-details", `Makes room for other traffic on A-C, which goes from 27% to 69%`)
}

func findsSafeHours(b browser) {
	b.visit("#whatif?cost_out=A-B")
	b.shows("#answer", "costed out")
	b.press("Safe hours")
	b.shows("#hours", `safe in 6 of 24 hours.*over 70%.*Asia/Tokyo.*Thu,? 09:00 to Thu,? 15:00\s+6\s+3\d%\s+C-D`)
	b.look("whatif-hours")
	b.typeInto("#hours-target", "80\t")
	b.shows("#hours", `safe in 24 of 24 hours.*over 80%`)
	// By day, the loss of B-D would then put 130% on C-D.
	b.typeInto("#hours-next-failure", " ")
	b.shows("#hours", `safe in 6 of 24 hours.*no single failure.*6\d%\s+link B-D`)
	b.until("location.hash === '#whatif?cost_out=A-B&show=hours&target_utilization=0.8&next_failure=true'")
	b.visit("#whatif?drain_link=A-B&show=hours")
	b.shows("#asking", "cost the link or the node out instead")
}

func studiesCapacity(b browser, advice string) {
	b.visit("#capacity")
	b.shows("#growth", `Nothing failed, IGP alone\s+−42%\s+−17%\s+120%\s+B-D.*Any single failure, IGP alone\s+−47%\s+−24%\s+130%`)
	b.shows("#upgrades", `A-B\s+2 × 500\sMbit/s.*add \d members?.*Capacity added.*cut traffic off.*risk duct\s+650\sMbit/s`)
	b.shows("#worst-cases", `C-D\s+10%\s+130%\s+link B-D`)
	b.shows("#verdict", `With the IGP alone, it takes 3\.5 Gbit/s on 4 connections`)
	b.until("!/with steering/i.test(document.querySelector('#study').innerText)")
	b.shows("#study-maps", "to upgrade, with the IGP alone")
	b.look("capacity")

	b.press("With one plan for all failures")
	// The 1.2 Gbit/s from A and B, and C's 0.1, can be shared evenly by D's two links.
	b.shows("#growth", `Nothing failed, with steering\s+\+\d%\s+\+\d\d%\s+6\d%`)
	b.look("capacity-steered")
	b.press("With a new plan after each")
	verdict := regexp.MustCompile(`(?m)^(Steering saves|No plan was found).*$`).FindString(advice)
	if verdict == "" {
		b.Fatal("the command gave no verdict:", advice)
	}
	b.shows("#verdict", regexp.QuoteMeta(verdict)+".*a new plan after each failure")
	b.typeInto("#suppose-name", "0.5\r")
	b.shows("#verdict", `Capacity if traffic is multiplied by 0\.5.*No upgrade is needed`)
	b.reload()
	b.shows("#growth", `Any single failure, IGP alone\s+\+7%\s+\+53%\s+65%`)
	b.shows("#verdict [aria-pressed=true]", "With a new plan after each")
	b.press("risk duct")
	b.shows("#answer h2", `by 0\.5, and the risk duct fails$`)
}

func opensLongLists(b browser) {
	b.visit("#whatif?show=failures" + strings.Repeat("&add_link=A,D,1G", 5))
	b.shows("#ranking", `3 more are not listed`)
	b.press("Show all 18")
	b.shows("#ranking", `Show fewer`)
	b.until("location.hash.endsWith('all=links') && document.querySelectorAll('#ranking tbody')[1].rows.length === 18")
}

func stopsSlowQuestions(b browser, served *stillTwin) {
	b.visit("#whatif?fail_link=A-B")
	b.shows("#answer", "A-B fails")
	func() {
		served.slow.Lock()
		defer served.slow.Unlock()
		b.visit("#whatif?at=next")
		b.shows("#asking", "Forecasting")
		b.press("Stop")
		b.shows("#asking", "You stopped it")
	}()
	b.press("Try again")
	b.shows("#answer", `the next cycle.*Peak utilisation\s+120%`)
}

func marksOldFigures(b browser, served *stillTwin) {
	b.visit("#whatif?fail_link=C-D")
	b.shows("#answer", `C-D fails.*Now.*Peak utilisation\s+120%`)
	served.show(ring(b.T, "6.5e8", "3.5e8"))
	b.shows("#asking", `These figures are from \d\d:\d\d:\d\d\. The traffic has changed since`)
	b.shows("#answer thead", `Figure\s+At \d\d:\d\d:\d\d\s+Without`)
	b.look("whatif-old")
	b.press("Work them out again")
	b.shows("#answer", `Now.*Peak utilisation\s+90%`)

	// A plan is approved between two cycles, so asking again would give the same old figures.
	b.press("Devices")
	served.approved.Add(1)
	b.shows("#figures", fmt.Sprintf(`Detours and routes\s+%d`, served.approved.Load()))
	b.press("What if")
	b.shows("#asking", `The steering has changed since.*The next cycle will show the change`)
	b.shows("#answer", `At \d\d:.*Peak utilisation\s+90%`)
	served.show(ring(b.T))
	b.shows("#answer", `Now.*Peak utilisation\s+120%`)
	b.until("!document.querySelector('#asking').innerText")
}

func keepsNamesReadable(b browser, served *stillTwin) {
	const haifa, amman = "חיפה", "عمان"
	long := "core_router_01_" + strings.Repeat("frankfurt_am_main_", 3) + "example"
	served.show(ring(b.T, `"A"`, quoted(haifa), `"D"`, quoted(amman), `"B"`, quoted(long), `"B-D"`, quoted(long+"_port_1"),
		`"C-D"`, quoted(long+"_port_2"), `"C"`, `"Washington, DC"`))

	b.visit("#whatif?scale=1.2")
	b.shows("#answer-details", haifa+".*"+long)
	b.until(leftToRight("#answer-details .halves tr:nth-child(2)", haifa, amman))
	b.shows("#answer", `Now.*The worst failure \(now; without a new plan; with a new plan\) is that of link `+long)
	b.inView("#answer-card")
	b.until(fitsSideways)
	b.look("whatif-names")
	// A name that is copied from the page has the marks that keep it the right way round.
	b.enter("#ask-kind", "cost_out_node")
	b.enter("#ask-name", "\u2068"+haifa+"\u2069")
	b.press("Add")
	b.shows("#answer h2", haifa+". is costed out")
	b.visit("#whatif?scale=1.2")
	b.suppose("add_link", "Washington, DC\t"+long+"\t1G")
	b.shows("#answer h2", "joins Washington, DC and "+long)
	b.press("Rank all single failures")
	b.shows("#ranking", "node "+long)
	b.inView("#ranking")
	b.until(fitsSideways)
	b.look("ranking-names")
	b.visit("#capacity?search=quick&replan=true&scale=0.9")
	b.shows("#upgrades", long)
	b.inView("#study")
	b.until(fitsSideways)
	b.look("capacity-names")
	served.show(ring(b.T))
}
