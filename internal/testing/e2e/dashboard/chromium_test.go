package dashboard_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/toolbooth/toolbooth/internal/testing/e2e"
	"github.com/toolbooth/toolbooth/internal/testing/testenv"
)

// tab is a person at Chromium, who finds fields by their labels and buttons by their text.
// An alert, a script's error, anything that the CSP blocks and any page with words for programs fail the test.
type tab struct {
	*testing.T
	ctx       context.Context
	base      string
	downloads string
	// status is that of the page on show.
	status int
}

const unusedFeatures = "Translate,MediaRouter,OptimizationHints,AutofillServerCommunication,PaintHolding,RenderDocument," +
	"WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI"

func newTab(t *testing.T, base string) *tab {
	ctx, cancel := context.WithTimeout(context.Background(), 8*time.Minute)
	t.Cleanup(cancel)
	ctx, stop := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testenv.Chromium(t)), chromedp.DisableGPU, chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		// Going back then asks for the page anew, and chromedp would not notice one that was restored.
		chromedp.Flag("disable-back-forward-cache", true),
		// The window's own toolbar and pop-ups, which no test looks at, would be drawn anew for each page.
		chromedp.Flag("kiosk", true), chromedp.Flag("disable-features", unusedFeatures),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.WindowSize(1360, 900))...)
	t.Cleanup(stop)
	ctx, closeTab := chromedp.NewContext(ctx)
	b := &tab{T: t, ctx: ctx, base: base, downloads: t.TempDir()}
	b.do(chromedp.EmulateViewport(1360, 900))
	_, err := chromedp.CallBrowser(ctx, browser.SetDownloadBehavior,
		browser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: b.downloads})
	b.must(err)
	watching := b.watch()
	t.Cleanup(func() {
		closeTab()
		<-watching
		<-watching
	})
	return b
}

// watch sends twice on its channel once the tab has closed.
func (b *tab) watch() <-chan struct{} {
	done, console, dialogs := make(chan struct{}, 2), chromedp.Console(b.ctx), chromedp.Events(b.ctx, page.JavascriptDialogOpening)
	go func() {
		for message, err := range console {
			if err == nil && (message.Type == "error" || message.Type == chromedp.ConsoleException) &&
				!strings.Contains(message.Text, "responded with a status") {
				b.Errorf("the console says: %s", message.Text)
			}
		}
		done <- struct{}{}
	}()
	go func() {
		for dialog, err := range dialogs {
			if err == nil && dialog.Type != "confirm" {
				b.Errorf("a script opened a dialog: %s", dialog.Message)
			}
			_, _ = chromedp.Call(b.ctx, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{Accept: true})
		}
		done <- struct{}{}
	}()
	return done
}

func (b *tab) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	b.must(chromedp.Do(b.ctx, steps...))
}

// evaluate calls a JavaScript function with the arguments.
func evaluate[Result any](b *tab, function string, args ...string) Result {
	b.Helper()
	result, err := chromedp.Run(b.ctx,
		chromedp.Evaluate[Result](fmt.Sprintf("(%s)(...%s)", function, e2e.JSON(append([]string{}, args...)))))
	b.must(err)
	return result
}

func (b *tab) navigate(step chromedp.Action[chromedp.Void]) *tab {
	b.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, 2*time.Minute)
	defer cancel()
	response, err := chromedp.RunResponse(ctx, step)
	if err != nil {
		b.Fatalf("no page came (%v), and %s shows:\n%s", err, b.path(), b.text("body"))
	}
	b.status = int(response.Status)
	b.wantPlainWords()
	return b
}

func (b *tab) open(address string) *tab {
	b.Helper()
	if strings.HasPrefix(address, "/") {
		address = b.base + address
	}
	return b.navigate(chromedp.Navigate(address))
}

