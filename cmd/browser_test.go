//go:build browser

package cmd_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

var screenshots = flag.String("screenshots", "", "a folder for pictures of the web page")

// A browser is Chromium, showing a queue's page. Any complaint on its console fails the test.
type browser struct {
	*lab
	ctx context.Context
}

func (l *lab) browse() browser {
	l.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	l.Cleanup(cancel)
	page := l.listen("ui")
	ctx, quit := chromedp.NewContext(ctx, chromedp.WithAllocatorOptions(chromedp.DisableGPU,
		chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")))
	b, heard := browser{l, ctx}, make(chan struct{})
	l.Cleanup(quit)
	b.act(chromedp.EmulateViewport(1440, 800))
	console := chromedp.Console(ctx)
	go func() {
		defer close(heard)
		for message, err := range console {
			if err != nil {
				return
			} else if !strings.Contains(message.Text, "409") { // a refusal, which the page shows
				l.Errorf("console: %v", message)
			}
		}
	}()
	l.Cleanup(func() { quit(); <-heard })
	b.act(chromedp.Navigate(page))
	return b
}

func (b browser) act(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	b.check(chromedp.Do(b.ctx, steps...))
}

func (b browser) evaluate(expression string) string {
	b.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	b.check(err)
	return value
}

// see waits until the text of the first element that a selector finds matches.
func (b browser) see(selector, pattern string) {
	b.Helper()
	b.await(pattern, func() string {
		return b.evaluate(fmt.Sprintf("document.querySelector(%q)?.textContent ?? 'missing'", selector))
	})
}

func (b browser) click(selector string) { b.Helper(); b.act(chromedp.Click(chromedp.CSS(selector))) }
func (b browser) press(keys string)     { b.Helper(); b.act(chromedp.KeyEvent(keys)) }

// choose picks an item from a job's menu, with the keyboard alone.
func (b browser) choose(id, item string) {
	b.Helper()
	b.act(chromedp.Focus(chromedp.CSS(card(id))))
	b.press("m")
	b.see("#menu:popover-open", item)
	for b.evaluate("document.activeElement.textContent") != item {
		b.press(kb.ArrowDown)
	}
	b.press(kb.Enter)
}

// photograph takes a picture in each colour scheme, if those are wanted.
func (b browser) photograph(name string) {
	b.Helper()
	if *screenshots == "" {
		return
	}
	for _, scheme := range []string{"dark", "light"} {
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
		})
		b.check(err)
		picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
		b.check(err)
		b.check(os.WriteFile(filepath.Join(*screenshots, name+"-"+scheme+".png"), picture, 0o666))
	}
}

func card(id string) string   { return `.card[data-id="` + id + `"]` }
func lane(host string) string { return `.host[data-host="` + host + `"] ` }

func TestBrowserDragsAJobToAnotherHost(t *testing.T) {
	a := newSite(t, 2).form().hosts[0]
	a.install(clusterProgram(t, "accbuild", "spin"), "spin")
	id := a.submit("--host", "a", "./spin", endless)
	b := a.browse()
	b.see(lane("a")+card(id), "% CPU")
	b.act(chromedp.DragAndDrop(chromedp.CSS(card(id)), chromedp.CSS(lane("b")+".cards")))
	b.see(lane("b")+card(id), "% CPU · from a")
	b.see("#moves", "#"+id+" +a → basked")
	b.click(card(id))
	b.see("#detail .log", "step 2: ")
	a.stopSpins(id)
	b.see("#ended "+card(id), "done on b")
}

func TestBrowserControlsJobsFromTheKeyboard(t *testing.T) {
	a := newSite(t, 2).form("--slots", "4").hosts[0]
	a.install(clusterProgram(t, "accbuild", "spin"), "spin")
	b := a.browse()
	b.see(lane("b")+"h2", "b")
	b.click("#start-button")
	b.press("./absent" + kb.Enter)
	b.see("#start .error", "absent")
	b.press(strings.Repeat(kb.Backspace, len("absent")) + "spin " + endless + kb.Enter)
	b.see(lane("a")+card("1"), "% CPU")

	b.choose("1", "Pin")
	b.see(card("1"), "pinned")
	b.choose("1", "Move to b")
	b.see(lane("b")+card("1"), "% CPU")
	b.equal("the focus", b.evaluate("document.activeElement.dataset.id"), "1")
	b.choose("1", "Suspend")
	b.see("#waiting "+card("1"), "suspended")
	b.choose("1", "Resume")
	b.see(".host "+card("1"), "% CPU")
	b.choose("1", "Fork on b")
	b.see(lane("b")+card("2"), "% CPU")
	b.choose("2", "Cancel…")
	b.press(kb.Tab + kb.Enter)
	b.see("#ended "+card("2"), "cancelled")
	a.stopSpins("1")
}

func TestBrowserShowsAThousandJobsAndKeepsTextAsText(t *testing.T) {
	const markup = `<img src=x onerror=alert(1)><b>bold</b>`
	l := newLab(t).serve("--slots", "3")
	id := l.submit("--name", markup, "sh", "-c", `echo "$0"; echo "$0" >&2`, markup)
	l.do("wait", id)
	l.submit("--array", "1-1000", "--name", "sweep {}", "sleep", "1000")
	b := l.browse()
	b.see("#summary", "3 running · 997 queued · 1 done")
	b.equal("cards", b.evaluate("document.querySelectorAll('.card').length"), "1001")
	b.equal("tab stops", b.evaluate(`document.querySelectorAll('.card[tabindex="0"]').length`), "3")
	b.click(card(id))
	b.see("#detail .log", "<b>bold</b>\n.*<b>bold</b>\n")
	b.see(card(id)+" .name", "^<img")
	b.equal("elements made of text", b.evaluate("document.querySelectorAll('main img, main b').length"), "0")

	b.act(chromedp.Focus(chromedp.CSS("#waiting .card")))
	b.press(kb.End + kb.Enter)
	b.see("#detail .name", "#1001 sweep 1000")
	b.photograph("thousand")
	b.press("/" + kb.Backspace + "sweep 77") // chromedp types a key even if the page has taken it
	b.see("#waiting .count", "^11 of 997$")
	l.do("cancel", "2-1001")
}

// TestBrowserShowsTheBalancerAtWork also takes the picture in the README.
func TestBrowserShowsTheBalancerAtWork(t *testing.T) {
	a, _ := twoCores(t, "--slots", "8")
	b := a.browse()
	a.do("wait", a.submit("--name", "prepare inputs", "./spin", "3"))
	ids := strings.Fields(a.submit("--host", "a", "--array", "1-8", "--name", "simulate {}", "--time", "10m", "--mem", "64M", "./spin", endless))
	a.submit("--name", "plot results", "--after", strings.Join(ids, ","), "true")
	a.awaitRelief(" a +b +load ", func() string { return a.do("moves") })
	b.see("#moves", `a → bload.*\s*a scores`)
	b.see(lane("b")+".card", "from a")
	b.click(lane("b") + ".card")
	b.see("#detail .log", "step ")
	if *screenshots != "" {
		time.Sleep(20 * time.Second) // for the charts to fill
	}
	b.photograph("cluster")
	a.stopSpins(ids...)
}