// fill takes labels and values in turn. A menu takes the start of a choice's text, and a box "on" or "".
func (b *tab) fill(pairs ...string) *tab {
	b.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if !evaluate[bool](b, `(text, value) => {
			const field = [...document.querySelectorAll("label")]
				.find((label) => label.textContent.trim() === text && label.checkVisibility())?.control;
			if (!field) return false;
			if (field.matches("select")) field.value = [...field.options].find((option) => option.text.startsWith(value)).value;
			else if (!field.matches("[type=checkbox], [type=radio]")) field.value = value;
			else if (field.checked !== !!value) field.click();
			window.lastForm = field.form;
			return true;
		}`, pairs[i], pairs[i+1]) {
			b.Fatalf("no field is labelled %q on:\n%s", pairs[i], b.text("body"))
		}
	}
	return b
}

// target prefers a button in the form that was last filled in, and then one in the page to one in the menu.
func (b *tab) target(text string) chromedp.CSS {
	b.Helper()
	if !evaluate[bool](b, `(text) => {
		document.querySelector("[data-target]")?.removeAttribute("data-target");
		const label = (each) => (each.ariaLabel ?? each.innerText).trim();
		const found = [window.lastForm, document.querySelector("main"), document]
			.map((part) => [...(part?.querySelectorAll("a, button, summary") ?? [])].filter((each) => each.checkVisibility()))
			.map((shown) => shown.find((each) => label(each) === text) ?? shown.find((each) => label(each).startsWith(text)))
			.find(Boolean);
		found?.setAttribute("data-target", "");
		return !!found;
	}`, text) {
		b.Fatalf("there is nothing to press called %q on:\n%s", text, b.text("body"))
	}
	return "[data-target]"
}

// click stays on the page.
func (b *tab) click(text string) *tab {
	b.Helper()
	b.do(chromedp.Click(b.target(text)))
	return b
}

// press leads to another page.
func (b *tab) press(text string) *tab {
	b.Helper()
	return b.navigate(chromedp.Click(b.target(text)))
}

func (b *tab) text(selector string) string {
	b.Helper()
	return evaluate[string](b, `(selector) => document.querySelector(selector)?.innerText ?? ""`, selector)
}

func (b *tab) value(name string) string {
	b.Helper()
	return evaluate[string](b, `(name) => document.getElementsByName(name)[0].value`, name)
}

func (b *tab) path() string { return evaluate[string](b, `() => location.pathname`) }

// id is the end of the page's path.
func (b *tab) id() string { return filepath.Base(b.path()) }

func (b *tab) shows(phrases ...string) *tab {
	b.Helper()
	e2e.WantPhrases(b, b.text("main"), phrases...)
	return b
}

func (b *tab) refuses(status int, phrases ...string) *tab {
	b.Helper()
	if b.status != status {
		b.Fatalf("the status is %d, want %d:\n%s", b.status, status, b.text("main"))
	}
	e2e.WantPhrases(b, b.text("[role=alert]"), phrases...)
	return b
}

func (b *tab) lacks(phrases ...string) *tab {
	b.Helper()
	for _, phrase := range phrases {
		if text := b.text("body"); strings.Contains(text, phrase) {
			b.Fatalf("%q is on the page:\n%s", phrase, text)
		}
	}
	return b
}

// comesToShow waits for a page that follows something to catch up.
func (b *tab) comesToShow(phrase string) *tab {
	b.Helper()
	testenv.Eventually(b, "the page shows "+phrase, func() bool { return strings.Contains(b.text("body"), phrase) })
	return b
}

func (b *tab) download(link, filename string) string {
	b.Helper()
	b.click(link)
	var content []byte
	testenv.Eventually(b, filename+" is saved", func() bool {
		content, _ = os.ReadFile(filepath.Join(b.downloads, filename))
		return len(content) > 0
	})
	return string(content)
}

func (b *tab) emulate(width int64, scheme string) {
	b.Helper()
	b.do(chromedp.EmulateViewport(width, 900))
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia,
		emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
	b.must(err)
}

// photograph saves the page in the folder that TOOLBOOTH_TEST_SCREENSHOTS names, if it is set.
func (b *tab) photograph(name string) {
	b.Helper()
	if folder := os.Getenv("TOOLBOOTH_TEST_SCREENSHOTS"); folder != "" {
		picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		b.must(err)
		b.must(os.WriteFile(filepath.Join(folder, name+".png"), picture, 0o644))
	}
}
